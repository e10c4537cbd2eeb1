/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Native code for Python to call, which calls back, spins, naps or takes a mutex. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* These add to the result, so that the calls are no jumps. */
int relay_outer(int (*callback)(void))
{
	return callback() + 1;
}

int relay_inner(int (*callback)(void))
{
	return callback() + 2;
}

int take_mutex(void)
{
	return pthread_mutex_lock(&mutex) + 1;
}

void spin_natively(void)
{
	for (;;)
		;
}

static long long read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static long long waited_for_cpu(void)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	char line[80], *second;

	if (!file || !fgets(line, sizeof(line), file))
		abort();
	fclose(file);
	strtoll(line, &second, 10);
	return strtoll(second, NULL, 10);
}

/* A clock that advances while the thread neither runs nor waits for a CPU. */
long long slept(void)
{
	for (;;) {
		long long waited = waited_for_cpu();
		long long off = read_clock(CLOCK_MONOTONIC) - read_clock(CLOCK_THREAD_CPUTIME_ID);

		if (waited == waited_for_cpu())
			return off - waited;
	}
}

/* Returns how long it has slept. */
long long nap(int microseconds)
{
	long long before = slept();

	usleep(microseconds);
	return slept() - before;
}
