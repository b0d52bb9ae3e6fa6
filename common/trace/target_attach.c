// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Attaches each target by the best route that works. Returns come first, so that every call that is
 * seen to start is seen to end.
 *
 * The kernel's return probes for user space replace the return address. That kills a process that
 * unwinds or moves its stack there (C++ exceptions, thread cancellation, Go), and since 6.11 they
 * make a system call that a seccomp filter may kill for. So the return instructions are probed.
 */
#include "common/trace/target.h"

#include <linux/bpf.h>

#include "common/base/error.h"
#include "common/sys/perf_event.h"
#include "common/trace/instance.h"
#include "common/trace/link.h"
#include "common/trace/scope_list.h"

/* fentry is the cheapest to run, but takes a program and a grace period for each function. */
#define FENTRY_FIRST_MAX 16
#define FILTERED_PIDS_MAX 32

typedef VEC(struct target *) target_vec;

struct attacher {
	struct targets *targets;
	u32_vec pids; /* whose files get the breakpoints; one of 0 is all */
	bool multi_uprobes, multi_kprobes, kprobes;
	int verifier_error;
};

/* Attaches the entries or the returns of some targets. */
typedef int route_fn(struct attacher *attacher, struct target *const *targets, size_t count,
		     bool on_return);

static int keep(struct attacher *attacher, int link)
{
	if (link >= 0)
		vec_push(&attacher->targets->probe->descriptors, link);
	return MIN(link, 0);
}

static int program_for(struct attacher *attacher, struct instance instance)
{
	int fd = instance_load(attacher->targets->probe, &instance);

	if (fd < 0 && instance.type != BPF_PROG_TYPE_TRACING)
		attacher->verifier_error = fd;
	return fd;
}

static int by_fentry(struct attacher *attacher, struct target *const *targets, size_t count,
		     bool on_return)
{
	const struct target *target = *targets;
	int program = !target->function_id || !attacher->targets->has_safe_fentry ||
				      attacher->targets->avoids_fentry
			      ? -EOPNOTSUPP
			      : program_for(attacher,
					    (struct instance){
						    on_return,
						    BPF_PROG_TYPE_TRACING,
						    on_return ? BPF_TRACE_FEXIT : BPF_TRACE_FENTRY,
						    target->function_id,
						    { FORM_WORDS, target->id, target->words } });

	return program < 0 ? program : keep(attacher, link_raw(program, NULL));
}

static int by_tracepoint(struct attacher *attacher, struct target *const *targets, size_t count,
			 bool on_return)
{
	const struct target *target = *targets;
	int program = program_for(
		attacher,
		(struct instance){
			.type = target->record_id ? BPF_PROG_TYPE_TRACEPOINT
						  : BPF_PROG_TYPE_RAW_TRACEPOINT,
			.fields = { target->record_id ? FORM_RECORD : FORM_WORDS, target->id } });

	if (program < 0)
		return program;
	return keep(attacher, target->record_id ? link_record(program, target->record_id)
						: link_raw(program, target->event));
}

static int registers_program(struct attacher *attacher, const struct target *target, bool on_return,
			     u32 attach_type)
{
	u32 form = !target->binary ? FORM_KERNEL_REGISTERS
		   : target->is_go ? FORM_GO_REGISTERS
				   : FORM_USER_REGISTERS;

	return program_for(attacher,
			   (struct instance){ on_return, BPF_PROG_TYPE_KPROBE, attach_type,
					      .fields = { form, attacher->targets->has_cookies
									? ID_BY_COOKIE
									: target->id } });
}

static link_site_vec sites_of(struct target *const *targets, size_t count, bool on_return)
{
	link_site_vec sites = {};

	for (size_t i = 0; i < count; i++) {
		const struct target *target = targets[i];

		if (!target->binary)
			vec_push(&sites, (struct link_site){ target->address, target->id,
							     .name = target->name });
		else if (!on_return)
			vec_push(&sites, (struct link_site){ target->offset, target->id,
							     target->semaphore });
		for (size_t at = 0; on_return && at < target->returns.len; at++)
			vec_push(&sites, (struct link_site){ target->returns.at[at], target->id });
	}
	return sites;
}

static int by_kprobe(struct attacher *attacher, struct target *const *targets, size_t count,
		     bool on_return)
{
	link_site_vec sites = sites_of(targets, count, on_return);
	int result = attacher->kprobes ? registers_program(attacher, *targets, on_return, 0)
				       : -EOPNOTSUPP;

	if (result >= 0)
		result = keep(attacher, link_kprobe(result, sites.at, on_return,
						    attacher->targets->has_cookies));
	vec_free(&sites);
	return result;
}

static int by_multi_kprobe(struct attacher *attacher, struct target *const *targets, size_t count,
			   bool on_return)
{
	link_site_vec sites = sites_of(targets, count, on_return);
	int result = registers_program(attacher, *targets, on_return, ATTACH_KPROBE_MULTI);

	if (result >= 0)
		result = keep(attacher, link_kprobes(result, sites.at, sites.len, on_return));
	vec_free(&sites);
	return result;
}

static int by_uprobes(struct attacher *attacher, struct target *const *targets, size_t count,
		      bool on_return)
{
	int program = registers_program(attacher, *targets, on_return,
					attacher->multi_uprobes ? ATTACH_UPROBE_MULTI : 0);
	int file = (*targets)->binary->elf.fd, err = MIN(program, 0);
	link_site_vec sites = sites_of(targets, count, on_return);

	for (size_t i = 0; !err && i < attacher->pids.len; i++) {
		u32 pid = attacher->pids.at[i];

		if (attacher->multi_uprobes)
			err = keep(attacher, link_uprobes(program, file, sites.at, sites.len, pid));
		for (size_t at = 0; !err && !attacher->multi_uprobes && at < sites.len; at++)
			err = keep(attacher, link_uprobe(program, file, &sites.at[at], pid,
							 attacher->targets->has_cookies));
		err = err == -ESRCH ? 0 : err;
	}
	vec_free(&sites);
	return err;
}

/* All or nothing. */
static int attach_by(struct attacher *attacher, route_fn *route, struct target *const *targets,
		     size_t count)
{
	struct probe *probe = attacher->targets->probe;
	size_t kept = probe->descriptors.len;
	int err = ((*targets)->with_return ? route(attacher, targets, count, true) : 0)
			  ?: route(attacher, targets, count, false);

	if (err)
		probe_close_descriptors(probe, kept);
	for (size_t i = 0; i < count; i++)
		targets[i]->attached = !err;
	return err;
}

/* One place that the kernel refuses fails a whole link, so halve until it is alone. */
static void attach_together(struct attacher *attacher, route_fn *route,
			    struct target *const *targets, size_t count)
{
	if (!count || attacher->verifier_error || !attach_by(attacher, route, targets, count) ||
	    count == 1)
		return;
	attach_together(attacher, route, targets, count / 2);
	attach_together(attacher, route, targets + count / 2, count - count / 2);
}

static bool can_share_link(const struct target *a, const struct target *b)
{
	return a->kind == b->kind && a->binary == b->binary && a->is_go == b->is_go &&
	       a->with_return == b->with_return;
}

static bool suits_multi_kprobe(const struct attacher *attacher, const struct target *target)
{
	return target->kind == PROBE_KERNEL_FUNCTION && attacher->multi_kprobes &&
	       (!target->with_return || attacher->targets->has_exact_fprobes);
}

static void attach_groups(struct attacher *attacher, const target_vec *waiting)
{
	bool *grouped = mem_zalloc(waiting->len);
	target_vec group = {};

	for (size_t first = 0; first < waiting->len; first++, group.len = 0) {
		const struct target *target = waiting->at[first];

		for (size_t i = first; i < waiting->len && (i > first || !grouped[first]); i++) {
			if (can_share_link(target, waiting->at[i])) {
				grouped[i] = true;
				vec_push(&group, waiting->at[i]);
			}
		}
		if (target->binary && attacher->multi_uprobes)
			attach_together(attacher, by_uprobes, group.at, group.len);
		else if (suits_multi_kprobe(attacher, target) && group.len > FENTRY_FIRST_MAX)
			attach_together(attacher, by_multi_kprobe, group.at, group.len);
	}
	vec_free(&group);
	free(grouped);
}

static int attach_kernel_function(struct attacher *attacher, struct target *target)
{
	int err = attach_by(attacher, by_fentry, &target, 1);

	if (err && suits_multi_kprobe(attacher, target))
		err = attach_by(attacher, by_multi_kprobe, &target, 1);
	if (err && !attacher->kprobes)
		return with_fix(
			fail(EOPNOTSUPP, "this kernel has no kprobes, and %s",
			     target->function_id
				     ? "refuses fentry"
				     : "fentry needs a function that its BTF describes"),
			"tracepoints and user functions work without either: see bpflight tplist");
	return err ? attach_by(attacher, by_kprobe, &target, 1) : 0;
}

static int attach_alone(struct attacher *attacher, struct target *target)
{
	int err = target->kind == PROBE_KERNEL_FUNCTION
			  ? attach_kernel_function(attacher, target)
			  : attach_by(attacher, target->binary ? by_uprobes : by_tracepoint,
				      &target, 1);

	if (!err || (target->kind == PROBE_KERNEL_FUNCTION && !attacher->kprobes))
		return err;
	if (err == -EACCES || err == -EPERM)
		return with_fix(fail(-err, "the kernel refuses this kind of probe to this process"),
				"run it with sudo, or grant CAP_SYS_ADMIN");
	if (err == -EOPNOTSUPP && target->binary)
		return with_fix(fail(-err, "this kernel has no uprobes"),
				"use one that is built with CONFIG_UPROBE_EVENTS=y");
	return fail(-err, "the kernel refuses a probe there (%s)", errno_name(-err));
}

/* Breakpoints for given processes cost others nothing, but would not follow a fork. */
static void choose_routes(struct attacher *attacher, const target_vec *waiting)
{
	const struct scope *scope = attacher->targets->scope;
	bool in_files = false, in_kernel = false, cookies = attacher->targets->has_cookies;

	vec_for_each(target, waiting) {
		in_files |= (*target)->binary != NULL;
		in_kernel |= (*target)->kind == PROBE_KERNEL_FUNCTION;
	}
	if (in_files && (scope->config.by_pid || scope->config.by_tid))
		scope_list(
			&(struct scope){ .options = { scope->options.pids, scope->options.tids } },
			&attacher->pids);
	if (!attacher->pids.len || attacher->pids.len > FILTERED_PIDS_MAX) {
		attacher->pids.len = 0;
		vec_push(&attacher->pids, 0);
	}
	attacher->multi_uprobes = in_files && cookies && !kernel_avoids("uprobe-multi") &&
				  links_have_multi_uprobes(attacher->pids.at[0]);
	attacher->kprobes = in_kernel && !kernel_avoids("kprobe") && perf_has_kprobes();
	attacher->multi_kprobes = attacher->kprobes && cookies && !kernel_avoids("fprobe") &&
				  links_have_multi_kprobes();
}

static bool has_attached(const struct targets *targets, u32 origin)
{
	vec_for_each(target, &targets->list)
		if (target->origin == origin && target->attached)
			return true;
	return false;
}

static int attach_rest(struct attacher *attacher, const target_vec *waiting)
{
	struct targets *targets = attacher->targets;

	for (size_t i = 0; i < waiting->len; i++) {
		struct target *target = waiting->at[i];
		bool is_last =
			i + 1 == waiting->len || waiting->at[i + 1]->origin != target->origin;
		int err = target->attached ? 0 : attach_alone(attacher, target);

		if (attacher->verifier_error)
			return with_fix(fail(EINVAL, "the kernel rejected the program for %s: %s",
					     target->name, strerror(-attacher->verifier_error)),
					"run it with --debug for the verifier's log");
		if (err && is_last && !has_attached(targets, target->origin)) {
			char *fix = str_dup(error_fix());

			err = with_fix(fail(-err, "cannot probe %s: %s",
					    target->origin < targets->origins.len
						    ? targets->origins.at[target->origin]
						    : target->name,
					    error_cause()),
				       "%s", fix);
			free(fix);
			return err;
		}
		if (err)
			targets_leave_out(targets, target->name);
	}
	return 0;
}

int targets_attach(struct targets *targets)
{
	struct attacher attacher = { targets };
	target_vec waiting = {};
	int err;

	for (; targets->nr_tried < targets->list.len; targets->nr_tried++)
		vec_push(&waiting, &targets->list.at[targets->nr_tried]);
	choose_routes(&attacher, &waiting);
	attach_groups(&attacher, &waiting);
	err = attach_rest(&attacher, &waiting);
	vec_free(&waiting);
	vec_free(&attacher.pids);
	return err;
}
