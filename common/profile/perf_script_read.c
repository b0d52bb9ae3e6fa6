// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Reads the text of `perf script`. A sample is a header and then a line for each frame, from the
 * leaf; or, without stacks, one frame that ends the header.
 */
#include "common/profile/perf_header.h"

#include <stdint.h>

#define EXPECTED "a sample or a frame, as perf script prints them"

struct reader {
	struct archive *archive;
	struct lines *lines;
	bool has_marked_headers; /* they have a time or an event, so no other line is one */
	bool is_open, has_samples, names_files;
	bool in_record; /* one that is no sample, and may have lines of its own */
	bool own_frame; /* the only frame so far is the header's */
	struct sample sample;
	VEC(struct frame) frames; /* from the leaf */
};

/* A folded stack of one frame, or a title, can look like a header that has few fields. */
bool perf_script_is_likely(const struct lines *lines)
{
	struct word first = word_at(lines->whole), second = word_after(first);
	struct header header;

	if (*lines->whole == '\t' && is_address(first) && has_suffix(lines->text, ")"))
		return true;
	if (is_padded_address(first) && second.length && !text_is_all(second.at, DIGITS ". "))
		return true;
	if (perf_header_read(lines->whole, &header) && header.has_time)
		return header.has_ids || header.event.length || header.comm.length;
	first = word_at(header.rest);
	return is_padded_address(first) && word_after(first).length;
}

/* perf's modifiers and the PMU's name do not change what an event counts. */
static void describe_event(struct archive *archive, struct sample_type *type)
{
	char *name = str_dup(type->name), *event = name, *cut = strrchr(name, ':');
	bool is_clock;

	if (cut && text_is_all(cut + 1, "ukhpPGHSDIWeb"))
		*cut = 0;
	cut = strchr(name, '/');
	if (cut && after_prefix(name, "cpu") && cut[-1] != 'k' && cut[-1] != 's')
		event = cut + 1;
	event[strcspn(event, "/,")] = 0;
	is_clock = streq(event, "cpu-clock") || streq(event, "task-clock") || streq(event, "cpu");
	type->is_default = is_clock || streq(event, "cycles") || streq(event, "cpu-cycles");
	type->unit = is_clock && archive->by_period ? UNIT_NS : UNIT_SAMPLES;
	type->counts = archive_text(archive, event);
	if (archive->by_period ? is_clock : type->is_default)
		type->counts = archive->by_period ? "cpu" : "samples";
	if (streq(event, "offcpu-time")) {
		type->unit = UNIT_NS;
		type->counts = "time";
	}
	/* The first sample replaces it. */
	type->period_ns = is_clock && !archive->by_period;
	free(name);
}

static struct sample_type *type_of(struct archive *archive, const struct header *header)
{
	struct sample_type *type = archive_type(
		archive, header->event.length
				 ? archive_string(archive, header->event.at, header->event.length)
				 : NULL);

	if (!type->name)
		type->unit = UNIT_SAMPLES;
	else if (!type->counts)
		describe_event(archive, type);
	type->periods_vary |=
		type->unit != UNIT_NS && type->nr_samples && type->last_period != header->period;
	type->last_period = header->period;
	if (type->period_ns)
		type->period_ns = type->periods_vary ? 0 : header->period;
	return type;
}

static int close_sample(struct reader *reader)
{
	struct frame *frames = reader->frames.at;
	size_t count = reader->frames.len;

	if (!reader->is_open)
		return 0;
	reader->is_open = reader->own_frame = false;
	reader->has_samples = true;
	reader->frames.len = 0;
	for (size_t i = count; i--;) {
		/* perf names no file for an inlined function: it is that of its caller. */
		if (frames[i].inlined && !frames[i].module && i + 1 < count &&
		    frames[i + 1].offset == frames[i].offset)
			frames[i].module = frames[i + 1].module;
		archive_push(reader->archive, &frames[i]);
		reader->sample.nr_kernel =
			frames[i].kind == FRAME_KERNEL ? reader->sample.nr_kernel + 1 : 0;
	}
	return archive_add_stack(reader->archive, &reader->sample);
}

static void add_frame(struct reader *reader, struct word address)
{
	const char *digits = address.at;
	u64 value = 0;

	scan_hex(&digits, &value);
	if (reader->frames.len <= ARCHIVE_DEPTH_MAX)
		vec_push(&reader->frames,
			 text_parse_frame(reader->archive, word_after(address).at, value));
}

/* A tracepoint's fields, or a data address, may come before it. */
static void add_own_frame(struct reader *reader, char *rest)
{
	struct word first = word_at(rest), address = {};
	bool has_file = has_suffix(rest, ")");

	for (struct word word = first; word.length; word = word_after(word))
		if (is_padded_address(word) && (has_file || word.at == first.at || address.at))
			address = word;
	if (!address.at && has_file && is_address(first))
		address = first;
	reader->own_frame = address.at;
	if (address.at)
		add_frame(reader, address);
}

static const char *comm_of(struct archive *archive, struct word comm)
{
	archive->key.len = 0;
	buf_add(&archive->key, comm.at, comm.length);
	text_unescape(buf_str(&archive->key), " #");
	return archive_text(archive, archive->key.data);
}

static int open_sample(struct reader *reader, const struct header *header)
{
	struct archive *archive = reader->archive;
	int err = close_sample(reader);
	struct sample_type *type = type_of(archive, header);
	/* A wait's length is its period. */
	bool by_period = archive->by_period || type->unit == UNIT_NS;

	if (!err && by_period && !header->period)
		return fail(EINVAL, "this sample has no period to be weighed by");
	reader->sample = (struct sample){
		type,
		header->comm.length ? comm_of(archive, header->comm) : NULL,
		.pid = header->pid,
		.tid = header->tid,
		.cpu = header->cpu,
		.has_time = header->has_time,
		.time = header->time,
		.value = by_period ? header->period : 1,
	};
	if (type->unit == UNIT_NS && streq(type->counts, "cpu"))
		reader->sample.state = "running";
	reader->is_open = true;
	reader->in_record = false;
	if (header->rest)
		add_own_frame(reader, header->rest);
	return err;
}

static int read_frame(struct reader *reader, struct word address)
{
	const struct lines *lines = reader->lines;
	/* With no header and no stack, each line is a sample. */
	bool is_whole = !reader->has_marked_headers && *lines->whole == ' ' &&
			address.width <= ADDRESS_WIDTH + 2 && address.width >= ADDRESS_WIDTH;
	int err = 0;

	if (!reader->is_open && reader->has_marked_headers)
		return fail(EINVAL, "this frame belongs to no sample: the file's start is missing");
	if (!reader->is_open || is_whole)
		err = open_sample(reader, &(struct header){});
	if (reader->own_frame)
		reader->frames.len = 0;
	reader->own_frame = false;
	/* The file ends within this line, so the frame and its callers are missing. */
	if (reader->names_files && lines->at > lines->end && !has_suffix(lines->text, ")")) {
		reader->sample.cut_by = "input";
		return err;
	}
	reader->names_files = has_suffix(lines->text, ")");
	add_frame(reader, address);
	return err;
}

/* What -F +srcline adds below a frame: "FILE:LINE", or "MODULE[ADDRESS]" if that is not known. */
static bool read_source(struct reader *reader, char *text)
{
	struct frame *frame = vec_last(&reader->frames);
	char *remark = strstr(text, " ("), *colon;
	u64 line;

	frame->inlined |= has_suffix(text, " (inlined)");
	if (remark)
		*remark = 0;
	colon = strrchr(text, ':');
	if (!colon || !parse_u64(colon + 1, &line))
		return has_suffix(text, "]") || has_suffix(text, ":?") || strstr(text, "+");
	if (line && line <= UINT32_MAX && *text != '?') {
		frame->file = archive_string(reader->archive, text, colon - text);
		frame->line = line;
	}
	return true;
}

static int skip_record(struct reader *reader, const char *record)
{
	const char *count =
		after_prefix(record, "PERF_RECORD_LOST") ? strstr(record, " lost ") : NULL;
	u64 lost;

	if (count && parse_u64(count + strlen(" lost "), &lost))
		archive_lose(&reader->archive->lost_by[LOSS_RING_FULL], lost);
	reader->in_record = true;
	return close_sample(reader);
}

static bool is_warning(const char *text)
{
	return streq(text, "Warning:") || after_prefix(text, "Check IO/CPU overload") ||
	       after_prefix(text, "Processed ") || after_prefix(text, "Failed to open ") ||
	       after_prefix(text, "no symbols found in ") ||
	       has_suffix(text, " out of order events recorded.");
}

static int read_line(struct reader *reader, struct lines *lines)
{
	struct word first = word_at(lines->whole);
	bool is_indented = lines->text > lines->whole, has_tab = *lines->whole == '\t';
	struct header header = {};
	const char *record;
	u64 lost;

	if (!first.length)
		return reader->has_marked_headers || !reader->frames.len ? 0 : close_sample(reader);
	if (has_tab && is_padded_address(first) &&
	    word_after(first).width <= word_after(first).length + 1)
		return reader->in_record ? 0 : read_frame(reader, first);
	/* Our own way to tell of them. */
	if (parse_u64(after_prefix(lines->text, "# [lost events] ") ?: "", &lost))
		archive_lose(&reader->archive->lost_otherwise, lost);
	record = strstr(lines->text, "PERF_RECORD_");
	if (record && *lines->text != '#')
		return skip_record(reader, record);
	if (!after_prefix(lines->text, "# ") && perf_header_read(lines->whole, &header) &&
	    reader->has_marked_headers)
		return open_sample(reader, &header);
	if (lines_is_banner(lines) || (reader->in_record && is_indented))
		return 0;
	if (is_warning(lines->text)) {
		if (after_prefix(lines->text, "Processed "))
			archive_note(reader->archive, "%s: perf said: %.100s", lines->name,
				     lines->text);
		return 0;
	}
	if (is_address(first) &&
	    (reader->has_marked_headers ? is_indented || has_suffix(lines->text, ")")
					: is_indented && !is_padded_address(word_at(header.rest))))
		return read_frame(reader, first);
	if (reader->frames.len && (reader->has_marked_headers || lines->text == lines->whole + 2) &&
	    is_indented && read_source(reader, lines->text))
		return 0;
	if (!reader->has_marked_headers && header.comm.length < COMM_SIZE)
		return open_sample(reader, &header);
	if (reader->is_open || reader->has_samples)
		return lines_refuse(lines, EXPECTED);
	lines_skip_title(lines);
	return 0;
}

static bool has_marked_headers(struct lines *lines)
{
	struct header header;
	bool found = false;

	while (!found && lines_next(lines))
		found = *lines->whole != '\t' && !lines_is_banner(lines) &&
			perf_header_read(lines->whole, &header);
	lines_rewind(lines);
	return found;
}

int perf_script_read(struct archive *archive, struct lines *lines)
{
	struct reader reader = { archive, lines, has_marked_headers(lines) };
	int err = 0;

	while (!err && lines_next(lines))
		err = read_line(&reader, lines);
	err = err ?: close_sample(&reader);
	vec_free(&reader.frames);
	return err ?: lines_check_titles(lines, archive, reader.has_samples, EXPECTED);
}
