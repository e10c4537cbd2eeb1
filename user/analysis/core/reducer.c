/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/reducer.h"

#include <assert.h>

struct tt_dispatch tt_dispatch = { .analysis_size = sizeof(struct tt_analysis),
				   .process_size = sizeof(struct tt_process),
				   .thread_size = sizeof(struct tt_thread) };

#define append(list, callback)                            \
	do {                                              \
		size_t at_ = 0;                           \
		while ((list)[at_])                       \
			at_++;                            \
		(list)[at_] = (callback);                 \
		assert(!(list)[TT_ARRAY_SIZE(list) - 1]); \
	} while (0)

static void reserve(size_t *total, struct tt_state *state)
{
	state->offset = (*total + 7) & ~(size_t)7;
	*total = state->offset + state->size;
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

void tt_reducers_add(const struct tt_reducer *reducer, struct tt_state *analysis,
		     struct tt_state *process, struct tt_state *thread)
{
	reserve(&tt_dispatch.analysis_size, analysis);
	reserve(&tt_dispatch.process_size, process);
	reserve(&tt_dispatch.thread_size, thread);
	append(tt_dispatch.reducers, reducer);
	append(tt_dispatch.observe, reducer->observe);
	for (enum tt_item_type type = 0; type < TT_ITEM_TYPE_COUNT; type++)
		append(tt_dispatch.items[type], reducer->items[type]);
	for (size_t index = 0; index < TT_MAX_HANDLERS; index++)
		add_handler(&reducer->calls[index]);
}
