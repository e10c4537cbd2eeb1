/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/time/slots.h"

#define NARROWEST_BITS 26 /* 67 ms */

static uint64_t index_at(const struct tt_slots *slots, uint64_t time)
{
	return time >> (NARROWEST_BITS + slots->doublings);
}

static void merge(struct tt_time_slot *sum, const struct tt_time_slot *part)
{
	sum->start_ns = TT_MIN(sum->start_ns, part->start_ns);
	sum->end_ns = TT_MAX(sum->end_ns, part->end_ns);
	for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++)
		sum->ns[state] += part->ns[state];
}

static void widen(struct tt_slots *slots)
{
	struct tt_time_slot *last = NULL;

	slots->doublings++;
	tt_vector_each(slot, &slots->list) {
		if (last && index_at(slots, last->start_ns) == index_at(slots, slot->start_ns)) {
			merge(last, slot);
			continue;
		}
		last = last ? last + 1 : slot;
		*last = *slot;
	}
	slots->list.count = last ? last - slots->list.items + 1 : 0;
}

struct tt_time_slot tt_slot_split(struct tt_time_slot *slice, uint64_t time)
{
	struct tt_time_slot first = { slice->start_ns, .end_ns = TT_MIN(time, slice->end_ns) };
	uint64_t length = slice->end_ns - slice->start_ns, sum = 0, given = 0;

	/* Rounding the running sum keeps the states adding up to the length of each part. */
	for (enum tt_time_state state = 0; length && state < TT_STATE_COUNT; state++) {
		sum += slice->ns[state];
		first.ns[state] =
			(unsigned __int128)sum * (first.end_ns - first.start_ns) / length - given;
		given += first.ns[state];
		slice->ns[state] -= first.ns[state];
	}
	slice->start_ns = first.end_ns;
	return first;
}

static int add_part(struct tt_slots *slots, struct tt_time_slot part)
{
	uint64_t index = index_at(slots, part.start_ns);
	size_t count = slots->list.count;
	size_t at = tt_bisect(i, count, index_at(slots, slots->list.items[i].start_ns) < index);

	if (at < count && index_at(slots, slots->list.items[at].start_ns) == index) {
		merge(&slots->list.items[at], &part);
		return 0;
	}
	if (tt_vector_push(&slots->list, part))
		return -ENOMEM;
	memmove(&slots->list.items[at + 1], &slots->list.items[at], (count - at) * sizeof(part));
	slots->list.items[at] = part;
	return 0;
}

int tt_slots_add(struct tt_slots *slots, struct tt_time_slot slice)
{
	uint64_t first = slice.start_ns, last = slice.end_ns;
	int result = 0;

	if (slots->list.count) {
		first = TT_MIN(first, slots->list.items->start_ns);
		last = TT_MAX(last, tt_vector_last(&slots->list)->end_ns);
	}
	while (index_at(slots, last) - index_at(slots, first) >= TT_MAX_SLOTS)
		widen(slots);
	while (!result && slice.start_ns < slice.end_ns) {
		uint64_t edge = (index_at(slots, slice.start_ns) + 1)
				<< (NARROWEST_BITS + slots->doublings);

		result = add_part(slots, tt_slot_split(&slice, edge ?: UINT64_MAX));
	}
	return result;
}
