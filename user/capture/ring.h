/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Reads a BPF ring buffer. libbpf's reader before 1.5 cannot be told when to stop, so a target that
 * writes as fast as we read would keep the event loop from its deadline and signals.
 */
#pragma once

#include "base/vector.h"

struct tt_ring {
	unsigned long *consumer;
	const unsigned long *producer;
	const char *data;
	size_t size;
	/* Older records, which have been moved out of the kernel's way. */
	struct {
		char *items;
		size_t count;
	} spill;
	size_t spill_taken;
	unsigned long looked_ahead; /* up to here */
};

int tt_ring_map(struct tt_ring *ring, int map, size_t size);

/* Where the next record will be written. */
unsigned long tt_ring_end(const struct tt_ring *ring);

/* The oldest record, if it lies before @end and is complete; else NULL. */
const void *tt_ring_peek(struct tt_ring *ring, unsigned long end, size_t *size);

/* Gives the record that was peeked at back to the kernel. */
void tt_ring_release(struct tt_ring *ring, size_t size);

bool tt_ring_has_reached(const struct tt_ring *ring, unsigned long end);

/* The newest record that @is_wanted, of those written since the last call; else NULL. */
const void *tt_ring_look_ahead(struct tt_ring *ring, bool (*is_wanted)(const void *record));

/* For a reader that is slow for a while: empties a filling ring into memory, up to a limit. */
void tt_ring_spill(struct tt_ring *ring);

void tt_ring_unmap(struct tt_ring *ring);
