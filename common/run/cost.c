// SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
#include "common/run/cost.h"

#include <sys/resource.h>

#include "common/base/clock.h"
#include "common/run/run.h"

const struct opt cost_opts[] = { {} };

struct run_cost job_run_cost(const struct job *job)
{
	struct run_cost cost = { clock_ns(CLOCK_PROCESS_CPUTIME_ID) };
	struct rusage usage = {};
	struct dict counted = {};

	getrusage(RUSAGE_SELF, &usage);
	cost.resident_bytes = (u64)usage.ru_maxrss << 10;
	vec_for_each(each, &job->run->jobs)
		if (job_is_tracing(*each))
			cost.map_bytes += probe_map_memory(&(*each)->probe, &counted);
	dict_free(&counted);
	return cost;
}
