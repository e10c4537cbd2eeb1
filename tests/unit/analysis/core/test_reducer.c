/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/reducer.h"

#include <pthread.h>

#include "../stream.h"

TestSuite(reducer, .init = stream_open, .fini = stream_close);

Test(reducer, every_event_that_makes_calls_has_an_exit_handler_unless_it_is_over_at_its_entry)
{
	uint64_t exiting =
		TT_CALL_EVENTS &
		~(TT_ON(PAUSE_BEGIN) | TT_ON(HEAP_FREE) | TT_ON(OTHER_HEAP) | TT_ON(MAPPING_BEGIN) |
		  TT_ON(MAPPING_END) | TT_ON(TENSOR) | TT_ON(TRANSFER_BEGIN) |
		  TT_ON(TRANSFER_BUFFER) | TT_ON(BATCH) | TT_ON(COMPILE_BEGIN) |
		  TT_ON(COMPILE_NAME) | TT_ON(TRACING_BEGIN) | TT_ON(TRACING_END));

	for (enum tt_event event = 0; event < TT_EVENT_COUNT; event++)
		cr_assert_eq(!!tt_dispatch.events[event].exit[0], exiting >> event & 1, "%s",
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

/* Returns how many marks its own analysis has reported. */
static void *put_marks(void *count)
{
	tt_cleanup(tt_analysis_free) struct tt_analysis *analysis = NULL;
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	struct tt_mark_item mark = { 1 };
	struct tt_sink sink;

	if (tt_analysis_new(&analysis))
		return NULL;
	sink = tt_analysis_sink(analysis);
	for (uintptr_t index = 0; index < (uintptr_t)count; index++)
		tt_sink_put(&sink, TT_ITEM_MARK, &mark, "here");
	return tt_analysis_report(analysis, &report) ? NULL : (void *)report->marks.count;
}

/* Its suite has no fixture, so these are the first analyses of their process. */
Test(reducer_registration, analyses_that_begin_at_once_share_no_state)
{
	pthread_t threads[8];
	void *count;

	for (uintptr_t index = 0; index < TT_ARRAY_SIZE(threads); index++)
		cr_assert_eq(pthread_create(&threads[index], NULL, put_marks, (void *)(index + 1)),
			     0);
	for (uintptr_t index = 0; index < TT_ARRAY_SIZE(threads); index++) {
		cr_assert_eq(pthread_join(threads[index], &count), 0);
		cr_assert_eq((uintptr_t)count, index + 1);
	}
}
