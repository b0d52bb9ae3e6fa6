// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/base/buf.h"
#include "common/record/cell.h"
#include "tools/net/lib/turns.h"

#define SERVICES_NOTED_MAX 5
#define WAITING_NS (100 * NS_PER_MS)

struct state {
	struct turns turns;
	struct dict waits; /* struct waits by a service's role and endpoint */
};

/* Requests that are in no histogram. */
struct waits {
	u64 ongoing, longest_ns, unanswered;
};

struct row {
	struct service_names names;
	u64 queue_ns, service_ns, overlapped;
	const char *split;
};

BPF_IMAGE(reqlat);

static const char *const measures[] = { "latency", "queue", "service", NULL };

static const struct opt opts[] = {
	OPT_CHOICE(0, "measure", "TIME", struct state, turns.config.measure, measures,
		   "the whole time, or a server's up to its read, or from then on"),
	{},
};

static const struct column columns[] = {
	COLUMNS_SERVICE(struct row),
	COLUMN(struct row, names.role, COL_STRING, NULL, "role", 0),
	COLUMN(struct row, names.protocol, COL_STRING, NULL, "", 0),
	COLUMN(struct row, names.endpoint, COL_STRING, NULL, "", 0),
	COLUMN(struct row, names.netns, COL_UINT, NULL, "netns", 0),
	COLUMN(struct row, split, COL_STRING, NULL, "", 0),
	COLUMN(struct row, queue_ns, COL_UINT, "queue_ns", NULL, 0, SUM),
	COLUMN(struct row, service_ns, COL_UINT, "service_ns", NULL, 0, SUM),
	COLUMN(struct row, overlapped, COL_UINT, "overlapped", NULL, 0, SUM),
	{},
};

static const struct example examples[] = {
	{ "10 1", "ten seconds of every port and upstream" },
	{ "-m --unit nginx", "what a service serves, and what it waits for" },
	{ "-P 6379 --measure queue", "how long requests wait before redis reads them" },
	{},
};

static struct waits *waits_of(struct job *job, struct service service)
{
	struct state *state = job->state;
	struct service_names names;
	struct waits *waits;
	char *name;

	if (service.role == ROLE_SERVER && service.transport != OVER_UNIX)
		service.address = (struct address){};
	names = turns_name(job, &service);
	name = str_format("%s %s", names.role, names.endpoint);
	waits = dict_put(&state->waits, name, strlen(name), sizeof(*waits));
	free(name);
	return waits;
}

static void unfinished(struct job *job, const struct turn *turn)
{
	struct waits *waits;

	if (turn->latency_ns < WAITING_NS)
		return;
	waits = waits_of(job, turn->service);
	if (turn->outcome == OUTCOME_UNANSWERED) {
		waits->unanswered++;
		return;
	}
	waits->ongoing++;
	waits->longest_ns = MAX(waits->longest_ns, turn->latency_ns);
	job_in_flight(job, turn->header.time - turn->latency_ns);
}

static int prepare(struct job *job)
{
	struct turn_config *config = &((struct state *)job->state)->turns.config;

	job->keyed = true;
	if (!config->measure)
		return 0;
	if (config->role == ROLE_CLIENT || config->transport == OVER_DNS)
		return fail(EUSAGE, "only a server of TCP or a Unix socket has a %s time",
			    measures[config->measure]);
	config->role = ROLE_SERVER;
	return 0;
}

static const char *describe_split(struct job *job, const struct row *row, u64 count)
{
	struct buf line = {};
	const char *text;

	buf_puts(&line, "(mean: queue ");
	cell_write_amount(&line, row->queue_ns / count, UNIT_NS);
	buf_puts(&line, ", service ");
	cell_write_amount(&line, row->service_ns / count, UNIT_NS);
	buf_putc(&line, ')');
	text = turns_text(job, buf_str(&line));
	buf_free(&line);
	return text;
}

static void describe(struct job *job, const void *key, void *described)
{
	const struct state *state = job->state;
	const struct tally *tally = dict_get(&state->turns.tallies, key, sizeof(struct service));
	struct row *row = described;

	*row = (struct row){ turns_name(job, key), UNKNOWN, UNKNOWN, UNKNOWN };
	if (!tally || !tally->count)
		return;
	row->overlapped = MIN(tally->overlapped, tally->count);
	if (!service_has_queue(key))
		return;
	row->queue_ns = tally->queue_ns;
	row->service_ns = tally->latency_ns - tally->queue_ns;
	row->split = describe_split(job, row, tally->count);
}

static int most_first(const void *left, const void *right)
{
	const struct waits *a = *(void *const *)left, *b = *(void *const *)right;

	return COMPARE(b->ongoing + b->unanswered, a->ongoing + a->unanswered);
}

static void note_waits(struct job *job, const struct waits *waits)
{
	struct buf text = {};

	if (waits->ongoing) {
		buf_printf(&text, "%llu with no answer yet, the oldest for ", waits->ongoing);
		cell_write_amount(&text, waits->longest_ns, UNIT_NS);
	}
	if (waits->unanswered)
		buf_printf(&text, "%s%llu given up unanswered", text.len ? "; " : "",
			   waits->unanswered);
	job_note(job, "requests of %s that are in no histogram: %s. reqslower lists them",
		 (const char *)dict_key(waits), buf_str(&text));
	buf_free(&text);
}

static int conclude(struct job *job)
{
	struct state *state = job->state;
	const struct tally *tally;
	void **sorted;

	dict_for_each(tally, &state->turns.all_tallies)
		if (tally->unanswered)
			waits_of(job, *(const struct service *)dict_key(tally))->unanswered +=
				tally->unanswered;
	sorted = dict_sorted(&state->waits, most_first);
	for (size_t i = 0; i < MIN(dict_len(&state->waits), (size_t)SERVICES_NOTED_MAX); i++)
		note_waits(job, sorted[i]);
	if (dict_len(&state->waits) > SERVICES_NOTED_MAX)
		job_note(job, "%zu more services have requests with no answer",
			 dict_len(&state->waits) - SERVICES_NOTED_MAX);
	free(sorted);
	return 0;
}

static int release(struct job *job)
{
	dict_free(&((struct state *)job->state)->waits);
	return 0;
}

const struct tool reqlat_tool = {
	.name = "reqlat",
	.summary = "the time from request to answer, by listening port and by upstream",
	.cost = TURNS_COST,
	.subject = "answered requests",
	.if_empty = TURNS_IF_EMPTY,
	.if_full = TURNS_IF_FULL,
	.examples = examples,
	.shape = &hist_shape,
	.bpf = &reqlat_image,
	.opts = opts,
	.columns = columns,
	.unit = UNIT_NS,
	.state_size = sizeof(struct state),
	.defaults = &(const struct state){ .turns.unfinished = unfinished },
	.parts = PARTS(PART(turns, struct state, turns)),
	.stages = { .prepare = prepare, .conclude = conclude, .release = release },
	.describe = describe,
	.key_size = sizeof(struct service),
	.row_size = sizeof(struct row),
};
