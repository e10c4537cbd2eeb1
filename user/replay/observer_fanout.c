/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "replay/observer_fanout.h"

#define pass_on(relay, what, value)                                               \
	({                                                                        \
		int result_ = 0;                                                  \
		for (size_t i_ = 0; !result_ && i_ < (relay)->count; i_++) {      \
			const struct tt_observer *to_ = &(relay)->observers[i_];  \
			result_ = to_->what ? to_->what(to_->context, value) : 0; \
		}                                                                 \
		result_;                                                          \
	})

static int relay_span(void *context, const struct tt_span *span)
{
	struct tt_observer_fanout *relay = context;
	struct tt_span named = *span;

	if (span->work == TT_WORK_KERNEL && tt_is_mangled(span->name))
		named.name = tt_demangled_name(&relay->demangled, &relay->demangler, span->name);
	return pass_on(relay, span, &named);
}

static int relay_begin(void *context, uint64_t time)
{
	return pass_on((struct tt_observer_fanout *)context, begin, time);
}

static int relay_reading(void *context, const struct tt_meter_reading *reading)
{
	return pass_on((struct tt_observer_fanout *)context, reading, reading);
}

static int relay_note(void *context, const struct tt_note *note)
{
	return pass_on((struct tt_observer_fanout *)context, note, note);
}

static int relay_sum(void *context, const struct tt_sum *sum)
{
	return pass_on((struct tt_observer_fanout *)context, sum, sum);
}

struct tt_observer tt_observer_fanout_observer(struct tt_observer_fanout *relay)
{
	return (struct tt_observer){ relay_begin, relay_span, relay_reading,
				     relay_note,  relay_sum,  relay };
}

void tt_observer_fanout_clear(struct tt_observer_fanout *relay)
{
	tt_demangled_clear(&relay->demangled);
}
