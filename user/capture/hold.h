/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes the thread of a launched command that has loaded code wait until that code is probed. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "bpf/records.h"

/* A hold goes by its ticket, which is the time of the notice that it waits for. */
struct tt_hold;

/* Forks the watchdog. @command is a child of this process; @state and @wakeups are the kernel's. */
int tt_hold_open(volatile struct tt_hold_state *state, int wakeups, size_t wakeups_size,
		 pid_t command, struct tt_hold **out, struct tt_error *error);

/* These two take NULL for a session that has no command. */
void tt_hold_enable(struct tt_hold *hold, bool enabled);
bool tt_hold_is_on(const struct tt_hold *hold, uint64_t ticket);

/* Lets the thread go on. Returns false if the watchdog is dead, and may have done so earlier. */
bool tt_hold_release(struct tt_hold *hold, uint64_t ticket);

void tt_hold_close(struct tt_hold **pointer);
