/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Usage: pairs PAIRS DEPTH
 * Answers a line with the nanoseconds of CPU that a malloc and its free take, DEPTH calls down.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static double cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static __attribute__((noinline)) void descend(long depth, long pairs)
{
	void *volatile locals[16] = { 0 };

	if (depth)
		descend(depth - 1, pairs);
	else
		while (pairs--)
			free(locals[0] = malloc(64));
	locals[0] = NULL;
}

int main(int count, char **arguments)
{
	long pairs = count > 2 ? strtol(arguments[1], NULL, 10) : 1;
	long depth = count > 2 ? strtol(arguments[2], NULL, 10) : 0;
	char line[32];

	while (read(STDIN_FILENO, line, sizeof(line)) > 0) {
		double start = cpu_time();

		descend(depth, pairs);
		printf("%.1f\n", (cpu_time() - start) / (double)pairs);
		fflush(stdout);
	}
	return 0;
}
