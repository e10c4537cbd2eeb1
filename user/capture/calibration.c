/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "capture/calibration.h"

#include "arch/timed_code.h"
#include "base/clock.h"
#include "target/mappings.h"

#define ROUNDS 7
#define CALLS 8
#define CACHE_LINE 64
#define SWEPT_BYTES ((size_t)16 << 20) /* more than a core has to itself */

int tt_calibration_open(uint64_t offsets[TT_CALIBRATION_SITES])
{
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { 0 };
	int result = tt_mappings_read(getpid(), &mappings, NULL);
	const struct tt_mapping *mapping = tt_mapping_at(&mappings, (uintptr_t)tt_emulated_hit);

	if (!mapping)
		return result ?: -ENOENT;
	offsets[0] = (uintptr_t)tt_emulated_hit - mapping->start + mapping->offset;
	offsets[1] = (uintptr_t)tt_stepped_hit - mapping->start + mapping->offset;
	return tt_mapping_open(getpid(), mapping);
}

static int compare_costs(const void *a, const void *b)
{
	return TT_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

/* The median leaves out the first round, and any that was preempted. */
static uint32_t median(uint32_t costs[ROUNDS])
{
	qsort(costs, ROUNDS, sizeof(*costs), compare_costs);
	return costs[ROUNDS / 2];
}

static uint32_t time_calls(void (*function)(void), size_t calls)
{
	uint64_t start = tt_now();

	for (size_t call = 0; call < calls; call++)
		function();
	return (tt_now() - start) / calls;
}

static uint32_t time_hits(void (*function)(void))
{
	uint32_t costs[ROUNDS];

	for (size_t round = 0; round < ROUNDS; round++)
		costs[round] = time_calls(function, CALLS);
	return median(costs);
}

static void sweep_data(volatile char *memory, size_t size)
{
	for (size_t offset = 0; offset < size; offset += CACHE_LINE)
		memory[offset]++;
}

static void sweep_and_hit(void)
{
	tt_flush_decoded_code();
	tt_emulated_hit();
}

/* A hit pushes the target's code out in turn, so the work around it is timed too. */
static void time_cool_hits(struct tt_capture_begin_item *costs)
{
	uint32_t alone = time_hits(tt_flush_decoded_code), both = time_hits(sweep_and_hit);

	costs->cool_hit_ns = both - TT_MIN(both, alone + costs->emulated_hit_ns);
	costs->cool_after_ns = alone;
}

static void time_cold_hits(struct tt_capture_begin_item *costs)
{
	uint32_t hits[ROUNDS], sweeps[ROUNDS], cold;
	tt_autofree char *memory = calloc(1, SWEPT_BYTES);

	if (!memory)
		return;
	for (size_t round = 0; round < ROUNDS; round++) {
		uint64_t start = tt_now();

		sweep_data(memory, SWEPT_BYTES);
		tt_flush_decoded_code();
		sweeps[round] = tt_now() - start;
		hits[round] = time_calls(tt_emulated_hit, 1);
	}
	cold = median(hits);
	costs->cold_hit_ns = cold - TT_MIN(cold, costs->emulated_hit_ns + costs->cool_hit_ns);
	costs->cold_after_ns = median(sweeps);
}

struct tt_hit_costs tt_calibration_measure(void)
{
	struct tt_capture_begin_item costs = { .emulated_hit_ns = time_hits(tt_emulated_hit),
					       .stepped_hit_ns = time_hits(tt_stepped_hit) };

	/* A target works between its hits, and a tight loop of them flatters the caches. */
	time_cool_hits(&costs);
	time_cold_hits(&costs);
	/* Patching a page interrupts the cores that run the target; a stepped hit is two traps. */
	return (struct tt_hit_costs){ costs,
				      TT_MAX(costs.stepped_hit_ns / 2, 2 * costs.emulated_hit_ns) };
}
