// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "tools/triage/format.h"

#include "common/base/escape.h"

static const char *keep(struct incident *incident, struct buf *text)
{
	const char *kept = incident_text(incident, "%s", buf_str(text));

	buf_free(text);
	return kept;
}

const char *format_duration(struct incident *incident, u64 ns)
{
	struct buf text = {};

	cell_write_amount(&text, ns, UNIT_NS);
	return keep(incident, &text);
}

const char *format_time(struct incident *incident, u64 realtime)
{
	struct buf text = {};

	cell_write_time(&text, realtime);
	return keep(incident, &text);
}

const char *format_size(struct incident *incident, u64 bytes)
{
	struct buf text = {};

	cell_write_amount(&text, bytes, UNIT_BYTES);
	return keep(incident, &text);
}

const char *format_quoted(struct incident *incident, const char *word)
{
	struct buf text = {};

	escape_shell(&text, word, strlen(word), false);
	return keep(incident, &text);
}

const char *format_process(struct incident *incident, u64 pid, const char *comm, u64 processes)
{
	comm = comm ?: "[unknown]";
	if (!pid)
		return comm;
	if (processes > 1)
		return incident_text(incident, "%s (%llu and %llu more)", comm, pid, processes - 1);
	return incident_text(incident, "%s (%llu)", comm, pid);
}

const char *format_endpoint(struct incident *incident, const char *address, u64 port)
{
	if (address && strchr(address, ':'))
		return incident_text(incident, "[%s]:%llu", address, port);
	return incident_text(incident, "%s:%llu", address ?: "[unknown]", port);
}
