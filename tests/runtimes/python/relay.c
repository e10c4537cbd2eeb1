/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Native code for Python to call, which calls back, spins or takes a mutex. */
#include <pthread.h>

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
