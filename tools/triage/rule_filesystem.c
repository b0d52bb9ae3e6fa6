// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/* The findings of resource-limit about filesystems: full, or read-only. */
#include "tools/triage/rule_exhaustion.h"

#define MOUNTS_LISTED 4

static const char *mount_text(const struct limits_row *row, struct incident *out)
{
	if (!row->mount_pid)
		return row->mount;
	return incident_text(out, "%s (as pid %llu sees it)", row->mount, row->mount_pid);
}

static bool is_used_up(const struct limits_row *row)
{
	return counters_percent(row->used, row->limit) >= FULL_PERCENT &&
	       row->limit - row->used <= (limit_is(row, "space") ? FULL_FREE_MIB << 20 : 0);
}

static enum severity grade_filesystem(const struct exhaustion *it)
{
	const struct limits_row *row = it->row;
	double percent = counters_percent(row->used, row->limit);
	bool nearly = percent >= NEARLY_FULL_PERCENT;
	u64 horizon = nearly ? FILLS_SLOWLY_NS : FILLS_SOON_NS;

	if (nearly && it->failures)
		return SEVERITY_CRITICAL;
	if (it->snapshot->narrowed && !row->users && !row->in_scope)
		return SEVERITY_INFO;
	if (is_used_up(row))
		return row->users ? SEVERITY_CRITICAL : SEVERITY_WARNING;
	if (row->growth_per_second && row->left_ns <= horizon && percent >= FILLING_FROM_PERCENT)
		return SEVERITY_WARNING;
	if (nearly && row->users &&
	    (limit_is(row, "inodes") || row->limit - row->used <= (u64)LOW_FREE_MIB << 20))
		return SEVERITY_WARNING;
	return SEVERITY_INFO;
}

static bool file_fills(const struct limits_row *row)
{
	return row->path &&
	       (counters_percent(MAX(row->file_bytes, row->deleted ? row->deleted_bytes : 0),
				 row->used) >= FILLER_PERCENT ||
		(row->growth_per_second &&
		 row->file_growth_per_second >= row->growth_per_second / 2));
}

static const char *filesystem_title(const struct exhaustion *it, struct incident *out, bool is_full)
{
	const struct limits_row *row = it->row;
	const char *state, *victim = "", *filler = "";

	if (is_full)
		state = limit_is(row, "space") ? "is full" : "is out of inodes";
	else
		state = incident_text(out, "has used %.0f%% of its %s",
				      MIN(counters_percent(row->used, row->limit), 99.0),
				      it->resource->noun);
	if (it->worst)
		victim = incident_text(out, ", so %s cannot write",
				       format_process(out, it->worst->pid, it->worst->comm, 1));
	else if (is_full && row->user_pid)
		victim = incident_text(out, ", and %s has a file open for writing there",
				       format_process(out, row->user_pid, row->user_comm, 1));
	if (file_fills(row))
		filler = incident_text(out, ": %s holds %s in %s", limit_user(out, row),
				       format_size(out, row->file_bytes),
				       row->deleted ? "a deleted file" : base_name(row->path));
	return incident_text(out, "%s %s%s%s", row->mount, state, victim, filler);
}

static const char *file_text(const struct limits_row *row, struct incident *out)
{
	if (limit_is(row, "inodes"))
		return "";
	if (!file_fills(row))
		return " No open file accounts for much of that.";
	if (!row->deleted)
		return incident_text(out, " The file is %s.", row->path);
	return incident_text(
		out,
		" %s was deleted, and keeps its space until it is closed; all such files hold %s.",
		row->path, format_size(out, row->deleted_bytes));
}

void filesystem_judge_space(const struct exhaustion *it, struct incident *out)
{
	const struct limits_row *row = it->row;
	enum severity severity = grade_filesystem(it);
	bool is_full = severity == SEVERITY_CRITICAL || is_used_up(row);
	bool grows = row->growth_per_second && !is_full;
	struct exhaustion unharmed = { it->snapshot, row, it->resource };

	if (!severity)
		return;
	/* The failures are another filesystem's. */
	if (!is_full)
		it = &unharmed;
	exhaustion_begin(it, out, severity, filesystem_title(it, out, is_full));
	explain(out, "%s of the %s%s of %s are used.%s%s%s", limit_amount(out, row, row->used),
		limit_amount(out, row, row->limit), limit_is(row, "inodes") ? " inodes" : "",
		mount_text(row, out),
		grows ? incident_text(out, " At %s more a second, the rest lasts %s.",
				      limit_amount(out, row, row->growth_per_second),
				      limit_time_left(out, row))
		      : "",
		file_text(row, out), exhaustion_failure_text(it, out));
	exhaustion_blame(it, out, file_fills(row));
	fact_text(subject(out), "mount", row->mount);
	if (file_fills(row)) {
		fact_text(subject(out), "path", row->path);
		cite(out, row, file_bytes);
		cite(out, row, deleted_bytes);
	}
	if (grows) {
		cite(out, row, growth_per_second);
		cite(out, row, left_ns);
	}
	if (is_full && !it->worst && row->user_pid)
		finding_victim(it->snapshot, out, row->user_pid, row->user_comm, row->user_cgroup);
	suggest(out, "limits");
	suggest_for_host(out, "%s",
			 limit_is(row, "space") ? "filetop -C"
						: "opensnoop -f O_CREAT --count-by comm");
	exhaustion_suggest(it, out);
}

/* How likely it is to be what refuses a write. */
int filesystem_refusal_rank(const struct limits_row *row)
{
	if (limit_is(row, "fs_errors"))
		return 3;
	if (!limit_is(row, "read_only"))
		return 0;
	if (text_is(row->value, "forced"))
		return 4;
	return text_is(row->value, "filesystem") ? 2 : 1;
}

void filesystem_judge_forced(const struct exhaustion *it, struct incident *out)
{
	const struct limits_row *row = it->row;

	if (it->snapshot->narrowed && !row->users && !it->failures)
		return;
	exhaustion_begin(it, out, row->users || it->failures ? SEVERITY_CRITICAL : SEVERITY_WARNING,
			 incident_text(out, "%s has become read-only%s", row->mount,
				       it->worst ? incident_text(out, ", so %s cannot write",
								 format_process(out, it->worst->pid,
										it->worst->comm, 1))
						 : ""));
	explain(out,
		"%s is mounted for writing, but its filesystem has stopped taking writes, as it does after an error%s. The kernel's log says why.%s",
		mount_text(row, out),
		row->total_hits ? incident_text(out, "; it has recorded %llu", row->total_hits)
				: "",
		exhaustion_failure_text(it, out));
	exhaustion_blame(it, out, false);
	fact_text(subject(out), "mount", row->mount);
	if (!it->worst && row->user_pid)
		finding_victim(it->snapshot, out, row->user_pid, row->user_comm, row->user_cgroup);
	suggest(out, "limits");
	exhaustion_suggest(it, out);
}

/* Read-only by design is no fault until somebody keeps trying. A failed call names no mount. */
void filesystem_judge_refusals(const struct snapshot *snapshot, struct incident *out)
{
	const struct limits_row *likeliest = NULL;
	struct buf mounts = {};
	struct exhaustion it;
	size_t candidates = 0;

	vec_for_each(row, &snapshot->limits)
		if (filesystem_refusal_rank(row) >
		    (likeliest ? filesystem_refusal_rank(likeliest) : 0))
			likeliest = row;
	if (!likeliest || text_is(likeliest->value, "forced"))
		return;
	it = exhaustion_of(snapshot, likeliest);
	if (!it.worst || (double)it.worst->count < REFUSED_WRITES_MIN * snapshot->syscall_coverage)
		return;
	for (int rank = filesystem_refusal_rank(likeliest); rank; rank--)
		vec_for_each(row, &snapshot->limits)
			if (filesystem_refusal_rank(row) == rank && candidates++ < MOUNTS_LISTED)
				buf_join(&mounts, ", ", mount_text(row, out));
	exhaustion_begin(&it, out, SEVERITY_CRITICAL,
			 incident_text(out, "%s cannot write, as %s is read-only",
				       format_process(out, it.worst->pid, it.worst->comm, 1),
				       candidates == 1 ? likeliest->mount : "a filesystem"));
	explain(out, "%s %s: %s%s.", exhaustion_failure_text(&it, out) + 1,
		limit_is(likeliest, "fs_errors") ? "These have recorded errors, or are read-only"
						 : "These are read-only",
		buf_str(&mounts), candidates > MOUNTS_LISTED ? ", and more" : "");
	exhaustion_blame(&it, out, false);
	fact_text(subject(out), "mount", candidates == 1 ? likeliest->mount : NULL);
	exhaustion_suggest(&it, out);
	suggest(out, "limits -r 0");
	buf_free(&mounts);
}
