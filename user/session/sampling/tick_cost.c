/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The thread puts a timer on itself, and takes short steps through memory. The steps that an
 * interrupt fell in stand out. The memory is too large for the caches, as a model is.
 */
#include "session/sampling/tick_cost.h"

#include <linux/perf_event.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "capture/features.h"

#define TICKS 16
#define PERIOD (500 * TT_MICROSECOND)

/* In a longer step, the thread has lost its CPU. */
#define LONGEST_STEP (PERIOD / 2)

#define SWEPT_BYTES ((size_t)4 << 20)
#define CACHE_LINE 64
#define LINES_PER_STEP 16
#define STRIDE (4096 + CACHE_LINE) /* which no prefetcher follows */

static int start_timer(void)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_SOFTWARE,
					      .size = sizeof(attributes),
					      .config = PERF_COUNT_SW_CPU_CLOCK,
					      .sample_period = PERIOD };

	if (!tt_feature_is_allowed("perf_events"))
		return -1;
	return (int)syscall(SYS_perf_event_open, &attributes, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

/* Longest first. */
static void keep_longest(uint64_t longest[TICKS], uint64_t step)
{
	size_t place = TICKS - 1;

	if (step <= longest[place])
		return;
	for (; place && longest[place - 1] < step; place--)
		longest[place] = longest[place - 1];
	longest[place] = step;
}

static struct tt_tick_cost time_steps(volatile char *memory)
{
	uint64_t longest[TICKS] = { 0 }, total = 0, steps = 0, before = tt_now(), mean;

	for (size_t offset = 0; total < TICKS * PERIOD; steps++) {
		uint64_t step;

		for (int line = 0; line < LINES_PER_STEP; line++) {
			memory[offset]++;
			offset = (offset + STRIDE) % SWEPT_BYTES;
		}
		step = tt_now() - before;
		before += step;
		total += TT_MIN(step, LONGEST_STEP);
		keep_longest(longest, step < LONGEST_STEP ? step : 0);
	}
	mean = total / steps;
	/* A copy takes room in the caches twice: where it reads, and where it writes. */
	return (struct tt_tick_cost){ TT_MAX(longest[TICKS / 2], mean) - mean,
				      2.0 * (double)mean / (LINES_PER_STEP * CACHE_LINE) };
}

void *tt_tick_cost_measure(void *cost)
{
	void *memory = mmap(NULL, SWEPT_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	tt_autoclose int timer = start_timer();

	if (memory == MAP_FAILED)
		return NULL;
	if (timer >= 0)
		*(struct tt_tick_cost *)cost = time_steps(memory);
	munmap(memory, SWEPT_BYTES);
	return NULL;
}
