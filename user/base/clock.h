/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Time, as nanoseconds of the monotonic clock. */
#pragma once

#include <stdint.h>
#include <time.h>

#define TT_MICROSECOND UINT64_C(1000)
#define TT_MILLISECOND (1000 * TT_MICROSECOND)
#define TT_SECOND (1000 * TT_MILLISECOND)

/* Of two times, where 0 stands for none. */
static inline uint64_t tt_earliest(uint64_t one, uint64_t other)
{
	return !one || (other && other < one) ? other : one;
}

/* The clock of bpf_ktime_get_ns(), and of every time in a trace. */
static inline uint64_t tt_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * TT_SECOND + now.tv_nsec;
}
