/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/governor/heap_cost.h"

#include <math.h>

#include "base/clock.h"
#include "base/units.h"
#include "session/attach/coverage_items.h"

/* The look ends at either, so that a target that floods pays for few hits. */
#define LOOK (100 * TT_MILLISECOND)
#define ENOUGH_HITS 6000
#define LOOK_STEP_US 1000

/* The entry and the exit of a malloc, and the entry of its free. Its stack costs one more. */
#define HITS_OF_A_PAIR 3
#define PRICE_OF_A_PAIR 4

/* A stack that is deep, new or out of the caches costs as much as so many hits in a tight loop. */
#define PRICE_OF_A_HARD_STACK 10

/* Between mallocs that are frequent enough to matter, the caches lose only so much. */
#define COLD_PARTS 8

/* Below this share, the cost is no cause for a warning. */
#define SMALL 0.1

/* Above this share, a target is held up so much that its rate tells nothing of the usual one. */
#define FLOOD 0.4

#define SHED \
	"calls of the heap came too fast to be recorded; --ring-size or --max-overhead may help"

/* In a second. */
static double count_pairs(const struct tt_capture *capture)
{
	uint64_t start = tt_now(), before = tt_capture_unrecorded(capture).outside, hits;

	do {
		usleep(LOOK_STEP_US);
		hits = tt_capture_unrecorded(capture).outside - before;
	} while (hits < ENOUGH_HITS && tt_now() - start < LOOK);
	return (double)hits / HITS_OF_A_PAIR * TT_SECOND / (double)(tt_now() - start);
}

/* To two digits. */
static uint64_t rounded(double number)
{
	double unit = pow(10, floor(log10(number)) - 1);

	return (uint64_t)(round(number / unit) * unit);
}

void tt_heap_cost_announce(struct tt_tracer *tracer)
{
	const struct tt_capture_begin_item *costs = &tt_capture_costs(tracer->capture)->hits;
	uint64_t price = PRICE_OF_A_PAIR * (uint64_t)costs->emulated_hit_ns;
	uint64_t hit = (uint64_t)costs->emulated_hit_ns + costs->cool_hit_ns;
	uint64_t most = HITS_OF_A_PAIR * hit + costs->cold_hit_ns / COLD_PARTS +
			PRICE_OF_A_HARD_STACK * (uint64_t)costs->emulated_hit_ns;
	bool runs = !tracer->options.command && tt_map_count(tracer->tracees);
	double rate = runs ? count_pairs(tracer->capture) : 0;
	double share = rate * (double)price / TT_SECOND;
	double most_share = rate * (double)most / TT_SECOND;
	const char *budget =
		tracer->options.last_ns ? "" : ", or limit that with --max-overhead 5%";
	struct tt_error outlook, message;

	if (share >= FLOOD && tracer->options.max_overhead)
		tt_error_set(&outlook, "the target allocates so often that the budget leaves room "
				       "for only short slices");
	else if (share >= FLOOD)
		tt_error_set(&outlook,
			     "the target allocates so often that probes will take most of its "
			     "time, and it may run many times slower. Keep the capture short%s",
			     budget);
	else if (share >= 0.001)
		tt_error_set(&outlook,
			     "at the target's present rate of about %s a second, that is %.2g%% to "
			     "%.*f%% of one thread's time",
			     tt_format_count(rounded(rate)).text, 100 * share, most_share < SMALL,
			     100 * most_share);
	else
		tt_error_set(&outlook,
			     "%sa thread that makes a million a second would take %.0f to %.0f "
			     "times as long",
			     runs ? "the target makes few just now, but " : "",
			     1 + (double)price / 1000, 1 + (double)most / 1000);
	tt_error_set(
		&message,
		"--heap costs about %s for each malloc with its free on this host, and %s with "
		"deep stacks and cold caches; %s",
		tt_format_duration(price).text, tt_format_duration(most).text, outlook.message);
	/* What a command is going to allocate, nobody knows. */
	if (runs && most_share < SMALL)
		tt_tell(&tracer->warnings, message.message);
	else
		tt_warn(&tracer->warnings, message.message);
}

int tt_heap_cost_note_shedding(struct tt_tracer *tracer)
{
	uint64_t since = tt_capture_heap_shed_at(tracer->capture);
	int result;

	if (!since)
		return 0;
	/* What was recorded before the interval must come before the word of it. */
	result = tt_capture_drain(tracer->capture);
	tt_capture_resume_heap(tracer->capture);
	tt_map_each(const struct tt_tracee, tracee, tracer->tracees)
		if (!result && tt_probed_fields(tracer, tracee) & TT_HEAP_FIELD)
			result = tt_emit_blind(tracer, tracee, since,
					       TT_HEAP_FIELD | TT_HEAP_FREES_FIELD, SHED);
	tt_warn(&tracer->warnings, SHED);
	return result;
}
