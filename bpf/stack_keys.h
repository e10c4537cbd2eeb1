/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Stacks for hits that are too many to copy one for each. The hit carries a hash of its Python
 * frames and one of its native frames, and only a new key is preceded by a record that explains it.
 * So a busy site takes no room from the others.
 */
#pragma once

#include "bpf/native.h"
#include "bpf/native_key.h"
#include "bpf/python_key.h"

/* A key is entered after its record, so whoever finds it writes its hit behind that. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, TT_KNOWN_KEYS);
	__type(key, __u64);
	__type(value, __u8);
} known_keys SEC(".maps");

static __always_inline bool is_known(__u64 key)
{
	return bpf_map_lookup_elem(&known_keys, &key);
}

static __always_inline __u64 make_known(__u64 key)
{
	__u8 nothing = 0;

	bpf_map_update_elem(&known_keys, &key, &nothing, BPF_ANY);
	return key;
}

/* Returns false if there are frames, but no room to explain them. */
__noinline int find_python_key(struct walker *walker, const struct tt_record *hit)
{
	if (!walker || !hit)
		return false;
	hash_python_stack(walker, hit);
	walker->keys[TT_PYTHON_KEY] = walker->key;
	return !walker->key || is_known(walker->key) ||
	       (ring_is_below(6) && submit_python_key(walker) && make_known(walker->key));
}

static __always_inline void cut_calls(struct walker *walker, __u64 count, __u64 key)
{
	walker->count = walker->calls.values[TT_CALLS_COUNT] = count;
	walker->calls.values[TT_CALLS_STACK_POINTER] = 0;
	walker->key = key;
}

/* Recursion can make new stacks without end. They get shorter, and so fewer, as the ring fills. */
static __always_inline __u64 explain_native_key(struct walker *walker, const struct tt_record *hit)
{
	struct calls *calls = &walker->calls;
	__u64 count = calls->values[TT_CALLS_COUNT], size, flag = BPF_RB_NO_WAKEUP;
	bool scanned = calls->values[TT_CALLS_STACK_POINTER];

	if (is_known(walker->key))
		return walker->key;
	if (count >= TT_SHORTEST_STACK && !ring_is_below(scanned ? 5 : 4))
		cut_calls(walker, TT_SHORTEST_STACK, walker->shortest_key);
	else if (count >= TT_SHORT_STACK && !scanned && !ring_is_below(3))
		cut_calls(walker, TT_SHORT_STACK, walker->short_key);
	if (is_known(walker->key))
		return walker->key;
	scanned = calls->values[TT_CALLS_STACK_POINTER];
	size = walker->count * sizeof(__u64);
	barrier_var(size);
	if (size > sizeof(calls->words) || !ring_is_below(scanned ? 5 : 6))
		return 0;
	calls->record = *hit;
	calls->record.kind = TT_RECORD_NATIVE_KEY;
	calls->record.frame = walker->key;
	calls->record.count = TT_CALLS_VALUES;
	calls->record.attached = size;
	/* Scanning is slow, and goes on until the rule has been taught. */
	if (scanned && wants_waking) {
		wants_waking = 0;
		flag = BPF_RB_FORCE_WAKEUP;
	}
	if (bpf_ringbuf_output(&records, calls, __builtin_offsetof(struct calls, words) + size,
			       flag))
		return 0;
	return make_known(walker->key);
}

__noinline int find_native_key(struct walker *walker, const struct tt_record *hit)
{
	if (!walker || !hit)
		return 0;
	walker->keys[TT_NATIVE_KEY] =
		hash_native_stack(walker, hit) ? explain_native_key(walker, hit) : 0;
	return 0;
}

/*
 * @hit has room for TT_MAX_VALUES. Native frames alone would pass for the site of a hit whose
 * Python frames found no room. The work is in functions that call few others, since on Linux 6.1
 * the deepest chain of calls from here has all the 512 bytes of stack that are allowed.
 */
static __always_inline void add_stack_keys(struct pt_regs *registers, struct tt_record *hit)
{
	struct walker *walker = take_walker(hit->thread);
	__u64 count;

	if (!walker) {
		__sync_fetch_and_add(&skipped_stacks, 1);
		return;
	}
	walker->address = INSTRUCTION_POINTER(registers);
	walker->stack_pointer = STACK_POINTER(registers);
	walker->frame_pointer = FRAME_POINTER(registers);
	if (find_python_key(walker, hit))
		find_native_key(walker, hit);
	else
		walker->keys[TT_PYTHON_KEY] = walker->keys[TT_NATIVE_KEY] = 0;
	count = hit->count;
	barrier_var(count);
	if (count <= TT_MAX_VALUES - TT_KEYS &&
	    walker->keys[TT_PYTHON_KEY] | walker->keys[TT_NATIVE_KEY]) {
		__builtin_memcpy(hit->values + count, walker->keys, sizeof(walker->keys));
		hit->count = count + TT_KEYS;
		hit->unreadable |= TT_STACK_KEYS;
	} else {
		__sync_fetch_and_add(&skipped_stacks, 1);
	}
	release_walker(walker);
}
