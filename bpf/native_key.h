/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Hashes the current thread's native frames. It unwinds by the rules that tensortap has taught it.
 * From the first frame without one, it hashes every word that unwinding could use: those that may
 * point to code, or further up the stack. Tensortap then unwinds from those words alone, so two
 * stacks with one key have the same frames, however long it takes to learn them.
 */
#pragma once

#include "bpf/stack_bounds.h"
#include "bpf/stack_walker.h"

#define MAX_WALKED_BYTES (1 << 20)
#define FIRST_CODE_ADDRESS 65536
#define FIRST_MAPPED_ADDRESS (1ULL << 32)

/* Without --heap it is tiny, and no code that is left reads it. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct tt_code_facts));
} code_facts SEC(".maps");

/* By process number. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, TT_MAX_PROCESSES);
	__type(key, __u32);
	__type(value, struct tt_epoch);
} epochs SEC(".maps");

enum unwinding {
	UNWOUND,
	UNWINDING,
	WITHOUT_RULE
};

static __always_inline const struct tt_code_facts *taught_facts(void)
{
	__u32 only = 0;

	return with_heap ? bpf_map_lookup_elem(&code_facts, &only) : NULL;
}

/* The linker allocates before it maps a library, so no unloading is hidden by the next load. */
static __always_inline bool find_epoch(const struct tt_record *hit, __u64 values[TT_CALLS_VALUES])
{
	__u64 pages = BPF_CORE_READ(current_task(), mm, exec_vm);
	const struct tt_code_facts *facts = taught_facts();
	__u32 process = hit->process;
	struct tt_epoch *epoch = bpf_map_lookup_elem(&epochs, &process);

	if (!epoch || !facts)
		return false;
	if (pages < epoch->code_pages)
		epoch->start = bpf_ktime_get_ns();
	else if (pages > epoch->code_pages && epoch->code_pages)
		epoch->grown_at = bpf_ktime_get_ns();
	if (pages != epoch->code_pages)
		epoch->code_pages = pages;
	values[TT_CALLS_EPOCH] = epoch->start;
	values[TT_CALLS_NEW_CODE] = epoch->grown_at > facts->marked_at[process % TT_MAX_PROCESSES]
					    ? epoch->grown_at
					    : 0;
	return true;
}

static __always_inline void begin_epoch(__u32 process)
{
	struct tt_epoch *epoch = with_heap ? bpf_map_lookup_elem(&epochs, &process) : NULL;

	if (!epoch)
		return;
	epoch->start = epoch->grown_at = bpf_ktime_get_ns();
	epoch->code_pages = 0;
}

static __always_inline union tt_frame_rule rule_at(const struct walker *walker)
{
	const struct tt_code_facts *facts = taught_facts();
	__u64 hash = tt_key_mix(walker->salt, walker->address);
	union tt_frame_rule rule;

	for (int way = 0; facts && way < TT_RULE_WAYS; way++) {
		rule.word = *(volatile __u64 *)&facts->rules[TT_RULE_BUCKET(hash)][way].word;
		if (rule.tag == TT_RULE_TAG(hash))
			return rule;
	}
	return (union tt_frame_rule){};
}

static __always_inline void add_word(struct walker *walker, __u64 word)
{
	__u64 count = walker->count;

	barrier_var(count);
	if (count >= TT_MAX_CALLS + TT_MAX_SCANNED_WORDS)
		return;
	walker->calls.words[count] = word;
	walker->count = count + 1;
	walker->key = mix(walker->key, word);
}

/* 0 unless it points into the stack. */
static __always_inline __u64 frame_pointer_of(struct walker *walker)
{
	__u64 pointer = walker->frame_pointer_slot ? window_word(walker, walker->frame_pointer_slot)
						   : walker->frame_pointer;

	return pointer >= walker->stack_pointer && pointer < walker->stack_end ? pointer : 0;
}

/* Adds the present frame, and goes to its caller. Returns an enum unwinding. */
__noinline int unwind_frame(struct walker *walker)
{
	union tt_frame_rule rule;
	__u64 end;

	if (!walker)
		return UNWOUND;
	add_word(walker, walker->address);
	if (walker->count == TT_SHORTEST_STACK)
		walker->shortest_key = walker->key;
	if (walker->count == TT_SHORT_STACK)
		walker->short_key = walker->key;
	rule = rule_at(walker);
	walker->calls.values[TT_CALLS_OF_RUNTIMES] = walker->runtime_calls;
	walker->runtime_calls += rule.of_runtime & walker->calls.values[TT_CALLS_TO_PYTHON];
	if (rule.base == TT_FRAME_LAST || walker->runtime_calls == TT_MAX_RUNTIME_CALLS)
		return UNWOUND;
	if (rule.base == TT_FRAME_UNKNOWN)
		return WITHOUT_RULE;
	end = rule.base == TT_FRAME_FROM_STACK_POINTER ? walker->stack_pointer
						       : frame_pointer_of(walker);
	if (rule.base != TT_FRAME_REALIGNED) {
		end += rule.words * 8ULL;
	} else if (end >= walker->stack_pointer + rule.words * 8ULL) {
		walker->frame_pointer_slot = end;
		end = window_word(walker, end - rule.words * 8ULL);
	} else {
		return UNWOUND;
	}
	if (end <= walker->stack_pointer || end > walker->stack_end)
		return UNWOUND;
	/* In an epilogue, a rule still names the slots that have been popped. */
	if (rule.saved == TT_FRAME_POINTER_LOST)
		walker->frame_pointer = walker->frame_pointer_slot = 0;
	else if (rule.saved && end - rule.saved * 8ULL >= walker->stack_pointer)
		walker->frame_pointer_slot = end - rule.saved * 8ULL;
	walker->stack_pointer = end;
	walker->address = window_word(walker, end - 8) - 1;
	return walker->address + 1 < FIRST_CODE_ADDRESS ? UNWOUND : UNWINDING;
}

/* A callback of bpf_loop(), which the verifier checks once and not for each word. */
static long scan_word(__u32 index, struct walker **context)
{
	struct walker *walker = *context;
	const struct tt_code_facts *facts = taught_facts();
	__u64 address = walker->stack_pointer + index * 8ULL;
	__u64 word = window_word(walker, address), bit = TT_CODE_BIT(word);

	if (!facts || word < FIRST_CODE_ADDRESS || word >> TT_ADDRESS_BITS)
		return 0;
	if ((word > address && word < walker->stack_end) || facts->code[bit / 8] >> bit % 8 & 1 ||
	    (walker->calls.values[TT_CALLS_NEW_CODE] && word >= FIRST_MAPPED_ADDRESS))
		add_word(walker, (__u64)index << TT_ADDRESS_BITS | word);
	return 0;
}

__noinline int scan_stack(struct walker *walker, __u64 time)
{
	__u64 *values, size;

	if (!walker)
		return 0;
	values = walker->calls.values;
	size = walker->stack_end - walker->stack_pointer;
	size = size < TT_MAX_SCANNED_BYTES ? size : TT_MAX_SCANNED_BYTES;
	values[TT_CALLS_STACK_POINTER] = walker->stack_pointer;
	values[TT_CALLS_FRAME_POINTER] = frame_pointer_of(walker);
	values[TT_CALLS_SCANNED_BYTES] = size;
	/* The key changes each second, so that a rule which was pushed out is taught again. */
	walker->key = mix(mix(mix(walker->key, time >> 30), walker->stack_pointer),
			  values[TT_CALLS_FRAME_POINTER]);
	bpf_loop(size / 8, scan_word, &walker, 0);
	return 0;
}

/* Starts from the registers in @walker, and leaves the key there, with the calls that explain it.
 */
static __always_inline bool hash_native_stack(struct walker *walker, const struct tt_record *hit)
{
	__u64 *values = walker->calls.values, start = walker->stack_pointer;
	__u64 size = stack_size(current_task(), start, MAX_WALKED_BYTES);
	__u64 to_python = (__u32)(walker->entry - start);
	int state = UNWINDING;

	if (!find_epoch(hit, values))
		return false;
	values[TT_CALLS_TO_PYTHON] = walker->entry && to_python < size;
	values[TT_CALLS_STACK_POINTER] = 0;
	walker->stack_end = start + (values[TT_CALLS_TO_PYTHON] ? to_python : size);
	walker->frame_pointer_slot = walker->count = walker->runtime_calls = 0;
	walker->salt = tt_epoch_salt(hit->process, values[TT_CALLS_EPOCH]);
	walker->key = mix(walker->salt, values[TT_CALLS_TO_PYTHON]);
	for (int i = 0; i < TT_MAX_CALLS && state == UNWINDING; i++)
		state = unwind_frame(walker);
	values[TT_CALLS_COUNT] = walker->count;
	if (state == WITHOUT_RULE)
		scan_stack(walker, hit->time);
	return true;
}
