/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "capture/code_facts.h"

#define WORD ((int32_t)sizeof(uint64_t))
#define MAX_MARKED_BYTES (UINT64_C(4) << 30)

size_t tt_code_facts_mark(struct tt_code_facts *facts, uint64_t start, uint64_t end)
{
	size_t marked = 0;

	end = start + TT_MIN(end - start, MAX_MARKED_BYTES);
	for (uint64_t at = start - start % TT_CODE_GRAIN; at < end; at += TT_CODE_GRAIN) {
		uint8_t *byte = &facts->code[TT_CODE_BIT(at) / 8], bit = 1 << TT_CODE_BIT(at) % 8;

		if (!(*byte & bit)) {
			*byte |= bit;
			marked++;
		}
	}
	return marked;
}

/* How many words below the frame's end @place is; 0 if it is no such slot. */
static int64_t depth_of(const struct tt_unwind_rule *rule, struct tt_location place)
{
	int64_t bytes = -(int64_t)place.offset;

	if (place.base != TT_CALLERS_STACK)
		bytes += (int64_t)rule->stack.offset + rule->stack_addend;
	if (place.kind != TT_LOCATION_MEMORY || bytes <= 0 || bytes % WORD ||
	    (place.base != TT_CALLERS_STACK &&
	     (place.base != rule->stack.base || rule->stack.kind != TT_LOCATION_SUM)))
		return 0;
	return bytes / WORD;
}

static struct tt_location callers_frame_pointer(const struct tt_unwind_rule *rule)
{
	size_t i = 0;

	while (tt_architecture.dwarf_kept[i] != tt_architecture.dwarf_frame_pointer)
		i++;
	return rule->kept[i];
}

static bool is_at_frame_pointer(struct tt_location place, enum tt_location_kind kind)
{
	return place.kind == kind && place.base == tt_frame_word() && !place.offset;
}

static union tt_frame_rule pack(const struct tt_unwind_rule *rule)
{
	struct tt_location saved = callers_frame_pointer(rule);
	int64_t bytes = (int64_t)rule->stack.offset + rule->stack_addend;
	int64_t depth = depth_of(rule, saved);
	union tt_frame_rule packed = { 0 };

	if (rule->origin == TT_NO_RULE || rule->origin == TT_RULE_OF_ROOT)
		return (union tt_frame_rule){ .base = TT_FRAME_LAST };
	if (rule->origin == TT_RULE_OF_SIGNAL || depth_of(rule, rule->instruction) != 1)
		return packed;
	if (rule->stack.kind == TT_LOCATION_SUM && rule->stack.base == tt_stack_word()) {
		packed.base = TT_FRAME_FROM_STACK_POINTER;
	} else if (rule->stack.kind == TT_LOCATION_SUM && rule->stack.base == tt_frame_word()) {
		packed.base = TT_FRAME_FROM_FRAME_POINTER;
	} else if (rule->stack.base == tt_frame_word() && !rule->stack_addend &&
		   is_at_frame_pointer(saved, TT_LOCATION_MEMORY)) {
		packed.base = TT_FRAME_REALIGNED;
		bytes = -bytes;
	}
	if (bytes <= 0 || bytes % WORD || bytes / WORD > TT_MAX_FRAME_WORDS)
		return (union tt_frame_rule){ 0 };
	packed.words = bytes / WORD;
	if (packed.base != TT_FRAME_REALIGNED && !is_at_frame_pointer(saved, TT_LOCATION_SUM))
		packed.saved =
			depth && depth < TT_FRAME_POINTER_LOST ? depth : TT_FRAME_POINTER_LOST;
	return packed;
}

/* The newest rule comes first in its bucket, so those of past epochs are the ones that drop out. */
void tt_code_facts_teach(struct tt_code_facts *facts, uint64_t salt, uint64_t address,
			 const struct tt_unwind_rule *rule, bool of_runtime)
{
	uint64_t hash = tt_key_mix(salt, address);
	union tt_frame_rule *bucket = facts->rules[TT_RULE_BUCKET(hash)], packed = { 0 };
	size_t way = 0;

	if (rule)
		packed = pack(rule);
	packed.tag = TT_RULE_TAG(hash);
	packed.of_runtime = of_runtime;
	while (way < TT_RULE_WAYS - 1 && bucket[way].tag != packed.tag)
		way++;
	if (bucket[way].word == packed.word ||
	    (packed.base == TT_FRAME_UNKNOWN && (!of_runtime || bucket[way].tag == packed.tag)))
		return;
	for (; way; way--)
		__atomic_store_n(&bucket[way].word, bucket[way - 1].word, __ATOMIC_RELEASE);
	__atomic_store_n(&bucket->word, packed.word, __ATOMIC_RELEASE);
}
