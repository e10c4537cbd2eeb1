/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <pthread.h>

#include "target/thread.h"

Test(thread, one_pass_over_the_threads_serves_all_mutexes)
{
	pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, unheld = PTHREAD_MUTEX_INITIALIZER;
	tt_cleanup(tt_map_clear) struct tt_map threads = { 0 };

	pthread_mutex_lock(&held);
	cr_expect_eq(tt_thread_holding(getpid(), (uintptr_t)&unheld, &threads), 0);
	cr_assert_eq(tt_thread_holding(getpid(), (uintptr_t)&held, &threads), gettid());
	*(pid_t *)tt_map_find(&threads, gettid()) = 7;
	cr_expect_eq(tt_thread_holding(getpid(), (uintptr_t)&held, &threads), 7);
	pthread_mutex_unlock(&held);
}
