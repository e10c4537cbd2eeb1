/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/device/drivers.h"

#include "analysis/core/reducer.h"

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

TT_PROCESS_STATE(drivers, struct tt_map, state_of);

struct tt_map *tt_drivers_of(const struct tt_process *process)
{
	return state_of(process);
}

struct tt_driver *tt_driver_find(const struct tt_process *process,
				 const struct tt_known_spec *known)
{
	return tt_map_find(tt_drivers_of(process), known->spec.pack);
}

struct tt_driver *tt_driver_of(const struct tt_process *process, const struct tt_known_spec *known)
{
	return tt_map_obtain(tt_drivers_of(process), known->spec.pack, sizeof(struct tt_driver));
}

struct tt_handle *tt_driver_handle(struct tt_driver *driver, uint64_t id)
{
	struct tt_handle *oldest = tt_map_oldest(&driver->handles);

	if (tt_map_lacks_room(&driver->handles, id, TT_MAX_HANDLES))
		tt_vector_clear(&oldest->clock);
	return tt_map_obtain_evicting(&driver->handles, id, sizeof(struct tt_handle),
				      TT_MAX_HANDLES);
}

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
	return tt_map_obtain_evicting(&driver->threads, hit->record->thread,
				      sizeof(struct context_stack), TT_MAX_HANDLES);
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
	slot = tt_map_obtain_evicting(&driver->contexts, id, sizeof(*slot), TT_MAX_HANDLES);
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

/* Forgets all but the figures and, unless the program is gone, the names of kernels. */
static void reset(struct tt_driver *driver, bool program_gone)
{
	tt_map_each(struct tt_stream, stream, &driver->streams) {
		stream->completed = stream->submitted;
		stream->graph = NULL;
		/* Its handle may stand for another kind of stream by the next capture. */
		stream->dependent = stream->listed = stream->unordered = false;
		tt_vector_clear(&stream->after);
	}
	tt_map_each(struct tt_handle, handle, &driver->handles)
		tt_vector_clear(&handle->clock);
	tt_map_clear(&driver->handles);
	tt_map_clear(&driver->threads);
	tt_vector_clear(&driver->dependent);
	tt_vector_clear(&driver->awaited);
	tt_vector_clear(&driver->enqueues);
	if (!program_gone)
		return;
	tt_map_clear(&driver->contexts);
	tt_map_clear(&driver->kernels);
	driver->first_context = 0;
	driver->timed = false;
}

static int end(struct tt_process *process, enum tt_end why)
{
	tt_map_each(struct tt_driver, driver, tt_drivers_of(process))
		reset(driver, why != TT_END_CAPTURE);
	return 0;
}

static void destroy_process(struct tt_process *process)
{
	tt_map_each(struct tt_driver, driver, tt_drivers_of(process)) {
		reset(driver, true);
		tt_map_clear(&driver->streams);
	}
	tt_map_clear(tt_drivers_of(process));
}

const struct tt_reducer tt_drivers_reducer = {
	.calls = {
		{ TT_ON(CONTEXT), .exit = exit_context },
		{ TT_ON(SWITCH), .exit = exit_switch },
	},
	.end = end,
	.destroy_process = destroy_process,
};
