/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writes the samples and totals of threads by hand, for the rules that read them. */
#pragma once

#include "../analysis/stream.h"

struct stretch {
	uint32_t tid, ms;
	/*
	 * Outermost first: "handle:12" is a line of the user's Python, "compute" a function of the
	 * user's native code, and "@model" a library's function with that role.
	 */
	const char *stack;
	enum tt_time_state state;
	uint32_t flags, turn, holder;
	const char *op;
};

/* What the kernel counts over the whole window. */
extern struct machine {
	uint32_t cpus, idle_ms, tracer_ms;
	uint32_t quota_ms, throttled_periods, throttled_ms; /* a period has 100 ms */
	bool forked;
} machine;

void script_open(void);

/* Each thread has its own clock, and belongs to the process that its hundreds number: 1, 2, ... */
void script_add(const struct stretch *stretch);

#define spend(...) script_add(&(struct stretch){ __VA_ARGS__ })
#define run(tid, ms, stack, ...) spend(tid, ms, stack, .state = TT_STATE_RUNNING, __VA_ARGS__)
#define queue(tid, ms, stack) spend(tid, ms, stack, .state = TT_STATE_RUNNABLE)
#define want_gil(tid, ms, stack) spend(tid, ms, stack, .state = TT_STATE_GIL)
#define doze(tid, ms, stack, ...) spend(tid, ms, stack, .state = TT_STATE_BLOCKED, __VA_ARGS__)
#define park(tid, ms, stack, ...) doze(tid, ms, stack, .flags = TT_SAMPLE_FUTEX, __VA_ARGS__)
#define repeat(times) for (uint32_t lap = 1; lap <= (times); lap++)

/* These end the window. @line is that of the call site. */
const struct tt_report *script_finish(void);
void expect_finding(const char *kind, uint32_t line, const char *words);
void expect_healthy(void);
void expect_unchecked(const char *kind, const char *words);
