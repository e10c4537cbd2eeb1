/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Maps the file that it is given, and then keeps or churns as many blocks as each line asks for. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define BLOCK (64 << 10)

static void *volatile last;

static void keep(void)
{
	last = memset(malloc(BLOCK), 1, BLOCK);
}

static void churn(void)
{
	last = malloc(BLOCK);
	free(last);
}

static void map(void)
{
	last = mmap(NULL, BLOCK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memset(last, 1, BLOCK);
}

int main(int argc, char **argv)
{
	int file = argc > 1 ? open(argv[1], O_RDONLY) : -1;
	char verb[16], number[16];

	if (mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE | MAP_POPULATE, file, 0) ==
	    MAP_FAILED)
		return 1;
	setbuf(stdout, NULL);
	while (scanf("%15s %15s", verb, number) == 2) {
		for (long count = strtol(number, NULL, 10); count > 0; count--)
			(*verb == 'k' ? keep : *verb == 'm' ? map : churn)();
		puts("done");
	}
	return 0;
}
