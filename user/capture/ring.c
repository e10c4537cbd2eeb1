/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "capture/ring.h"

#include <linux/bpf.h>
#include <sys/mman.h>

#define SPILLED_RINGS 4
#define MAX_SPILLED_BYTES (256UL << 20)

int tt_ring_map(struct tt_ring *ring, int map, size_t size)
{
	size_t page = getpagesize();
	void *area = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, map, 0);

	if (area == MAP_FAILED)
		return -errno;
	ring->consumer = area;
	ring->size = size;

	/* The kernel maps the data twice in a row, so a record that wraps reads as one piece. */
	area = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, map, (off_t)page);
	if (area == MAP_FAILED)
		return -errno;
	ring->producer = area;
	ring->data = (const char *)area + page;
	/* Each sandbox is a fork, which would copy the page tables. */
	madvise(area, page + 2 * size, MADV_DONTFORK);
	return 0;
}

unsigned long tt_ring_end(const struct tt_ring *ring)
{
	return __atomic_load_n(ring->producer, __ATOMIC_ACQUIRE);
}

bool tt_ring_has_reached(const struct tt_ring *ring, unsigned long end)
{
	return *ring->consumer - (ring->spill.count - ring->spill_taken) >= end;
}

static size_t room_of(size_t size)
{
	return (BPF_RINGBUF_HDR_SZ + size + 7) & ~(size_t)7;
}

static const char *oldest_in_kernel(const struct tt_ring *ring)
{
	return ring->data + (*ring->consumer & (ring->size - 1));
}

static size_t spill_room(const struct tt_ring *ring)
{
	return TT_MIN(SPILLED_RINGS * ring->size, MAX_SPILLED_BYTES);
}

/* Twice the room, since what waits is moved down only once as much has been taken. */
static bool map_spill(struct tt_ring *ring)
{
	void *area = mmap(NULL, 2 * spill_room(ring), PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (area == MAP_FAILED)
		return false;
	madvise(area, 2 * spill_room(ring), MADV_DONTFORK);
	madvise(area, 2 * spill_room(ring), MADV_HUGEPAGE);
	ring->spill.items = area;
	return true;
}

static void drop_spill(struct tt_ring *ring)
{
	if (ring->spill.items)
		munmap(TT_TAKE(ring->spill.items), 2 * spill_room(ring));
	ring->spill.count = ring->spill_taken = 0;
}

void tt_ring_spill(struct tt_ring *ring)
{
	size_t filled = tt_ring_end(ring) - *ring->consumer, size = 0;
	size_t waiting = ring->spill.count - ring->spill_taken;
	const char *start = oldest_in_kernel(ring);

	if (filled < ring->size / 4 || waiting + filled > spill_room(ring))
		return;
	if (ring->spill_taken > waiting) {
		memmove(ring->spill.items, ring->spill.items + ring->spill_taken, waiting);
		ring->spill.count = waiting;
		ring->spill_taken = 0;
	}
	while (size < filled) {
		uint32_t length =
			__atomic_load_n((const uint32_t *)(start + size), __ATOMIC_ACQUIRE);

		if (length & BPF_RINGBUF_BUSY_BIT)
			break;
		size += room_of(length & ~BPF_RINGBUF_DISCARD_BIT);
	}
	if (!size || (!ring->spill.items && !map_spill(ring)))
		return;
	memcpy(ring->spill.items + ring->spill.count, start, size);
	ring->spill.count += size;
	__atomic_store_n(ring->consumer, *ring->consumer + size, __ATOMIC_RELEASE);
}

const void *tt_ring_look_ahead(struct tt_ring *ring, bool (*is_wanted)(const void *record))
{
	unsigned long end = tt_ring_end(ring), at = TT_MAX(ring->looked_ahead, *ring->consumer);
	const void *newest = NULL;

	while (at < end) {
		const char *header = ring->data + (at & (ring->size - 1));
		uint32_t length = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);

		if (length & BPF_RINGBUF_BUSY_BIT)
			break;
		if (!(length & BPF_RINGBUF_DISCARD_BIT) && is_wanted(header + BPF_RINGBUF_HDR_SZ))
			newest = header + BPF_RINGBUF_HDR_SZ;
		at += room_of(length & ~BPF_RINGBUF_DISCARD_BIT);
	}
	ring->looked_ahead = at;
	return newest;
}

const void *tt_ring_peek(struct tt_ring *ring, unsigned long end, size_t *size)
{
	while (!tt_ring_has_reached(ring, end)) {
		const char *header = ring->spill.count ? ring->spill.items + ring->spill_taken
						       : oldest_in_kernel(ring);
		uint32_t length = __atomic_load_n((const uint32_t *)header, __ATOMIC_ACQUIRE);

		if (length & BPF_RINGBUF_BUSY_BIT)
			break;
		*size = length & ~BPF_RINGBUF_DISCARD_BIT;
		if (!(length & BPF_RINGBUF_DISCARD_BIT))
			return header + BPF_RINGBUF_HDR_SZ;
		tt_ring_release(ring, *size);
	}
	return NULL;
}

void tt_ring_release(struct tt_ring *ring, size_t size)
{
	if (!ring->spill.count) {
		__atomic_store_n(ring->consumer, *ring->consumer + room_of(size), __ATOMIC_RELEASE);
		return;
	}
	ring->spill_taken += room_of(size);
	if (ring->spill_taken == ring->spill.count)
		drop_spill(ring);
}

void tt_ring_unmap(struct tt_ring *ring)
{
	size_t page = getpagesize();

	if (ring->consumer)
		munmap(ring->consumer, page);
	if (ring->producer)
		munmap((void *)ring->producer, page + 2 * ring->size);
	drop_spill(ring);
	*ring = (struct tt_ring){ 0 };
}
