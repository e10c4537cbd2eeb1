/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Closes links on threads of its own, side by side and off the event loop. Each closing waits for
 * the kernel's grace periods, which takes from tens of milliseconds to a second.
 */
#pragma once

#include <pthread.h>

#include "base/vector.h"

struct tt_closer {
	pthread_mutex_t lock;
	pthread_cond_t work, idle;
	TT_VECTOR(int) queue;
	size_t unclosed;   /* queued, or being closed */
	uint64_t moved_at; /* when the last was closed, or the first was put */
	pthread_t threads[64];
	size_t thread_count;
	bool ending;
};

#define TT_CLOSER_INITIALIZER                                                        \
	{                                                                            \
		.lock = PTHREAD_MUTEX_INITIALIZER, .work = PTHREAD_COND_INITIALIZER, \
		.idle = PTHREAD_COND_INITIALIZER                                     \
	}

/* Takes over @fd, and closes it soon. */
void tt_closer_put(struct tt_closer *closer, int fd);

/* Returns when all that was put is closed, or nothing has been for @timeout. */
void tt_closer_wait(struct tt_closer *closer, uint64_t timeout);

bool tt_closer_is_idle(struct tt_closer *closer);

/* Waits for all, and ends the threads. */
void tt_closer_finish(struct tt_closer *closer);
