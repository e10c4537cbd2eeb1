/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Starts a thread that blocks all signals, since those are for the program around us. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <unistd.h>

#include "base/clock.h"

/* Returns 0 or a negative errno. Inline, since the collector links nothing of tensortap. */
static inline int tt_thread_start(pthread_t *thread, void *(*run)(void *), void *context)
{
	sigset_t all, before;
	int failure;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	failure = pthread_create(thread, NULL, run, context);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -failure;
}

/*
 * The result of a thread that ends while probes are in. One that is exiting never takes a SIGKILL
 * off its queue. If it is then the last to hold the table of descriptors, it closes the links with
 * that signal pending, and the kernel fails to take their breakpoints out. So it lets go first.
 */
static inline void *tt_thread_end(void)
{
	close_range(0, ~0U, CLOSE_RANGE_UNSHARE);
	return NULL;
}

/* False if the thread is still there after @timeout. */
static inline bool tt_thread_join_within(pthread_t thread, uint64_t timeout)
{
	uint64_t end = tt_clock_ns(CLOCK_REALTIME) + timeout;
	struct timespec deadline = { (time_t)(end / TT_SECOND), (long)(end % TT_SECOND) };

	return !pthread_timedjoin_np(thread, NULL, &deadline);
}
