/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "capture/ring.h"

#include <criterion/criterion.h>

#define SIZE 256
#define RECORD 16 /* with its header */

static uint64_t data[2 * SIZE / sizeof(uint64_t)], written, seen;
static unsigned long consumer, producer;

/* As the kernel does, with the data mapped twice in a row. */
static void write_while_there_is_room(void)
{
	for (; producer + RECORD - consumer < SIZE; producer += RECORD, written++) {
		uint64_t *record = data + producer % SIZE / sizeof(*data);

		record[0] = record[SIZE / sizeof(*data)] = sizeof(written);
		record[1] = record[SIZE / sizeof(*data) + 1] = written;
	}
}

static void read_to(struct tt_ring *ring, unsigned long end)
{
	const uint64_t *record;
	size_t size;

	while ((record = tt_ring_peek(ring, end, &size))) {
		cr_assert_eq(*record, seen++);
		tt_ring_release(ring, size);
	}
	cr_assert_eq(seen * RECORD, end);
}

Test(ring, spilled_records_keep_their_order_and_their_number_is_bounded)
{
	struct tt_ring ring = {
		.consumer = &consumer, .producer = &producer, .data = (char *)data, .size = SIZE
	};

	for (unsigned long round = 1; round <= 100; round++) {
		write_while_there_is_room();
		tt_ring_spill(&ring);
		read_to(&ring, round * 5 * RECORD);
	}
	cr_assert_gt((written - seen) * RECORD, 2UL * SIZE);
	cr_assert_leq((written - seen) * RECORD, 5UL * SIZE);
	read_to(&ring, producer);
	cr_assert_null(ring.spill.items);
}
