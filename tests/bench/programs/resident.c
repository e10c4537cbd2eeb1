/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Usage: resident SHAPE GIB. Takes a shape of address space, and maps memory in a loop between the
 * lines "go" and "stop". The answer to the latter is the longest that a turn waited for a lock.
 */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#define PAGE 4096
#define GIB (UINT64_C(1) << 30)
#define WRITABLE (PROT_READ | PROT_WRITE)
#define ANONYMOUS (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

static atomic_bool running;
static uint64_t longest;

static void *map(size_t size, int protection, int flags, int fd)
{
	void *memory = mmap(NULL, size, protection, flags, fd, 0);

	if (memory == MAP_FAILED)
		abort();
	return memory;
}

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static long preemptions(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw;
}

/* As a heap does, the turn changes a large mapping too, which has its own lock on new kernels. */
static void *keep_mapping(void *large)
{
	for (longest = 0; running; usleep(50)) {
		long before = preemptions();
		uint64_t start = now(), took;

		munmap(map(PAGE, WRITABLE, ANONYMOUS, -1), PAGE);
		madvise(large, PAGE, MADV_RANDOM);
		madvise(large, PAGE, MADV_NORMAL);
		took = now() - start;
		if (took > longest && preemptions() == before)
			longest = took;
	}
	return NULL;
}

/* Page tables for @size, with little behind them. Returns one of its large mappings. */
static void *take_shape(const char *shape, uint64_t size)
{
	uint64_t part = size / 100 / PAGE * PAGE;
	int fd = memfd_create("weights", 0);
	void *large = NULL;

	if (!strcmp(shape, "files") && !ftruncate(fd, part))
		for (int i = 0; i < 100; i++)
			large = map(part, PROT_READ, MAP_SHARED | MAP_POPULATE, fd);
	if (!strcmp(shape, "single")) {
		large = map(size, PROT_READ, ANONYMOUS, -1);
		madvise(large, size, MADV_NOHUGEPAGE);
		madvise(large, size, MADV_POPULATE_READ);
	}
	if (!strcmp(shape, "reserved"))
		large = map(size, WRITABLE, ANONYMOUS, -1);
	for (int i = 0; !strcmp(shape, "many") && i < 60000; i++)
		large = map(PAGE, i % 2 ? PROT_READ : WRITABLE, ANONYMOUS | MAP_POPULATE, -1);
	return large;
}

int main(int count, char **words)
{
	void *large = count == 3 ? take_shape(words[1], strtoull(words[2], NULL, 10) * GIB) : NULL;
	pthread_t thread;
	char line[16];

	if (!large)
		return 2;
	setlinebuf(stdout);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		running = true;
		pthread_create(&thread, NULL, keep_mapping, large);
		puts("going");
		if (!fgets(line, sizeof(line), stdin))
			break;
		running = false;
		pthread_join(thread, NULL);
		printf("%lu\n", longest);
	}
	return 0;
}
