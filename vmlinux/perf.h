/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

struct hw_perf_event {
	struct hrtimer hrtimer;
	__u64 interrupts;
};

struct perf_event {
	struct hw_perf_event hw;
	__u64 id;
};

struct bpf_perf_event_data_kern {
	struct perf_event *event;
};
