/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells which of all the processes may have new code, without a look at the others. */
#pragma once

#include "base/map.h"
#include "target/process.h"
#include "target/sideband.h"

struct tt_process_watch {
	struct tt_sideband sideband;
	struct tt_map known; /* by pid */
	uint64_t round;
	bool may_have_missed; /* any process may have mapped code unnoticed; the caller resets it */
};

void tt_process_watch_open(struct tt_process_watch *watch);

/* Keeps the kernel's log from filling, if it is called whenever the sideband is readable. */
void tt_process_watch_drain(struct tt_process_watch *watch);

/* Appends those that are new or have mapped code since the last call, or else @all. */
int tt_process_watch_take(struct tt_process_watch *watch, bool all, tt_pids *pids);

void tt_process_watch_close(struct tt_process_watch *watch);
