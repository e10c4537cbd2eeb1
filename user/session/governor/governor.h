/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Watches what a capture costs, and moves the probes to the level that a budget allows. */
#pragma once

#include "analysis/analysis.h"
#include "session/governor/budget.h"
#include "session/process/process_table.h"

struct tt_governor {
	struct tt_tracer *tracer;
	struct tt_process_table *processes;
	const struct tt_analysis *analysis;
	struct tt_budget budget;
	uint64_t began_at;
	/* As of the last check. */
	struct tt_load load;
	struct tt_unrecorded unrecorded;
	uint64_t linking_ns;
};

/* Attaches. With a budget, no breakpoint goes in before all files are planned. */
int tt_governor_attach(struct tt_governor *governor, struct tt_error *error);

int tt_governor_open_window(struct tt_governor *governor);

/* During a capture, with the ring drained. */
int tt_governor_check(struct tt_governor *governor, struct tt_error *error);

/* How long the next check can wait. */
uint64_t tt_governor_timeout(const struct tt_governor *governor);

/* The capture goes on, with no probes and with the window closed. */
bool tt_governor_is_paused(const struct tt_governor *governor);

/* Closes the window, unless a pause has. A budget's probes are gone when it returns. */
int tt_governor_finish(struct tt_governor *governor);
