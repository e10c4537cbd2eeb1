/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Shuts a capture's window on time. A loop that gets less CPU than its target can spend minutes in
 * one drain of the ring, so the drain itself looks for the end. The backlog counts in full.
 */
#pragma once

#include "session/process/following.h"

struct tt_ending {
	struct tt_process_table *processes;
	/* When the capture ends at the latest, as in struct tt_cutoff. Any thread may set these. */
	_Atomic uint64_t deadline;
	_Atomic int stop_fd;
	uint64_t checked_at;
};

/* From now on, long drains look for the end. */
void tt_ending_open(struct tt_ending *ending, struct tt_process_table *processes);

/* Takes a last look at the targets, shuts the window for good, and drains up to there. Once. */
int tt_ending_shut(struct tt_ending *ending);

/* With the capture's last record drained: there may be another capture. */
void tt_ending_reset(struct tt_ending *ending);
