/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* The parts of an incident's page. */
#pragma once

#include "common/out/incident.h"
#include "common/out/page.h"

/* The first finding or the lack of one, as the verdict; and the findings that do not follow from
 * it. */
void incident_write_verdict(struct buf *out, const struct incident *incident);
void incident_write_findings(struct buf *out, const struct incident *incident);
void incident_write_tables(struct buf *out, const struct incident *incident, enum section section);
void incident_write_checks(struct buf *out, const struct incident *incident);
/* Writes nothing if every figure is empty. */
void incident_write_charts(struct buf *out, const struct incident *incident);

/* The time of day in UTC, with up to 3 decimals, so long after the incident began. */
void incident_write_clock(struct buf *out, const struct incident *incident, u64 ns, int decimals);
