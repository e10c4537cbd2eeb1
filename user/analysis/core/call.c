/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/call.h"

bool tt_call_evaluate(const struct tt_call *call, enum tt_operand operand, uint64_t *result)
{
	const struct tt_probe_spec *spec = &call->known->spec;
	unsigned int index = call->known->bare[operand];

	if (!tt_probe_spec_has(spec, operand))
		return false;
	if (index == TT_NOT_BARE)
		return tt_probe_spec_evaluate(spec, operand, &call->values, result);
	if (!(call->values.known & TT_BIT(index)))
		return false;
	*result = call->values.items[index];
	return true;
}

uint64_t tt_call_value(const struct tt_call *call, enum tt_operand operand)
{
	uint64_t value;

	return tt_call_evaluate(call, operand, &value) ? value : 0;
}

bool tt_call_denies(const struct tt_call *call, enum tt_operand operand)
{
	uint64_t value;

	return tt_call_evaluate(call, operand, &value) && !value;
}

bool tt_call_device(const struct tt_call *call, int32_t *device)
{
	uint64_t value;

	if (!tt_call_evaluate(call, TT_OPERAND_DEVICE, &value) || value > INT32_MAX)
		return false;
	*device = (int32_t)value;
	return true;
}

uint32_t tt_call_origin(const struct tt_hit *hit, const struct tt_call *call)
{
	return tt_stacks_origin(&hit->analysis->stacks, call->op, call->stack);
}

bool tt_call_succeeded(const struct tt_call *call)
{
	return call->ending == TT_RETURNED && !tt_call_denies(call, TT_OPERAND_OK);
}

bool tt_hit_has_attachment(const struct tt_hit *hit)
{
	return hit->hook->hook.flags & TT_HOOK_ATTACHMENT &&
	       !(hit->record->unreadable & TT_UNREADABLE_ATTACHMENT);
}

struct tt_call *tt_call_outer(const struct tt_thread *thread, const struct tt_call *call,
			      enum tt_event event)
{
	if (!(call->outer_events >> event & 1))
		return NULL;
	for (size_t depth = call - thread->calls.items; depth--;) {
		struct tt_call *outer = &thread->calls.items[depth];
		const struct tt_probe_spec *spec = &outer->known->spec;

		if (!outer->transparent && spec->event == event &&
		    spec->tier == call->known->spec.tier)
			return outer;
	}
	return NULL;
}

void tt_values_read(struct tt_values *values, const struct tt_hook *hook,
		    const struct tt_record *record)
{
	if (!record->count)
		return;
#pragma GCC unroll 12
	for (unsigned int index = 0; index < TT_MAX_VALUES; index++) {
		unsigned int slot = hook->slots[index];

		if (slot >= record->count || record->unreadable & TT_BIT(slot))
			continue;
		values->items[index] = record->values[slot];
		values->known |= TT_BIT(index);
	}
}

bool tt_call_is_wait(const struct tt_call *call)
{
	enum tt_event event = call->known->spec.event;

	return !call->transparent && !call->lingering &&
	       (event == TT_EVENT_SYNC ||
		(event == TT_EVENT_ENQUEUE && tt_call_value(call, TT_OPERAND_BLOCKING)));
}
