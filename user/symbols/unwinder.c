/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/unwinder.h"

#define WORD sizeof(uint64_t)
#define FIRST_ADDRESS 4096 /* no code lies lower */

/* For reading a process's mappings again. */
#define TIME_BURST (200 * TT_MILLISECOND)
#define TIME_PARTS 400

static const struct tt_frame_source generated_code = { .function = "[generated code]", .file = "" },
				    probed_code = { .function = "[probed instruction]",
						    .file = "" },
				    gap = { .function = TT_GAP_FRAME, .file = "" };

/* One frame: the registers in it, and what is known of its instruction. */
struct cursor {
	uint64_t words[TT_REGISTER_WORDS];
	uint32_t known;
	uint64_t address; /* what follows a call may belong to another function, so it is in the
			     call */
	bool in_call;
	struct tt_region region;
	const struct tt_address_info *info; /* NULL for code of no file */
	struct tt_unwind_rule rule;
	const struct tt_unwind_rule *reached_by;
};

struct walk {
	struct tt_unwinder *unwinder;
	struct tt_regions *regions;
	const struct tt_snapshot *snapshot;
	struct tt_native_stack *stack;
	bool doubting; /* the code counts for more than the tables */
};

void tt_unwinder_learn(struct tt_unwinder *unwinder, const struct tt_catalog *catalog,
		       uint32_t process, pid_t pid, const tt_mappings *mappings)
{
	struct tt_regions *regions = tt_map_obtain(&unwinder->processes, process, sizeof(*regions));

	if (!regions)
		return;
	regions->pid = pid;
	regions->catalog = catalog;
	tt_images_tidy(&unwinder->images);
	tt_regions_learn(regions, &unwinder->images, mappings);
}

void tt_unwinder_forget(struct tt_unwinder *unwinder, uint32_t process)
{
	struct tt_regions *regions = tt_map_find(&unwinder->processes, process);

	if (!regions)
		return;
	tt_regions_clear(regions, &unwinder->images);
	tt_map_remove(&unwinder->processes, regions);
}

static uint64_t stack_of(const struct cursor *cursor)
{
	return cursor->words[tt_stack_word()];
}

static void set(struct cursor *cursor, uint8_t word, uint64_t value)
{
	cursor->words[word] = value;
	cursor->known |= TT_BIT(word);
}

/* The number comes from a sandbox. */
static bool get(const struct cursor *cursor, uint8_t word, uint64_t *value)
{
	if (word >= TT_REGISTER_WORDS || !(cursor->known & TT_BIT(word)))
		return false;
	*value = cursor->words[word];
	return true;
}

static bool read_word(const struct tt_snapshot *snapshot, uint64_t address, uint64_t *word)
{
	uint64_t offset = address - snapshot->start;

	if (offset >= snapshot->size || snapshot->size - offset < WORD)
		return false;
	memcpy(word, (const char *)snapshot->bytes + offset, WORD);
	return true;
}

static void read_regions(struct tt_unwinder *unwinder, struct tt_regions *regions)
{
	uint64_t start;

	if (!tt_ration_allows(&unwinder->ration, TIME_BURST, TIME_PARTS))
		return;
	start = tt_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	tt_regions_read(regions, &unwinder->images);
	tt_ration_charge(&unwinder->ration, tt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start,
			 TIME_PARTS);
}

const struct tt_regions *tt_unwinder_refresh(struct tt_unwinder *unwinder, uint32_t process,
					     uint64_t time)
{
	struct tt_regions *regions = tt_map_find(&unwinder->processes, process);

	if (regions && regions->seen_at < time)
		read_regions(unwinder, regions);
	return regions;
}

/* Code may have been loaded or generated since the mappings were last read. */
static const struct tt_region *region_at(const struct walk *walk, uint64_t address)
{
	const struct tt_snapshot *snapshot = walk->snapshot;
	const struct tt_region *region =
		tt_region_at(walk->regions, address, snapshot->time, snapshot->mapped);

	if (region || snapshot->time < walk->regions->read_at || address < FIRST_ADDRESS ||
	    address - snapshot->start < snapshot->size)
		return region;
	read_regions(walk->unwinder, walk->regions);
	return tt_region_at(walk->regions, address, snapshot->time, snapshot->mapped);
}

static uint64_t offset_of(const struct cursor *at)
{
	return at->address - at->region.start + at->region.offset;
}

static const struct tt_address_info *look_up(const struct walk *walk, const struct cursor *at,
					     unsigned int question)
{
	return tt_images_look_up(&walk->unwinder->images, at->region.image, offset_of(at),
				 question | (at->in_call ? TT_OF_CALL : 0));
}

/* Moves @at to @instruction. Fails if that is no code, or cannot be returned to. */
static bool arrive(const struct walk *walk, struct cursor *at, uint64_t instruction, bool in_call)
{
	const struct tt_region *region = region_at(walk, instruction - in_call);
	struct tt_generated_answer answer = { 0 };

	if (!region)
		return false;
	at->address = instruction - in_call;
	at->in_call = in_call;
	at->region = *region;
	at->info = region->image ? look_up(walk, at, 0) : NULL;
	if (at->info) {
		at->rule = at->info->rule;
		return !in_call || at->info->ends_call || at->rule.origin == TT_RULE_OF_SIGNAL;
	}
	if (region->kind == TT_REGION_GENERATED)
		answer = tt_generated_look_up(
			&walk->unwinder->generated,
			&(struct tt_generated_question){ walk->regions->pid, region->start,
							 region->end, at->address, in_call });
	at->rule = answer.rule;
	return !region->image && (!in_call || answer.ends_call);
}

static bool address_of(const struct cursor *at, const struct cursor *caller,
		       struct tt_location place, uint64_t *address)
{
	if (!place.kind || !(place.base == TT_CALLERS_STACK ? get(caller, tt_stack_word(), address)
							    : get(at, place.base, address)))
		return false;
	*address += place.offset;
	return true;
}

static bool evaluate(const struct walk *walk, const struct cursor *at, const struct cursor *caller,
		     struct tt_location place, uint64_t *value)
{
	return address_of(at, caller, place, value) &&
	       (place.kind == TT_LOCATION_SUM || read_word(walk->snapshot, *value, value));
}

/* In an epilogue, a table still names the slots that have been popped. */
static bool is_popped(const struct cursor *at, const struct cursor *caller,
		      struct tt_location place)
{
	uint64_t slot;

	return place.kind == TT_LOCATION_MEMORY && address_of(at, caller, place, &slot) &&
	       slot < stack_of(at);
}

static bool step_by(const struct walk *walk, const struct cursor *at,
		    const struct tt_unwind_rule *rule, struct cursor *caller)
{
	uint64_t value;

	if (!rule->origin || rule->stack.base == TT_CALLERS_STACK ||
	    !evaluate(walk, at, caller, rule->stack, &value))
		return false;
	caller->known = 0;
	caller->reached_by = rule;
	set(caller, tt_stack_word(), value + rule->stack_addend);
	if (stack_of(caller) <= stack_of(at))
		return false;
	for (size_t i = 0; i < TT_KEPT_REGISTERS; i++) {
		uint8_t word = tt_architecture.dwarf_words[tt_architecture.dwarf_kept[i]];

		if (rule->origin == TT_RULE_OF_TABLE && is_popped(at, caller, rule->kept[i])
			    ? get(at, word, &value)
			    : evaluate(walk, at, caller, rule->kept[i], &value))
			set(caller, word, value);
	}
	return evaluate(walk, at, caller, rule->instruction, &value) &&
	       arrive(walk, caller, value, rule->origin != TT_RULE_OF_SIGNAL);
}

static bool step_by_code(const struct walk *walk, const struct cursor *at, struct cursor *caller)
{
	const struct tt_address_info *info = NULL;

	if (at->info && at->rule.origin == TT_RULE_OF_TABLE)
		info = look_up(walk, at, TT_DISTRUST_TABLE);
	return info && step_by(walk, at, &info->rule, caller);
}

/* A table that was written by hand may be wrong. The code then has the last word. */
static bool step(const struct walk *walk, const struct cursor *at, struct cursor *caller)
{
	if (walk->doubting)
		return step_by_code(walk, at, caller) || step_by(walk, at, &at->rule, caller);
	return step_by(walk, at, &at->rule, caller) || step_by_code(walk, at, caller);
}

/* It leads out of the nearest function that keeps one, which need not be this one. */
static bool step_by_frame_pointer(const struct walk *walk, const struct cursor *at,
				  struct cursor *caller)
{
	uint64_t frame, saved, instruction;

	if (!get(at, tt_frame_word(), &frame) || frame < stack_of(at) ||
	    !read_word(walk->snapshot, frame, &saved) ||
	    !read_word(walk->snapshot, frame + WORD, &instruction))
		return false;
	caller->known = 0;
	set(caller, tt_stack_word(), frame + 2 * WORD);
	set(caller, tt_frame_word(), saved);
	return arrive(walk, caller, instruction, true);
}

static void add(struct tt_native_stack *stack, struct tt_native_frame frame)
{
	frame.symbol = frame.symbol ?: "";
	if (stack->count < TT_MAX_NATIVE_FRAMES)
		stack->frames[stack->count++] = frame;
}

/* @rule is the one that has led to the caller, if any. */
static void add_frames(const struct walk *walk, const struct cursor *at, uint64_t stack_end,
		       const struct tt_unwind_rule *rule)
{
	const struct tt_address_info *info = at->info;
	/* Without all registers, the innermost is a probed function or a system call's wrapper. */
	bool own = at->region.own && (walk->stack->count || walk->snapshot->registers);
	struct tt_native_frame frame = {
		.source = at->region.kind == TT_REGION_PROBE ? &probed_code : &generated_code,
		.stack_start = stack_of(at),
		.stack_end = stack_end,
		.address = at->address,
		.interpreter = at->region.interpreter,
		.runtime = at->region.runtime,
		.executable = at->region.executable,
	};

	if (!info) {
		add(walk->stack, frame);
		return;
	}
	frame.rule = rule && rule != &at->rule ? rule : &info->rule;
	frame.module = info->module;
	frame.offset = offset_of(at);
	for (uint32_t i = 0; i < info->count; i++) {
		frame.source = &info->lines[i];
		frame.own = own && !frame.source->installed_header;
		if (i + 1 == info->count) {
			frame.symbol = info->symbol;
			frame.function_offset = info->function_offset;
		}
		add(walk->stack, frame);
	}
}

/* A function that ends in a jump leaves no frame, but its caller's instruction still names it. */
static void add_tail_caller(struct tt_native_stack *stack, const struct cursor *at,
			    const struct cursor *caller)
{
	const struct tt_frame_source *callee = caller->info ? &caller->info->callee : NULL;

	if (callee && *callee->function && !(at->info && at->info->stub) &&
	    strcmp(stack->frames[stack->count - 1].source->function, callee->function) != 0)
		add(stack, (struct tt_native_frame){ .source = callee,
						     .stack_start = stack_of(caller),
						     .stack_end = stack_of(caller) });
}

static void cut(struct tt_native_stack *stack, size_t count)
{
	for (size_t i = count;
	     i-- && stack->frames[i].stack_start == stack->frames[count - 1].stack_start;) {
		struct tt_native_frame *frame = &stack->frames[i];

		frame->stack_end = UINT64_MAX;
		if (count < stack->count && frame->rule && frame->rule->origin)
			frame->rule = NULL;
	}
	stack->count = count;
}

/* Returns false if it broke off before the root, the end of the copy or the limit on frames. */
static bool walk_from(const struct walk *walk, struct cursor at)
{
	struct tt_native_stack *stack = walk->stack;
	size_t sure = SIZE_MAX; /* of the frames, should the rest not lead to the root */
	struct cursor caller;
	unsigned int runtime_calls = 0;
	uint64_t end = 0;

	for (stack->count = 0; stack->count < TT_MAX_NATIVE_FRAMES; at = caller) {
		bool root = at.rule.origin == TT_RULE_OF_ROOT;

		if (at.region.runtime && ++runtime_calls == walk->snapshot->runtime_calls &&
		    sure == SIZE_MAX) {
			add_frames(walk, &at, UINT64_MAX, NULL);
			return stack->enough = true;
		}
		caller.known = 0;
		if (!root && step(walk, &at, &caller)) {
			add_frames(walk, &at, stack_of(&caller), caller.reached_by);
			add_tail_caller(stack, &at, &caller);
		} else if (!at.rule.origin && step_by_frame_pointer(walk, &at, &caller)) {
			add_frames(walk, &at, stack_of(&at), NULL);
			sure = TT_MIN(sure, stack->count);
			add(stack, (struct tt_native_frame){ .source = &gap,
							     .stack_start = stack_of(&at),
							     .stack_end = stack_of(&caller) });
		} else {
			add_frames(walk, &at, UINT64_MAX, NULL);
			stack->whole = root;
			get(&caller, tt_stack_word(), &end);
			break;
		}
	}
	if (!stack->whole && sure <= stack->count)
		cut(stack, sure);
	return stack->whole || stack->count == TT_MAX_NATIVE_FRAMES ||
	       end > walk->snapshot->start + walk->snapshot->size;
}

/*
 * A wrong table may have led to a word that only looks like a return address. Unless the code leads
 * to the root, only the frames on which both agree are kept.
 */
static void walk_again(struct walk *walk, struct cursor at)
{
	struct tt_native_stack *stack = walk->stack;
	uint64_t addresses[TT_MAX_NATIVE_FRAMES];
	size_t count = stack->count, same = 0;

	for (size_t i = 0; i < count; i++)
		addresses[i] = stack->frames[i].address;
	walk->doubting = true;
	walk_from(walk, at);
	while (same < count && same < stack->count &&
	       addresses[same] == stack->frames[same].address)
		same++;
	if (!stack->whole && !stack->enough)
		cut(stack, same);
}

void tt_unwind(struct tt_unwinder *unwinder, uint32_t process, const struct tt_snapshot *snapshot,
	       struct tt_native_stack *stack)
{
	struct walk walk = { unwinder, tt_map_find(&unwinder->processes, process), snapshot, stack,
			     false };
	struct cursor at = { 0 };

	stack->count = 0;
	stack->whole = stack->enough = false;
	tt_images_tidy(&unwinder->images);
	for (uint8_t word = 0; snapshot->registers && word < TT_REGISTER_WORDS; word++)
		set(&at, word, snapshot->registers[word]);
	set(&at, tt_stack_word(), snapshot->stack_pointer);
	if (snapshot->frame_pointer)
		set(&at, tt_frame_word(), snapshot->frame_pointer);
	if (!walk.regions || !arrive(&walk, &at, snapshot->instruction, snapshot->in_call) ||
	    walk_from(&walk, at))
		return;
	walk_again(&walk, at);
}

void tt_name_addresses(struct tt_unwinder *unwinder, uint32_t process,
		       const struct tt_snapshot *moment, const uint64_t *addresses, size_t count,
		       struct tt_native_stack *stack)
{
	struct walk walk = { unwinder, tt_map_find(&unwinder->processes, process), moment, stack,
			     false };
	struct cursor callee = { 0 }, at = { 0 };

	stack->count = 0;
	stack->whole = false;
	tt_images_tidy(&unwinder->images);
	for (size_t i = 0; walk.regions && i < count; i++, callee = at) {
		bool in_call = i && callee.rule.origin != TT_RULE_OF_SIGNAL;

		if (!arrive(&walk, &at, addresses[i] + in_call, in_call))
			return;
		if (i)
			add_tail_caller(stack, &callee, &at);
		add_frames(&walk, &at, 0, NULL);
	}
}

void tt_unwinder_clear(struct tt_unwinder *unwinder)
{
	tt_map_each(struct tt_regions, regions, &unwinder->processes)
		tt_unwinder_forget(unwinder, tt_map_key(regions));
	tt_images_clear(&unwinder->images);
	tt_generated_clear(&unwinder->generated);
}
