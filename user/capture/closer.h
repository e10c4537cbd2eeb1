/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Closes links on threads of its own, side by side and off the event loop. Each closing waits for
 * the kernel's grace periods, which takes from tens of milliseconds to a second.
 */
#pragma once

#include "base/common.h"

struct tt_closer;

int tt_closer_new(struct tt_closer **closer);

/* Takes over @fd, and closes it soon. */
void tt_closer_put(struct tt_closer *closer, int fd);

/* Returns when all that was put is closed. */
void tt_closer_wait(struct tt_closer *closer);

bool tt_closer_is_idle(struct tt_closer *closer);

void tt_closer_free(struct tt_closer **closer);
