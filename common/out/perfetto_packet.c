// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
/*
 * Packets and their interned data. A string, frame or stack is written once, in the first packet
 * after it is met, and is an id from then on. When the tables have grown they are emptied, and
 * the next packet tells the reader to empty its own.
 */
#include "common/out/perfetto_state.h"

#include "common/out/sink.h"

#define INTERNED_BYTES_MAX (4 << 20)
#define BYTES_PER_ENTRY 64 /* what a dict adds */
#define KERNEL_SYMBOLS_MAX 4096

#define TRACE_PACKET 1
#define SEQUENCE_ID 1
#define STATE_CLEARED 1
#define NEEDS_STATE 2

enum {
	ENTRY_ID = 1,
	ENTRY_TEXT = 2
};

struct perfetto *perfetto_of(struct output *output)
{
	return output->state;
}

void perfetto_packet(struct perfetto *trace, u64 time, u32 field, struct buf *message)
{
	struct buf *packet = &trace->packet;

	if (time)
		proto_number(packet, PACKET_TIMESTAMP, time);
	proto_number(packet, PACKET_SEQUENCE, SEQUENCE_ID);
	proto_number(packet, PACKET_FLAGS, NEEDS_STATE | (trace->has_state ? 0 : STATE_CLEARED));
	trace->has_state = true;
	if (trace->unwritten.len)
		proto_message(packet, PACKET_INTERNED_DATA, &trace->unwritten);
	proto_message(packet, field, message);
	proto_message(sink_buf(trace->output), TRACE_PACKET, packet);
	stream_relieve(&trace->output->stream);
}

/* All tables share one dict, and so one series of ids. */
static u64 look_up(struct perfetto *trace, enum intern_table table, const void *data, size_t size,
		   bool *is_new)
{
	size_t count = dict_len(&trace->interned);
	u64 id;

	trace->key.len = 0;
	buf_putc(&trace->key, (char)table);
	buf_add(&trace->key, data, size);
	id = dict_index(dict_put(&trace->interned, trace->key.data, trace->key.len, 0)) + 1;
	*is_new = id > count;
	if (*is_new)
		trace->interned_bytes += size + BYTES_PER_ENTRY;
	return id;
}

static void add_text(struct perfetto *trace, enum intern_table table, u64 id, const char *text)
{
	proto_number(&trace->entry, ENTRY_ID, id);
	proto_string(&trace->entry, ENTRY_TEXT, text);
	proto_message(&trace->unwritten, table, &trace->entry);
}

u64 perfetto_intern_text(struct perfetto *trace, enum intern_table table, const char *text)
{
	bool is_new;
	u64 id = look_up(trace, table, text, strlen(text), &is_new);

	if (is_new)
		add_text(trace, table, id, text);
	return id;
}

u64 perfetto_intern(struct perfetto *trace, enum intern_table table, struct buf *fields)
{
	bool is_new;
	u64 id = look_up(trace, table, fields->data, fields->len, &is_new);

	if (is_new) {
		proto_number(fields, ENTRY_ID, id);
		proto_message(&trace->unwritten, table, fields);
	}
	fields->len = 0;
	return id;
}

u64 perfetto_kernel_symbol(struct perfetto *trace, const char *text)
{
	size_t count = dict_len(&trace->kernel_symbols);
	u64 id = dict_index(dict_put(&trace->kernel_symbols, text, strlen(text), 0)) + 1;

	if (id > count)
		add_text(trace, INTERN_KERNEL_SYMBOL, id, text);
	return id;
}

/* Kernel symbols are written again, as a bundle that is still being filled may hold their ids. */
static void start_afresh(struct perfetto *trace)
{
	const void *symbol;

	dict_free(&trace->interned);
	trace->interned_bytes = trace->unwritten.len = 0;
	trace->has_state = false;
	dict_for_each(symbol, &trace->kernel_symbols)
		add_text(trace, INTERN_KERNEL_SYMBOL, dict_index(symbol) + 1, dict_key(symbol));
}

void perfetto_trim_interned(struct perfetto *trace)
{
	if (trace->interned_bytes > INTERNED_BYTES_MAX)
		start_afresh(trace);
}

void perfetto_trim_kernel_symbols(struct perfetto *trace)
{
	if (dict_len(&trace->kernel_symbols) <= KERNEL_SYMBOLS_MAX)
		return;
	dict_free(&trace->kernel_symbols);
	start_afresh(trace);
}
