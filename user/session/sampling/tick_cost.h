/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Measures what a sample costs beyond the time of its BPF program: the timer's interrupt, which a
 * hypervisor makes several times dearer, and the lines that its copy pushes out of the caches.
 */
#pragma once

#include "base/common.h"

struct tt_tick_cost {
	uint64_t interrupt_ns;
	double refill_ns; /* for each byte that is copied */
};

/* A thread's function, which fills in a struct tt_tick_cost. It is busy for about 10 ms. */
void *tt_tick_cost_measure(void *cost);
