// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Reads our own JSON: stacks, and the events and histograms that have one. It may have been through
 * jq, so keys come in any order, and records may be spread over lines or be in an array.
 */
#include "common/profile/text_read.h"

#include <time.h>

#include "common/profile/flat.h"
#include "common/base/json_scan.h"

struct task {
	struct task_stack stack;
	frame_vec user, kernel;
	bool has_frames;
};

/* What one record says. */
struct fields {
	const char *type, *tool, *unit, *state, *reason;
	u64 value, time, cpu, events;
	u64 lost, lost_by[LOSS_REASONS];
	bool has_value, has_cpu;
};

struct reader {
	struct archive *archive;
	struct json_scan scan;
	struct task task, waker;
	struct flat flat;
	const char *tool;
	u64 last_time;
	u64 lost_by[LOSS_REASONS]; /* that `lost` records told of, until a summary has them all */
	bool is_ours, has_stacks, has_rows, is_unfinished, had_earlier;
};

static const char *take_text(struct reader *reader)
{
	const char *text = json_string(&reader->scan);

	return text ? archive_text(reader->archive, text) : NULL;
}

static void read_frame_field(struct reader *reader, const char *key, struct frame *frame)
{
	struct json_scan *scan = &reader->scan;
	const char *text;

	if (streq(key, "name")) {
		frame->name = take_text(reader);
	} else if (streq(key, "module")) {
		frame->module = take_text(reader);
	} else if (streq(key, "file")) {
		frame->file = take_text(reader);
	} else if (streq(key, "line")) {
		frame->line = json_uint(scan);
	} else if (streq(key, "offset")) {
		frame->offset = strtoull(json_string(scan) ?: "", NULL, 16);
	} else if (streq(key, "qualifier") && (text = json_string(scan))) {
		char *spaced = str_format("%s%s", *text == '[' ? " " : "", text);

		frame->qualifier = archive_text(reader->archive, spaced);
		free(spaced);
	} else if (streq(key, "kind")) {
		text = json_string(scan) ?: "";
		for (enum frame_kind kind = 0; kind < FRAME_KINDS; kind++)
			frame->kind = streq(text, frame_formats[kind].name) ? kind : frame->kind;
	} else if (!streq(key, "qualifier")) {
		frame->inlined |= json_skip(scan) && streq(key, "inlined");
	}
}

static void read_frames(struct reader *reader, frame_vec *frames)
{
	for (size_t count = 0; json_next_item(&reader->scan, &count);) {
		struct frame frame = {};
		const char *key;

		for (size_t members = 0; (key = json_next_key(&reader->scan, &members));)
			read_frame_field(reader, key, &frame);
		reader->scan.failed |= !frame.name;
		if (frame.module &&
		    (!*frame.module || (frame.file && frame_formats[frame.kind].is_interpreted)))
			frame.module = NULL;
		if (frame.name && frames->len <= ARCHIVE_DEPTH_MAX)
			vec_push(frames, archive_frame(reader->archive, &frame));
	}
}

/* Other tools' records use some of these keys for other things. */
static void read_task_field(struct reader *reader, const char *key, struct task *task)
{
	char next = json_peek(&reader->scan);
	bool is_number = next >= '0' && next <= '9';

	if (next == '[' && (streq(key, "user") || streq(key, "kernel"))) {
		task->has_frames = true;
		read_frames(reader, *key == 'u' ? &task->user : &task->kernel);
	} else if (is_number && (streq(key, "pid") || streq(key, "tid"))) {
		*(*key == 'p' ? &task->stack.pid : &task->stack.tid) = json_uint(&reader->scan);
	} else if (next == '"' && streq(key, "comm")) {
		task->stack.comm = take_text(reader);
	} else if (next == '"' && streq(key, "cut_by")) {
		task->stack.cut_by = take_text(reader);
	} else {
		json_skip(&reader->scan);
	}
}

static u64 parse_time(const char *text)
{
	struct tm date = {};
	const char *at = strptime(text, "%Y-%m-%dT%H:%M:%S", &date);
	u64 ns = 0, place = NS_PER_SEC;

	if (!at)
		return 0;
	for (at += *at == '.'; *at >= '0' && *at <= '9'; at++)
		ns += (*at - '0') * (place /= 10);
	return (u64)timegm(&date) * NS_PER_SEC + ns;
}

/* LOSS_REASONS for one that this version does not know. */
static int reason_named(const char *key)
{
	int reason = 0;

	while (reason < LOSS_REASONS && !streq(key, loss_key(reason)))
		reason++;
	return reason;
}

static void read_losses(struct json_scan *scan, u64 lost_by[LOSS_REASONS])
{
	const char *key;

	for (size_t count = 0; (key = json_next_key(scan, &count));) {
		u64 events = json_uint(scan);

		if (reason_named(key) < LOSS_REASONS)
			archive_lose(&lost_by[reason_named(key)], events);
	}
}

static void read_field(struct reader *reader, const char *key, struct fields *fields)
{
	const struct {
		const char *key;
		const char **text;
		u64 *number;
	} known[] = {
		{ "type", &fields->type },	     { "tool", &fields->tool },
		{ "unit", &fields->unit },	     { "state", &fields->state },
		{ "reason", &fields->reason },	     { "value", NULL, &fields->value },
		{ "sum", NULL, &fields->value },     { "cpu", NULL, &fields->cpu },
		{ "events", NULL, &fields->events }, { "lost", NULL, &fields->lost },
	};
	struct json_scan *scan = &reader->scan;
	char next = json_peek(scan);
	size_t digits = strspn(scan->at, DIGITS);

	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (!streq(key, known[i].key))
			continue;
		/* --origin adds a second "unit", which is systemd's, before ours. */
		if (known[i].text && next == '"') {
			*known[i].text = take_text(reader);
			return;
		}
		if (known[i].number && digits && scan->at[digits] != '.') {
			*known[i].number = json_uint(scan);
			fields->has_value |= known[i].number == &fields->value;
			fields->has_cpu |= known[i].number == &fields->cpu;
			return;
		}
	}
	if (next == '"' && streq(key, "time"))
		fields->time = parse_time(json_string(scan) ?: "");
	else if (next == '{' && streq(key, "lost_by"))
		read_losses(scan, fields->lost_by);
	else if (next == '{' && streq(key, "waker"))
		for (size_t count = 0; (key = json_next_key(scan, &count));)
			read_task_field(reader, key, &reader->waker);
	else
		read_task_field(reader, key, &reader->task);
}

/* The types are those that our pprof has for each unit. */
static struct sample_type *type_of(struct reader *reader, const struct fields *fields,
				   const char *unit)
{
	static const struct sample_type types[] = {
		{ "samples", "samples", UNIT_SAMPLES },
		{ "events", "events", UNIT_SAMPLES },
		{ "ns", "time", UNIT_NS },
		{ "bytes", "space", UNIT_BYTES },
	};

	for (size_t i = 0; unit && i < ARRAY_SIZE(types); i++) {
		if (streq(unit, types[i].name)) {
			struct sample_type *type = archive_type(reader->archive, fields->tool ?: reader->tool ?: types[i].counts);

			if (type->counts && type->counts != types[i].counts)
				return NULL;
			type->counts = types[i].counts;
			type->unit = types[i].unit;
			return type;
		}
	}
	return NULL;
}

static struct task_stack stack_of(const struct task *task)
{
	struct task_stack stack = task->stack;

	stack.user = (struct frames){ task->user.at, task->user.len };
	stack.kernel = (struct frames){ task->kernel.at, task->kernel.len };
	return stack;
}

/* A wakeup becomes one run of frames, as it does in the other formats. */
static void push_wakeup(struct reader *reader, const char *tool, struct sample *sample)
{
	struct task_stack waker = stack_of(&reader->waker);
	struct stack stack = { stack_of(&reader->task), &waker };
	struct stack_style style = { .waker_only = streq(tool, "wakeuptime") };
	const struct task_stack *root = style.waker_only ? &waker : &stack.task;

	flat_set(&reader->flat, &stack, &style);
	for (size_t i = root->comm != NULL; i < reader->flat.len; i++)
		archive_push(reader->archive, &reader->flat.at[i]);
	sample->comm = root->comm;
	sample->cut_by = NULL;
}

static int add_stack(struct reader *reader, const struct fields *fields)
{
	struct archive *archive = reader->archive;
	const struct task *task = &reader->task;
	const char *tool = fields->tool ?: reader->tool ?: "";
	bool is_event = streq(fields->type, "event");
	struct sample sample = {
		type_of(reader, fields, is_event ? "events" : fields->unit),
		task->stack.comm,
		is_event ? NULL : fields->state,
		task->stack.cut_by,
		task->stack.pid,
		task->stack.tid,
		fields->cpu,
		/* Any other time is that of a whole report. */
		.has_time = fields->time &&
			    (is_event || (fields->has_cpu && streq(fields->type, "stack"))),
		.time = fields->time,
		.value = is_event ? 1 : fields->value,
	};

	if (!sample.type || !(is_event || fields->has_value))
		return fail(
			EINVAL,
			"this stack has no whole value, or a unit that is unknown or unlike the others'");
	/* Each of its reports has all that is still allocated. */
	if (streq(tool, "memleak") && reader->has_stacks && fields->time != reader->last_time) {
		archive_keep(archive, NULL);
		reader->had_earlier = true;
	}
	reader->has_stacks = true;
	reader->last_time = fields->time;
	if (reader->waker.has_frames) {
		push_wakeup(reader, tool, &sample);
		return archive_add_stack(archive, &sample);
	}
	vec_for_each(frame, &task->user)
		vec_push(&archive->current, *frame);
	vec_for_each(frame, &task->kernel)
		vec_push(&archive->current, *frame);
	sample.nr_kernel = task->kernel.len;
	return archive_add_stack(archive, &sample);
}

static void add_losses(struct reader *reader, const u64 lost_by[LOSS_REASONS], u64 total)
{
	for (int reason = 0; reason < LOSS_REASONS; reason++) {
		archive_lose(&reader->archive->lost_by[reason], lost_by[reason]);
		total -= MIN(total, lost_by[reason]);
	}
	archive_lose(&reader->archive->lost_otherwise, total);
	memset(reader->lost_by, 0, sizeof(reader->lost_by));
}

static void clear_task(struct task *task)
{
	task->stack = (struct task_stack){};
	task->user.len = task->kernel.len = 0;
	task->has_frames = false;
}

static int read_record(struct reader *reader)
{
	struct fields fields = {};
	const char *key;

	clear_task(&reader->task);
	clear_task(&reader->waker);
	for (size_t count = 0; (key = json_next_key(&reader->scan, &count));)
		read_field(reader, key, &fields);
	if (reader->scan.failed)
		return 0;
	if (!fields.type)
		return with_fix(fail(EINVAL, "this JSON is not bpflight's"),
				"have its tool write folded stacks or pprof");
	if (streq(fields.type, "start")) {
		reader->tool = fields.tool;
		reader->is_ours = reader->is_unfinished = true;
	} else if (streq(fields.type, "summary")) {
		add_losses(reader, fields.lost_by, fields.lost);
		reader->is_unfinished = false;
	} else if (streq(fields.type, "lost")) {
		if (fields.reason && reason_named(fields.reason) < LOSS_REASONS)
			archive_lose(&reader->lost_by[reason_named(fields.reason)], fields.events);
	} else if (reader->task.has_frames) {
		return add_stack(reader, &fields);
	} else if (streq(fields.type, "stack")) {
		return fail(EINVAL, "this stack has no frames");
	} else {
		reader->has_rows = true;
	}
	return 0;
}

static int read_records(struct reader *reader, struct lines *lines)
{
	struct json_scan *scan = &reader->scan;
	int err = 0;

	while (!err && json_peek(scan)) {
		/* Progress and notes are among the records where stderr was kept. */
		while (lines->at <= scan->at && lines_next(lines))
			continue;
		if (json_peek(scan) == '{') {
			err = read_record(reader);
		} else if (strchr("[],", *scan->at)) {
			scan->at++;
		} else if (!*lines->text || *lines->text == '{' || *lines->text == '[') {
			/* A byte order mark, or a terminal's ^C. */
			scan->failed = (u8)*scan->at < 0x80 && !strchr("^C", *scan->at);
			scan->at++;
		} else if (lines_is_banner(lines) || !(reader->is_ours || reader->has_stacks)) {
			if (!lines_is_banner(lines))
				lines_skip_title(lines);
			scan->at = MIN(lines->at, lines->end);
		} else {
			scan->failed = true;
		}
	}
	/* A run that was killed can leave half a line. */
	if (scan->failed && reader->is_unfinished && lines->at > lines->end)
		return err;
	return err ?: scan->failed ? lines_refuse(lines, "a record of bpflight's JSON") : 0;
}

int json_read(struct archive *archive, struct lines *lines)
{
	struct reader reader = { archive, { lines->start } };
	int err = read_records(&reader, lines);

	add_losses(&reader, reader.lost_by, 0);
	if (!err && !reader.has_stacks && reader.has_rows)
		err = with_fix(fail(EINVAL, "none of this JSON's records has a stack"),
			       "save a stack tool's output, without --top or another table");
	err = err
		      ?: lines_check_titles(lines, archive, reader.is_ours || reader.has_stacks,
					    "JSON");
	if (!err && reader.is_unfinished)
		archive_note(archive, "%s has no summary, so its end may be missing", lines->name);
	if (!err && reader.had_earlier)
		archive_note(archive, "%s: read only memleak's last report with stacks",
			     lines->name);
	json_scan_free(&reader.scan);
	vec_free(&reader.task.user);
	vec_free(&reader.task.kernel);
	vec_free(&reader.waker.user);
	vec_free(&reader.waker.kernel);
	vec_free(&reader.flat);
	return err;
}
