/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Watches what a capture costs, and holds the samples and the probes to a budget. */
#pragma once

#include "analysis/analysis.h"
#include "session/governor/budget.h"
#include "session/governor/sample_rate.h"
#include "session/process/process_table.h"

struct tt_governor {
	struct tt_tracer *tracer;
	struct tt_process_table *processes;
	const struct tt_analysis *analysis;
	struct tt_budget budget;
	struct tt_sample_rate rate; /* all zeros without a budget, or without samples */
	uint64_t began_at, checked_at;
	uint64_t sampling_ns; /* that has been charged so far */
	bool ends_in_slice;   /* and not in a pause */
	/* As of the last check. */
	struct tt_load load;
	struct tt_unrecorded unrecorded;
	uint64_t linking_ns;
};

/* Before sampling first begins: lowers its rate to one that the budget allows. */
int tt_governor_limit_sampling(struct tt_governor *governor);

/* Attaches. With a budget, no breakpoint goes in yet. */
int tt_governor_attach(struct tt_governor *governor, struct tt_error *error);

/* With nothing slow left to do before the window opens: puts those in, and tells of their cost. */
int tt_governor_start(struct tt_governor *governor, struct tt_error *error);

int tt_governor_open_window(struct tt_governor *governor);

/* During a capture, with the ring drained. */
int tt_governor_check(struct tt_governor *governor, struct tt_error *error);

/* How long the next check can wait. */
uint64_t tt_governor_timeout(const struct tt_governor *governor);

/* The capture goes on, with no probes and with the window closed. */
bool tt_governor_is_paused(const struct tt_governor *governor);

/* Ends a budget's time, and has its probes come out, ahead of the wait for the last samples. */
int tt_governor_leave(struct tt_governor *governor);

/* Closes the window, unless a pause has. A budget's probes are gone when it returns. */
int tt_governor_finish(struct tt_governor *governor);
