/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Copies the top of the user stack for user space to unwind, as often as can be afforded. */
#pragma once

#include "bpf/stack_bounds.h"
#include "bpf/state.h"

#define STACK_PAGES 8

/* Each limit allows a burst, and then one stack in each interval. */
#define CALLER_BURST 256
#define CALLER_INTERVAL_NS 10000000ULL
#define SHARED_BURST 2048
#define SHARED_INTERVAL_NS 500000ULL

/* When each kind of event will have its whole burst again. A race costs a stack more or less. */
__u64 frequent_due, rare_due, suspicious_due;
__u64 skipped_stacks;

struct address_key {
	__u64 address;
	__u64 process;
};

/* The same for each caller, so that a busy one leaves stacks to the others. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__type(key, struct address_key);
	__type(value, __u64);
} callers_due SEC(".maps");

/* Blocks that were freed lately, and not handed out again. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, struct address_key);
	__type(value, __u8);
} freed_blocks SEC(".maps");

static __always_inline bool take_token(__u64 *due, __u64 now, __u64 burst, __u64 interval)
{
	__u64 from = *due > now ? *due : now;

	if (from - now >= burst * interval)
		return false;
	*due = from + interval;
	return true;
}

static __always_inline bool caller_may_take_stack(const struct tt_record *header)
{
	struct address_key key = { 0, header->process };
	__u64 now = header->time, *due;

	/* One wrapper serves many callers, but seldom at one depth. */
	bpf_probe_read_user(&key.address, sizeof(key.address), (void *)header->frame);
	key.address ^= header->frame << 16;
	due = bpf_map_lookup_elem(&callers_due, &key);
	if (due)
		return take_token(due, now, CALLER_BURST, CALLER_INTERVAL_NS);
	bpf_map_update_elem(&callers_due, &key, &now, BPF_ANY);
	return true;
}

/* False unless @number, which counts from 1, names a value that was read. */
static __always_inline bool read_value(const struct tt_record *hit, __u64 number, __u64 *value)
{
	__u64 slot = number - 1;

	barrier_var(slot);
	if (slot >= TT_MAX_VALUES || (hit->unreadable & (1 << slot)))
		return false;
	*value = hit->values[slot];
	return true;
}

/* Whether the hit looks like a second free, or a failed allocation. The analysis is the judge. */
static __always_inline bool is_suspicious(const struct tt_recipe *recipe,
					  const struct tt_record *hit)
{
	struct address_key key = { 0, (__u64)recipe->tier << 32 | hit->process };
	__u8 nothing = 0;

	if (read_value(hit, recipe->made, &key.address)) {
		if (bpf_map_lookup_elem(&freed_blocks, &key))
			bpf_map_delete_elem(&freed_blocks, &key);
		return !key.address;
	}
	if (!read_value(hit, recipe->freed, &key.address) || !key.address)
		return false;
	if (bpf_map_lookup_elem(&freed_blocks, &key))
		return true;
	bpf_map_update_elem(&freed_blocks, &key, &nothing, BPF_ANY);
	return false;
}

static __always_inline bool copy_pages(struct pt_regs *registers, const struct tt_record *header,
				       __u64 start, __u64 size, const __u32 capacity)
{
	struct tt_record *record;

	barrier_var(size);
	if (size > capacity)
		return false;
	record = bpf_ringbuf_reserve(
		&records, sizeof(*record) + TT_NATIVE_VALUES * sizeof(__u64) + capacity, 0);
	if (!record)
		return false;
	*record = *header;
	record->kind = TT_RECORD_NATIVE_STACK;
	record->count = TT_NATIVE_VALUES;
	record->values[TT_NATIVE_INSTRUCTION] = INSTRUCTION_POINTER(registers);
	record->values[TT_NATIVE_STACK_POINTER] = STACK_POINTER(registers);
	record->values[TT_NATIVE_FRAME_POINTER] = FRAME_POINTER(registers);
	record->values[TT_NATIVE_START] = start;
	record->attached = size;
	if (bpf_probe_read_user(record->values + TT_NATIVE_VALUES, size, (void *)start))
		record->attached = 0;
	bpf_ringbuf_submit(record, wake_flag());
	return true;
}

/* Takes the pages that are there, and never faults one in. */
static __always_inline bool copy_stack(struct pt_regs *registers, const struct tt_record *header)
{
	__u64 start = STACK_POINTER(registers) & ~(__u64)(STACK_PAGE - 1), size = 0;
	__u64 most = stack_size(current_task(), start, STACK_PAGES * STACK_PAGE);
	char byte;

	while (size < STACK_PAGES * STACK_PAGE && size < most &&
	       !bpf_probe_read_user(&byte, 1, (void *)(start + size)))
		size += STACK_PAGE;
	if (size <= STACK_PAGES / 2 * STACK_PAGE)
		return copy_pages(registers, header, start, size, STACK_PAGES / 2 * STACK_PAGE);
	return copy_pages(registers, header, start, size, STACK_PAGES * STACK_PAGE);
}

/* Stacks leave most of the ring to the events. */
static __always_inline bool ring_is_below(__u64 eighths)
{
	return bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) < eighths * wake_level;
}

/* A busy caller may have what the others leave unused, up to half of their burst. */
static __always_inline bool may_borrow(__u64 now)
{
	return ring_is_below(2) && frequent_due < now + SHARED_BURST / 2 * SHARED_INTERVAL_NS;
}

static __always_inline bool may_take_stack(const struct tt_record *hit, bool suspicious, bool rare)
{
	if (suspicious)
		return ring_is_below(6) &&
		       take_token(&suspicious_due, hit->time, CALLER_BURST, CALLER_INTERVAL_NS);
	if (rare)
		return ring_is_below(4) &&
		       take_token(&rare_due, hit->time, SHARED_BURST, SHARED_INTERVAL_NS);
	return ring_is_below(3) && (caller_may_take_stack(hit) || may_borrow(hit->time)) &&
	       take_token(&frequent_due, hit->time, SHARED_BURST, SHARED_INTERVAL_NS);
}

/* A frequent hit that has a Python stack does without a native one. */
static __always_inline void submit_native_stack(struct pt_regs *registers,
						const struct tt_recipe *recipe,
						const struct tt_record *hit, bool has_python)
{
	bool suspicious = is_suspicious(recipe, hit), rare = recipe->stack == TT_STACK_RARE;

	if (!suspicious && !rare && (!recipe->stack || has_python))
		return;
	if (!(suspicious && may_take_stack(hit, true, rare)) &&
	    !(recipe->stack && may_take_stack(hit, false, rare)))
		__sync_fetch_and_add(&skipped_stacks, !has_python && recipe->stack);
	else if (!copy_stack(registers, hit))
		__sync_fetch_and_add(&skipped_stacks, !has_python);
}
