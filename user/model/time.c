/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/time.h"

#include <math.h>

#include "model/evidence.h"

#define Z_95 1.96

const char *const tt_state_names[] = {
	"running", "runnable", "throttled", "gil", "sync", "blocked", NULL,
};

const char *const tt_use_names[] = {
	"op", "pool", "spin", "model", "compile", "idle", "other", "unknown", NULL,
};

/* A thread of a pool that makes a whole call of the model is that call's own thread. */
bool tt_is_pool_work(struct tt_stack stack)
{
	for (size_t i = 0; i < stack.count && stack.frames[i].role != TT_ROLE_MODEL; i++)
		if (stack.frames[i].role == TT_ROLE_POOL)
			return true;
	return false;
}

/*
 * A server waits for a request by the same calls as a request waits for a database. Under an event
 * loop, only the loop's own poll is idleness. Of two polls, the outer one is judged.
 */
static bool waits_for_work(struct tt_stack stack, size_t poll)
{
	bool in_callback = false;

	for (size_t i = poll + 1; i < stack.count; i++) {
		const struct tt_frame *frame = &stack.frames[i];

		if (frame->role == TT_ROLE_LOOP)
			return !in_callback;
		if (frame->role && frame->role != TT_ROLE_IMPORT && frame->role != TT_ROLE_RANK)
			return false;
		in_callback |= frame->python;
	}
	return true;
}

/*
 * The innermost frame that says anything decides, so a barrier inside an op is spinning. But all
 * that a compiler calls is compiling.
 */
enum tt_use tt_use_of(struct tt_stack stack, const char *op)
{
	if (tt_stack_find_role(stack, TT_BIT(TT_ROLE_COMPILE)))
		return TT_USE_COMPILE;
	for (size_t i = 0; i < stack.count; i++) {
		switch (stack.frames[i].role) {
		case TT_ROLE_SPIN:
			return TT_USE_SPIN;
		case TT_ROLE_OP:
		case TT_ROLE_POOL:
		case TT_ROLE_MODEL:
			if (tt_is_pool_work(stack))
				return TT_USE_POOL;
			return *op ? TT_USE_OP : TT_USE_MODEL;
		case TT_ROLE_POLL:
			if (waits_for_work(stack, i))
				return TT_USE_IDLE;
			break;
		default:
			break;
		}
	}
	if (*op)
		return TT_USE_OP;
	return stack.count ? TT_USE_OTHER : TT_USE_UNKNOWN;
}

void tt_estimate_add(struct tt_estimate *sum, const struct tt_estimate *part)
{
	sum->ns += part->ns;
	sum->samples += part->samples;
	sum->variance += part->variance;
	sum->grain = fmax(sum->grain, part->grain);
}

void tt_estimate_bound(struct tt_estimate *sum, uint64_t whole_ns)
{
	double rest = 1 - fmin((double)sum->ns / (double)(whole_ns ?: 1), 1);

	sum->variance = fmin(sum->variance, sum->grain * (double)sum->ns * rest);
}

/*
 * The far end of the score interval. Two standard deviations would be too few where samples are
 * few, and would claim that a stack with all of them, or with none, has no error.
 */
uint64_t tt_estimate_error(const struct tt_estimate *estimate)
{
	double skew = Z_95 * Z_95 * estimate->grain / 2;
	double error = skew + sqrt(Z_95 * Z_95 * estimate->variance + skew * skew);

	return error < 0x1p63 ? (uint64_t)error : INT64_MAX;
}
