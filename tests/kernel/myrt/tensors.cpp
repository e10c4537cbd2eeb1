// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// A runtime with tensors of its own. Each line on stdin names a piece of work, and is answered.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

struct Tensor {
	int32_t type, rank;
	int64_t elements;
	int64_t sizes[4];
};

struct Pair {
	const Tensor *first, *second;
};

static volatile int64_t sink;

KEPT int64_t count_elements(const Tensor *tensor)
{
	return tensor->elements;
}

KEPT void op_mul(const Tensor *a, const Tensor *b)
{
	sink = (intptr_t)a + (intptr_t)b;
}

KEPT void op_join(const Tensor *const *tensors, int count)
{
	sink = (intptr_t)tensors + count;
}

// The pair does not fit the last register, which the tensor after it then takes.
KEPT void op_wide(long a, double b, long c, long d, long e, const Tensor &f, Pair g,
		  const Tensor &h)
{
	sink = a + (long)b + c + d + e + f.rank + g.first->rank + h.rank;
}

static const Tensor matrix = { 0, 2, 6, { 2, 3 } }, row = { 1, 1, 5, { 5 } },
		    scalar = { 0, 0, 1, {} };

static void sound()
{
	const Tensor *list[] = { &row, nullptr, &scalar };

	op_mul(&matrix, &row);
	op_mul(&matrix, &row);
	op_mul(&scalar, nullptr);
	op_join(list, 3);
	op_join(list, 0);
	op_wide(1, 2, 3, 4, 5, matrix, { &row, &scalar }, matrix);
}

// Returns whether the page of a tensor that the program never touched is still not resident.
static bool unsound()
{
	const Tensor miscounted = { 0, 2, 7, { 2, 3 } }, untyped = { 9, 0, 1, {} },
		     deep = { 0, 99, 1, {} };
	void *page = mmap(nullptr, getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	const Tensor *const inputs[] = { &miscounted, &untyped, &deep, (Tensor *)8,
					 (Tensor *)page };
	unsigned char resident = 1;

	for (const Tensor *tensor : inputs)
		op_mul(tensor, &row);
	mincore(page, 1, &resident);
	return !(resident & 1);
}

// Each shape is new. One that comes only in the second half takes most of the time.
KEPT void op_slow(const Tensor *tensor)
{
	for (int i = 0; i < 2000; i++)
		sink = tensor->rank;
}

static void many(int64_t count)
{
	for (int64_t i = 1; i <= count; i++) {
		const Tensor tensor = { 0, 1, i, { i } };

		op_mul(&tensor, &row);
		if (i > count / 2 && i % 100 == 0)
			op_slow(&matrix);
	}
}

int main()
{
	char line[64];
	long count;

	while (fgets(line, sizeof(line), stdin)) {
		bool fine = true;

		if (sscanf(line, "many %ld", &count) == 1)
			many(count);
		else if (!strcmp(line, "unsound\n"))
			fine = unsound();
		else
			sound();
		puts(fine ? "done" : "faulted");
		fflush(stdout);
	}
}
