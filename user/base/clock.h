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

static inline uint64_t tt_timespec_ns(struct timespec time)
{
	return time.tv_sec * TT_SECOND + time.tv_nsec;
}

/* 0 if @clock cannot be read. */
static inline uint64_t tt_clock_ns(clockid_t clock)
{
	struct timespec now;

	return clock_gettime(clock, &now) ? 0 : tt_timespec_ns(now);
}

/* The clock of bpf_ktime_get_ns(), and of every time in a trace. */
static inline uint64_t tt_now(void)
{
	return tt_clock_ns(CLOCK_MONOTONIC);
}
