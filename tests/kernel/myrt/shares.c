/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One thread computes, three parts in heavy() and one in light(). The other waits for its input. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static volatile unsigned long sum;

static void compute(unsigned long rounds)
{
	while (rounds--)
		sum += rounds;
}

static void heavy(void)
{
	compute(300000);
}

static void light(void)
{
	compute(100000);
}

static void *work(void *nothing)
{
	for (;;) {
		heavy();
		light();
	}
	return nothing;
}

static void await_input(void)
{
	while (getchar() != EOF)
		;
}

int main(int count, char **arguments)
{
	pthread_t worker;

	if (count != 2 || pthread_create(&worker, NULL, work, NULL) ||
	    pthread_setname_np(worker, arguments[1]))
		return 1;
	puts("ready");
	fflush(stdout);
	await_input();
	return 0;
}
