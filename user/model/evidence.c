/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/evidence.h"

#include "base/hash.h"

#define ROLE(name) TT_BIT(TT_ROLE_##name)

const struct tt_frame *tt_stack_find_role(struct tt_stack stack, uint32_t roles)
{
	for (size_t i = 0; i < stack.count; i++)
		if (roles & TT_BIT(stack.frames[i].role))
			return &stack.frames[i];
	return NULL;
}

static bool has_python(struct tt_stack stack)
{
	for (size_t i = 0; i < stack.count; i++)
		if (stack.frames[i].python)
			return true;
	return false;
}

/* How many frames lie inside the program's innermost one. An interpreter's never count as that. */
static size_t library_depth(struct tt_stack stack)
{
	bool python = has_python(stack);
	size_t depth = 0;

	for (; depth < stack.count; depth++) {
		const struct tt_frame *frame = &stack.frames[depth];

		if ((frame->own || frame->package) && frame->python == python)
			break;
	}
	return depth;
}

static bool polls(struct tt_stack stack)
{
	return tt_stack_find_role((struct tt_stack){ stack.frames, library_depth(stack) },
				  ROLE(POLL));
}

bool tt_stack_is_in_callback(struct tt_stack stack)
{
	const struct tt_frame *loop = tt_stack_find_role(stack, ROLE(LOOP));
	const struct tt_frame *own = stack.frames + library_depth(stack);

	if (!loop || own >= loop)
		return false;
	/* Where the loop is linked into the program, its own poll passes for the program's code. */
	return own->python || !(own->role == TT_ROLE_POLL || (own + 1 == loop && polls(stack)));
}

bool tt_stack_is_at_lock(struct tt_stack stack)
{
	const struct tt_frame *wait = tt_stack_find_role(stack, ROLE(LOCK) | ROLE(SPIN));

	return wait && wait->role == TT_ROLE_LOCK && !polls(stack);
}

/* A frame has one role, so a worker's only frame, or a stack that is cut short, shows just the
 * wait. */
static bool is_of_pool(struct tt_stack stack)
{
	return tt_stack_find_role(stack, ROLE(POOL)) ||
	       (tt_stack_find_role(stack, ROLE(SPIN)) && !has_python(stack) &&
		library_depth(stack) == stack.count);
}

enum tt_task tt_task_of(struct tt_stack stack, const char *op)
{
	const struct tt_frame *call = tt_stack_find_role(stack, ROLE(MODEL) | ROLE(IMPORT));

	if (tt_stack_find_role(stack, ROLE(COMPILE)))
		return TT_TASK_COMPILE;
	if (tt_stack_find_role(stack, ROLE(LOAD)))
		return TT_TASK_LOAD;
	if (call)
		return call->role == TT_ROLE_MODEL ? TT_TASK_MODEL : TT_TASK_IMPORT;
	if (!*op && is_of_pool(stack))
		return TT_TASK_POOL;
	if (*op || tt_stack_find_role(stack, ROLE(OP) | ROLE(SPIN) | ROLE(SYNC)))
		return TT_TASK_OP;
	if (tt_stack_find_role(stack, ROLE(LOOP)))
		return tt_stack_is_in_callback(stack) ? TT_TASK_OTHER : TT_TASK_IDLE;
	return polls(stack) ? TT_TASK_IDLE : TT_TASK_OTHER;
}

uint64_t tt_stack_site_key(struct tt_stack stack)
{
	size_t depth = library_depth(stack);
	uint64_t hash = 0;

	if (depth && depth == stack.count)
		depth = tt_stack_call_site(stack) - stack.frames;
	for (; depth < stack.count; depth++) {
		const struct tt_frame *frame = &stack.frames[depth];

		/* The frames of an interpreter between two lines differ with how warm they are. */
		if (frame->python || frame->own || !hash)
			hash = tt_mix(tt_mix(tt_mix(hash, (uintptr_t)frame->function),
					     (uintptr_t)frame->file),
				      frame->line);
	}
	return hash;
}
