/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Keeps one object's maps within a budget, however many CPUs there are. */
#pragma once

#include "common/trace/probe.h"

/* For an object that is settled and not yet loaded. */
void probe_fit_budget(struct probe *probe);
