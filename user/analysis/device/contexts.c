/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/device/contexts.h"

#define MAX_NESTED_CONTEXTS 8

struct context {
	uint64_t id;
	uint64_t key; /* see tt_driver_context() */
	bool has_device;
	int32_t device;
};

struct context_stack {
	struct context items[MAX_NESTED_CONTEXTS];
	size_t top;
};

static const struct context *current(const struct tt_driver *driver, uint32_t tid)
{
	static const struct context unknown;
	const struct context_stack *stack = tt_map_find(&driver->threads, tid);

	return stack ? &stack->items[stack->top] : &unknown;
}

/* Most processes have one context, which threads from before the window are using unseen. */
uint64_t tt_driver_context(const struct tt_driver *driver, uint64_t context)
{
	return context == driver->first_context || !driver->first_context ? 0 : context;
}

uint64_t tt_driver_current_context(const struct tt_driver *driver, uint32_t tid)
{
	return current(driver, tid)->key;
}

int32_t tt_driver_device(const struct tt_hit *hit, const struct tt_call *call)
{
	const struct tt_driver *driver = tt_driver_find(hit->process, call->known);
	const struct context *context;
	const int32_t *known;
	int32_t device;

	if (tt_call_device(call, &device))
		return device;
	if (!driver || !hit->record)
		return TT_UNKNOWN_DEVICE;
	context = current(driver, hit->record->thread);
	known = context->has_device ? &context->device
				    : tt_map_find(&driver->contexts, context->id);
	return known ? *known : TT_UNKNOWN_DEVICE;
}

static struct context_stack *stack_of(const struct tt_hit *hit, struct tt_driver *driver)
{
	return tt_driver_remember(&driver->threads, hit->record->thread,
				  sizeof(struct context_stack));
}

static int exit_context(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_driver *driver = tt_driver_of(hit->process, call->known);
	struct context_stack *stack;
	int32_t device, *slot;
	uint64_t id = tt_call_value(call, TT_OPERAND_ID);

	if (!driver)
		return -ENOMEM;
	if (!tt_call_succeeded(call) || !tt_call_device(call, &device))
		return 0;
	if (!tt_probe_spec_has(&call->known->spec, TT_OPERAND_ID)) {
		stack = stack_of(hit, driver);
		if (!stack)
			return -ENOMEM;
		stack->items[stack->top].has_device = true;
		stack->items[stack->top].device = device;
		id = stack->items[stack->top].id;
	}
	if (!id)
		return 0;
	slot = tt_driver_remember(&driver->contexts, id, sizeof(*slot));
	if (!slot)
		return -ENOMEM;
	*slot = device;
	return 0;
}

static int exit_switch(const struct tt_hit *hit, struct tt_call *call)
{
	uint16_t flags = call->known->spec.flags;
	struct context_stack *stack;
	struct context next = { 0 };
	struct tt_driver *driver;

	if (!tt_call_succeeded(call))
		return 0;
	driver = tt_driver_of(hit->process, call->known);
	stack = driver ? stack_of(hit, driver) : NULL;
	if (!stack)
		return -ENOMEM;
	if (flags & TT_PROBE_POP && stack->top) {
		stack->top--;
		return 0;
	}
	if (flags & TT_PROBE_PUSH && stack->top + 1 < MAX_NESTED_CONTEXTS)
		stack->top++;
	next.has_device = tt_call_device(call, &next.device);
	next.key = next.device;
	if (!(flags & TT_PROBE_POP) && tt_call_evaluate(call, TT_OPERAND_ID, &next.id)) {
		driver->first_context = driver->first_context ?: next.id;
		next.key = tt_driver_context(driver, next.id);
	}
	stack->items[stack->top] = next;
	return 0;
}

const struct tt_reducer tt_contexts_reducer = {
	.calls = {
		{ TT_ON(CONTEXT), .exit = exit_context },
		{ TT_ON(SWITCH), .exit = exit_switch },
	},
};
