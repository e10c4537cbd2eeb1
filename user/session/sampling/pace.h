/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Holds the cost of sampling however many threads there are. Stacks are taken at the rate that was
 * asked for until a few threads' worth is reached, and then each stands for more time.
 */
#pragma once

#include "base/common.h"
#include "bpf/sample_records.h"

/* All zeros is the start. */
struct tt_pace {
	uint64_t tick_ns, absence_ns; /* that a stack stands for */
	uint64_t poll_ns;	      /* from one poll to the next */
	uint64_t sighting_ns;	      /* the same for those that look at one thread for its stack */
	uint64_t updated_at;
	struct tt_sampler_counts counts; /* at that time */
};

/* What the last poll of all processes took. */
struct tt_poll_load {
	uint64_t cpu_ns;
	uint64_t readings;
	uint64_t stacks;     /* read from outside, of absences whose beginning was seen */
	bool without_events; /* polls are all that some threads have */
};

/* Before anything is known of them, @threads may all be busy. */
void tt_pace_start(struct tt_pace *pace, uint64_t period_ns, size_t threads);

void tt_pace_update(struct tt_pace *pace, uint64_t now, uint64_t period_ns,
		    struct tt_sampler_counts counts, struct tt_poll_load load);
