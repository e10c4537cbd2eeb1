/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/reducer.h"

#include <assert.h>

struct tt_dispatch tt_dispatch;

#define append(list, callback)                        \
	do {                                          \
		size_t at_ = 0;                       \
		while ((list)[at_])                   \
			at_++;                        \
		(list)[at_] = (callback);             \
		assert(!(list)[TT_MAX_HANDLERS - 1]); \
	} while (0)

/* Returns where the state begins.  */
static size_t reserve(size_t *total, size_t size)
{
	size_t offset = (*total + 7) & ~(size_t)7;

	*total = offset + size;
	return offset;
}

static void add_handler(const struct tt_handler *handler)
{
	for (enum tt_event event = 0; event < TT_EVENT_COUNT; event++) {
		if (!(handler->events >> event & 1))
			continue;
		append(tt_dispatch.events[event].enter, handler->enter);
		append(tt_dispatch.events[event].exit, handler->exit);
		tt_dispatch.events[event].large |= handler->large;
		tt_dispatch.events[event].lingers |= handler->lingers;
	}
}

void tt_reducers_register(const struct tt_reducer *const *reducers)
{
	struct tt_state_sizes *size = &tt_dispatch.size;

	tt_dispatch.reducers = reducers;
	*size = (struct tt_state_sizes){ sizeof(struct tt_analysis), sizeof(struct tt_process),
					 sizeof(struct tt_thread) };
	for (size_t number = 0; reducers[number]; number++) {
		const struct tt_reducer *reducer = reducers[number];

		tt_dispatch.offsets[number] =
			(struct tt_state_sizes){ reserve(&size->analysis, reducer->size.analysis),
						 reserve(&size->process, reducer->size.process),
						 reserve(&size->thread, reducer->size.thread) };
		for (enum tt_item_type type = 0; type < TT_ITEM_TYPE_COUNT; type++)
			append(tt_dispatch.items[type], reducer->items[type]);
		for (size_t index = 0; index < TT_MAX_HANDLERS; index++)
			add_handler(&reducer->calls[index]);
		append(tt_dispatch.observe, reducer->observe);
	}
}
