/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/reducer.h"

#include "../stream.h"

TestSuite(reducer, .init = stream_open, .fini = stream_close);

Test(reducer, every_event_that_makes_calls_has_an_exit_handler_but_the_begin_of_a_pause)
{
	for (enum tt_event event = 0; event < TT_EVENT_COUNT; event++)
		cr_assert_eq(!!tt_dispatch.events[event].exit[0],
			     TT_CALL_EVENTS >> event & 1 && event != TT_EVENT_PAUSE_BEGIN, "%s",
			     tt_event_name(event));
}

Test(reducer, no_type_of_item_is_taken_without_its_struct)
{
	uint64_t data = 1;

	for (enum tt_item_type type = 0; type < TT_ITEM_TYPE_COUNT; type++)
		cr_assert_eq(stream.sink.put(stream.sink.context,
					     &(struct tt_item){ type, &data, 1, "text" }),
			     -EBADMSG, "%u", type);
}

static int refuse(void *context, const struct tt_note *note)
{
	(void)note;
	++*(int *)context;
	return -ENOSPC;
}

Test(reducer, the_error_of_an_observer_is_that_of_the_item)
{
	struct tt_mark_item mark = { stream.time };
	int notes = 0;
	struct tt_observer observer = { .note = refuse, .context = &notes };

	tt_analysis_observe(stream.analysis, &observer);
	cr_assert_eq(try_put(TT_ITEM_MARK, &mark, "here"), -ENOSPC);
	allocate(0x1000, 16);
	cr_assert_eq(notes, 1);
	cr_assert_eq(tt_analysis_end_observing(stream.analysis, NULL), -ENOSPC);
}
