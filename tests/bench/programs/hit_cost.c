/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Usage: hit_cost CALLS
 * Answers "cheap" or "costly" with the nanoseconds of CPU that one call of that function takes.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* The kernel emulates a push, and has to single-step a lone ret. */
__asm__(".globl cheap, costly\n"
	".type cheap, @function\n"
	"cheap: push %rbx; pop %rbx; ret\n"
	".size cheap, . - cheap\n"
	".type costly, @function\n"
	"costly: ret\n"
	".size costly, . - costly\n");

void cheap(long id);
void costly(long id);

static double cpu_time(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int count, char **arguments)
{
	long calls = count > 1 ? strtol(arguments[1], NULL, 10) : 1;
	char line[32];

	while (fgets(line, sizeof(line), stdin)) {
		void (*function)(long) = strcmp(line, "cheap\n") ? costly : cheap;
		double start = cpu_time();

		for (long id = 1; id <= calls; id++)
			function(id);
		printf("%.1f\n", (cpu_time() - start) / (double)calls);
		fflush(stdout);
	}
	return 0;
}
