/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * For the tools that sample. A tool has chosen the program, event and rate once it is
 * configured.
 */
#pragma once

#include "common/loader/sampler.h"
#include "common/run/tool.h"

DECLARE_PART(sampler, struct sampler);
