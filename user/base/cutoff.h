/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The moment from which a caller waits for the event loop, so that other work is put off. */
#pragma once

#include "base/clock.h"
#include "base/files.h"

/* It comes at @deadline (0 for none), or once @wake_fd is readable. */
struct tt_cutoff {
	uint64_t deadline;
	int wake_fd;
};

#define TT_NO_CUTOFF ((struct tt_cutoff){ .wake_fd = -1 })

static inline bool tt_cutoff_is_reached(struct tt_cutoff cutoff)
{
	return (cutoff.deadline && tt_now() >= cutoff.deadline) || tt_is_readable(cutoff.wake_fd);
}
