// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* For each line on stdin, leaves blocks behind at the lines with a comment, and frees all others.
 */
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <thread>
#include <vector>

#define APART __attribute__((noinline))

static constexpr int THREADS = 4, ROUNDS = 1000;
static void *volatile sink;
static volatile size_t huge = SIZE_MAX / 2, zero;
static void *older[2];

/* Without this, a compiler drops a block that is never used. */
template <typename T> static T *used(T *block)
{
	sink = block;
	return block;
}

APART static void each_function()
{
	void *aligned;

	for (int i = 0; i < 100; i++) {
		used(malloc(1000)); /* malloc */
		free(used(malloc(1000)));
		used(calloc(10, 30));			  /* calloc */
		used(aligned_alloc(256, 512));		  /* aligned_alloc */
		if (!posix_memalign(&aligned, 4096, 700)) /* posix_memalign */
			used(aligned);
		used(strdup("eleven long")); /* strdup */
		used(new char[72]);	     /* new */
		delete[] used(new char[72]);
	}
	used(malloc(3 << 20)); /* large */
	used(malloc(huge));
	used(calloc(huge, 4));
	/* It leaves the address of an earlier block in place. */
	if (!posix_memalign(&aligned, 4096, huge))
		used(aligned);
}

APART static void fill_vector(std::vector<int> &numbers)
{
	for (int i = 0; i < 10000; i++)
		numbers.push_back(i); /* first vector */
}

APART static void fill_other_vector(std::vector<int> &numbers)
{
	for (int i = 0; i < 3000; i++)
		numbers.push_back(i); /* second vector */
}

APART static void fill_map(std::map<long, long> &squares)
{
	for (long i = 0; i < 500; i++)
		squares[i] = i * i; /* map */
}

APART static void resize()
{
	void *block = used(realloc(used<void>(nullptr), 40)); /* failed realloc */

	used(realloc(block, huge));
	block = used(malloc(5000));
	used(realloc(block, 4990)); /* realloc in place */
	free(used(realloc(used(malloc(64)), zero)));
	used(realloc(older[0], 9000)); /* realloc of an older block */
	free(older[1]);
}

/* Each thread frees what another has allocated, and their addresses go round. */
APART static void share(std::atomic<void *> &slot)
{
	void *buffer = nullptr;

	for (int i = 0; i < ROUNDS; i++) {
		free(slot.exchange(malloc(200 + i % 7 * 400))); /* handed over */
		buffer = realloc(buffer, 100 + i % 5 * 30000);	/* realloc on threads */
		if (i % 10 == 0)
			used(malloc(200)); /* malloc on threads */
	}
	used(buffer);
}

int main()
{
	static std::vector<int> first, second;
	static std::map<long, long> squares;
	std::atomic<void *> slot{};
	char line[64];

	for (void *&block : older)
		block = used(malloc(3000));
	setlinebuf(stdout);
	puts("ready");
	while (fgets(line, sizeof(line), stdin)) {
		std::thread threads[THREADS];

		each_function();
		fill_vector(first);
		fill_other_vector(second);
		fill_map(squares);
		resize();
		for (std::thread &thread : threads)
			thread = std::thread(share, std::ref(slot));
		for (std::thread &thread : threads)
			thread.join();
		free(slot.exchange(nullptr));
		puts("done");
	}
}
