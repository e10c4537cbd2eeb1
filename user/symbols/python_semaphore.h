/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Tells the locks of Python's multiprocessing from its semaphores. Both are one type with the same
 * frames, yet a thread hangs at the one, and waits for work at the other.
 */
#pragma once

#include "packs/roles.h"
#include "symbols/unwinder.h"

/* TT_ROLE_LOCK or TT_ROLE_POLL for a thread that sleeps at one of them, and else TT_ROLE_NONE. */
enum tt_role tt_python_semaphore_role(pid_t pid, const struct tt_snapshot *snapshot);
