/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "replay/observer_fanout.h"

#define forward(fanout, what, value)                                              \
	({                                                                        \
		int result_ = 0;                                                  \
		for (size_t i_ = 0; !result_ && i_ < (fanout)->count; i_++) {     \
			const struct tt_observer *to_ = &(fanout)->observers[i_]; \
			result_ = to_->what ? to_->what(to_->context, value) : 0; \
		}                                                                 \
		result_;                                                          \
	})

static int forward_span(void *context, const struct tt_span *span)
{
	struct tt_observer_fanout *fanout = context;
	struct tt_span named = *span;

	if (span->work == TT_WORK_KERNEL && tt_is_mangled(span->name))
		named.name = tt_demangle_cached(&fanout->demangled, &fanout->demangler, span->name);
	return forward(fanout, span, &named);
}

static int forward_begin(void *context, uint64_t time)
{
	return forward((struct tt_observer_fanout *)context, begin, time);
}

static int forward_reading(void *context, const struct tt_meter_reading *reading)
{
	return forward((struct tt_observer_fanout *)context, reading, reading);
}

static int forward_note(void *context, const struct tt_note *note)
{
	return forward((struct tt_observer_fanout *)context, note, note);
}

static int forward_sum(void *context, const struct tt_sum *sum)
{
	return forward((struct tt_observer_fanout *)context, sum, sum);
}

struct tt_observer tt_observer_fanout_observer(struct tt_observer_fanout *fanout)
{
	return (struct tt_observer){ forward_begin, forward_span, forward_reading,
				     forward_note,  forward_sum,  fanout };
}

void tt_observer_fanout_clear(struct tt_observer_fanout *fanout)
{
	tt_demangle_cache_clear(&fanout->demangled);
}
