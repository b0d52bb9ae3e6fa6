/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Texts for a report. Each lives as long as the incident. */
#pragma once

#include "common/out/incident.h"

const char *format_duration(struct incident *incident, u64 ns);
const char *format_time(struct incident *incident, u64 realtime);
const char *format_size(struct incident *incident, u64 bytes);
/* One word of a shell command. */
const char *format_quoted(struct incident *incident, const char *word);
/* "nginx (812)". For a group, "nginx (812 and 3 more)". */
const char *format_process(struct incident *incident, u64 pid, const char *comm, u64 processes);
/* "10.0.0.1:80" or "[::1]:80". */
const char *format_endpoint(struct incident *incident, const char *address, u64 port);
