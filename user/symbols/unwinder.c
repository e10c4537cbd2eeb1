/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/unwinder.h"

#include "base/clock.h"
#include "base/pattern.h"
#include "symbols/owner.h"

/* Stacks that were taken before a file was unmapped may still be in the ring. */
#define GRACE_PERIOD (10 * TT_SECOND)

struct region {
	uint64_t start, end, offset, inode;
	uint64_t gone_at; /* when it was first missed, or 0 */
	struct tt_image *image;
	bool own, interpreter, executable;
};

/* Oldest first. */
typedef TT_VECTOR(struct region) regions;

static bool is_same(const struct region *region, const struct tt_mapping *mapping)
{
	return !region->gone_at && region->start == mapping->start && region->end == mapping->end &&
	       region->offset == mapping->offset && region->inode == mapping->inode;
}

static void retire(struct tt_unwinder *unwinder, regions *known, const tt_mappings *mappings)
{
	uint64_t now = tt_now();

	for (size_t i = known->count; i--;) {
		struct region *region = &known->items[i];
		bool mapped = false;

		tt_vector_each(mapping, mappings)
			mapped |= is_same(region, mapping);
		if (!mapped && !region->gone_at)
			region->gone_at = now;
		if (!mapped && now - region->gone_at > GRACE_PERIOD) {
			tt_images_release(&unwinder->images, region->image);
			tt_vector_remove(known, i);
		}
	}
}

void tt_unwinder_learn(struct tt_unwinder *unwinder, const struct tt_catalog *catalog,
		       uint32_t process, pid_t pid, const tt_mappings *mappings)
{
	regions *known = tt_map_obtain(&unwinder->processes, process, sizeof(*known));

	if (!known || !mappings->count)
		return;
	retire(unwinder, known, mappings);
	tt_vector_each(mapping, mappings) {
		struct tt_image *image;
		bool met = false;

		tt_vector_each(region, known)
			met |= is_same(region, mapping);
		if (met || tt_vector_reserve(known, known->count + 1))
			continue;
		image = tt_images_hold(&unwinder->images, pid, mapping);
		if (image)
			known->items[known->count++] = (struct region){
				.start = mapping->start,
				.end = mapping->end,
				.offset = mapping->offset,
				.inode = mapping->inode,
				.image = image,
				.own = tt_is_users_own(catalog, mapping),
				.interpreter = tt_is_interpreter(mapping),
				.executable = mapping->executable,
			};
	}
}

void tt_unwinder_forget(struct tt_unwinder *unwinder, uint32_t process)
{
	regions *known = tt_map_find(&unwinder->processes, process);

	if (!known)
		return;
	tt_vector_each(region, known)
		tt_images_release(&unwinder->images, region->image);
	tt_vector_clear(known);
	tt_map_remove(&unwinder->processes, known);
}

static const struct region *region_at(const regions *known, uint64_t address, uint64_t time)
{
	tt_vector_each(region, known)
		if (address >= region->start && address < region->end &&
		    (!region->gone_at || time < region->gone_at))
			return region;
	return NULL;
}

/* 0 for what was not copied. */
static uint64_t word_at(const struct tt_snapshot *snapshot, uint64_t address)
{
	uint64_t word = 0, offset = address - snapshot->start;

	if (offset < snapshot->size && snapshot->size - offset >= sizeof(word))
		memcpy(&word, (const char *)snapshot->bytes + offset, sizeof(word));
	return word;
}

static bool step_to_caller(struct tt_snapshot *at, const struct tt_unwind_rule *rule)
{
	uint64_t base = 0;

	if (rule->base == TT_FROM_STACK_POINTER)
		base = at->stack_pointer + rule->offset;
	else if (rule->base == TT_FROM_FRAME_POINTER)
		base = at->frame_pointer + rule->offset;
	else if (rule->base == TT_FROM_SPILLED_POINTER)
		base = word_at(at, at->frame_pointer + rule->offset);
	if (base <= at->stack_pointer)
		return false;
	if (rule->frame_pointer == TT_FRAME_POINTER_CHAINED)
		at->frame_pointer = word_at(at, at->frame_pointer);
	else if (rule->frame_pointer == TT_FRAME_POINTER_LOST)
		at->frame_pointer = 0;
	/* In an epilogue, the rule still names a slot that has been popped. */
	else if (rule->frame_pointer == TT_FRAME_POINTER_SAVED &&
		 base + rule->frame_pointer_slot >= at->stack_pointer)
		at->frame_pointer = word_at(at, base + rule->frame_pointer_slot);
	at->stack_pointer = base;
	/* What follows a call may belong to another line, or another function. */
	at->instruction = word_at(at, base + rule->return_slot) - 1;
	return true;
}

/* A function that ends in a jump leaves no frame, but its caller's instruction still names it. */
static void add_tail_caller(struct tt_native_stack *stack, const struct tt_address_info *info,
			    uint64_t at)
{
	const char *callee = info->callee.function;

	if (*callee && stack->count &&
	    strcmp(stack->frames[stack->count - 1].source->function, callee) != 0)
		stack->frames[stack->count++] = (struct tt_native_frame){
			.source = &info->callee, .symbol = "", .stack_start = at, .stack_end = at
		};
}

/* The innermost function is the probed one, or a system call's wrapper: never the culprit. */
static void add_frames(struct tt_native_stack *stack, const struct region *region,
		       const struct tt_address_info *info, const struct tt_snapshot *at)
{
	bool own = region->own && stack->count;

	for (uint32_t i = 0; i < info->count && stack->count < TT_MAX_NATIVE_FRAMES; i++) {
		const struct tt_frame_source *line = &info->lines[i];
		bool inlined = i + 1 < info->count;
		bool from_header = line->line &&
				   tt_pattern_match("*/include/*", line->file, NULL) &&
				   tt_is_installed(line->file);

		stack->frames[stack->count++] = (struct tt_native_frame){
			.source = line,
			.module = info->module,
			.symbol = inlined ? "" : info->symbol,
			.offset = at->instruction - region->start + region->offset,
			.function_offset = inlined ? 0 : info->function_offset,
			.stack_start = at->stack_pointer,
			.stack_end = UINT64_MAX,
			.own = own && !from_header,
			.interpreter = region->interpreter,
			.executable = region->executable,
			.address = at->instruction,
		};
	}
}

void tt_unwind(struct tt_unwinder *unwinder, uint32_t process, const struct tt_snapshot *snapshot,
	       struct tt_native_stack *stack)
{
	const regions *known = tt_map_find(&unwinder->processes, process);
	struct tt_snapshot at = *snapshot;

	stack->whole = false;
	for (stack->count = 0; known && stack->count < TT_MAX_NATIVE_FRAMES;) {
		const struct region *region = region_at(known, at.instruction, at.time);
		const struct tt_address_info *info =
			region ? tt_images_look_up(&unwinder->images, region->image,
						   at.instruction - region->start + region->offset)
			       : NULL;

		if (!info)
			return;
		add_tail_caller(stack, info, at.stack_pointer);
		add_frames(stack, region, info, &at);
		stack->whole = info->rule.base == TT_AT_THREAD_START;
		if (!step_to_caller(&at, &info->rule))
			return;
		for (size_t i = stack->count; i-- && stack->frames[i].stack_end == UINT64_MAX;)
			stack->frames[i].stack_end = at.stack_pointer;
	}
}

void tt_unwinder_clear(struct tt_unwinder *unwinder)
{
	tt_map_each(regions, known, &unwinder->processes)
		tt_unwinder_forget(unwinder, tt_map_key(known));
	tt_images_clear(&unwinder->images);
}
