/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells the threads of a silent process that are stuck at locks from those that wait their turn. */
#pragma once

#include "findings/findings.h"

/* Raises the activity of the threads that wait for a lock, and not just for their turn. */
void tt_deadlock_mark_contenders(struct tt_report *report);

tt_rule tt_find_deadlocks;
