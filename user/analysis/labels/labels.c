/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Pairs the begins and ends of labelled ranges. A range outlives the call
 * that begins it, and may end on another thread, so it is on no thread's stack of calls.
 */
#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/labels/ranges.h"
#include "analysis/labels/sums.h"
#include "analysis/named_metrics.h"
#include "base/hash.h"

#define LABEL_EVENTS (TT_ON(LABEL_BEGIN) | TT_ON(LABEL_END))

struct labels {
	struct tt_map open; /* struct tt_label_range, by the order of their begins */
	uint64_t begun;
	bool probed;
	struct tt_coverage coverage;
};

struct process_labels {
	struct tt_label_lists lists;
	uint64_t blind_until;
};

/* What a thread has begun last, if it has ended nothing since. */
struct latest {
	uint32_t name, space;
	bool may_repeat;
};

TT_ANALYSIS_STATE(labels, struct labels, labels_of);
TT_PROCESS_STATE(labels, struct process_labels, state_of);
TT_THREAD_STATE(labels, struct latest, latest_of);
TT_CALL_STATE(uint32_t, name_of);

static void forget(struct labels *labels, struct tt_label_range *range)
{
	tt_label_lists_remove(range);
	tt_map_remove(&labels->open, range);
}

static void give_up(struct tt_analysis *analysis, struct tt_label_range *range)
{
	if (!range->silent)
		tt_label_count_unfinished(analysis, range->name);
	forget(labels_of(analysis), range);
}

/* Ranges that one end chooses among have the same key. */
static uint64_t key_of(const struct tt_hit *hit, const struct tt_call *call)
{
	uint64_t key = tt_mix(0, call->known->space);

	if (tt_probe_spec_has(&call->known->spec, TT_OPERAND_ID))
		return tt_mix(key, tt_call_value(call, TT_OPERAND_ID));
	key = tt_mix(~key, tt_map_key(hit->thread));
	return tt_mix(key, tt_call_value(call, TT_OPERAND_STACK));
}

static bool is_drawn(const struct tt_call *call)
{
	return call->span || (tt_call_event_bit(call) & (TT_ON(STEP) | TT_ON(LAYER)) &&
			      !call->transparent && !call->lingering);
}

static uint64_t start_of_call_around(const struct tt_thread *thread, const struct tt_call *call)
{
	for (size_t depth = call - thread->calls.items; depth--;)
		if (is_drawn(&thread->calls.items[depth]))
			return thread->calls.items[depth].start;
	return 0;
}

static bool counts(const struct tt_hit *hit, const struct tt_call *call)
{
	uint64_t id;

	if (!tt_call_succeeded(call))
		return false;
	if (!tt_probe_spec_has(&call->known->spec, TT_OPERAND_ID) ||
	    tt_call_evaluate(call, TT_OPERAND_ID, &id))
		return true;
	tt_domain_lower(&labels_of(hit->analysis)->coverage, TT_PARTIAL,
			"the identities of some ranges could not be read");
	return false;
}

static int enter_begin(const struct tt_hit *hit, struct tt_call *call)
{
	int name = tt_label_read(hit, call);

	*name_of(call) = name;
	return TT_MIN(name, 0);
}

static int open_range(const struct tt_hit *hit, uint64_t key, struct tt_label_range begun)
{
	struct labels *labels = labels_of(hit->analysis);
	struct tt_label_range *range;

	if (tt_map_count(&labels->open) == TT_MAX_OPEN_LABELS) {
		give_up(hit->analysis, tt_map_oldest(&labels->open));
		tt_domain_lower(&labels->coverage, TT_PARTIAL,
				"too many ranges were open at once, and the oldest were given up");
	}
	range = tt_map_obtain(&labels->open, labels->begun++, sizeof(*range));
	if (!range)
		return -ENOMEM;
	*range = begun;
	if (!tt_label_lists_add(&state_of(hit->process)->lists, key, range))
		return 0;
	tt_map_remove(&labels->open, range);
	return -ENOMEM;
}

static int exit_begin(const struct tt_hit *hit, struct tt_call *call)
{
	struct latest *latest = latest_of(hit->thread), before = *latest;
	uint32_t name = *name_of(call), space = call->known->space;
	struct tt_label_range *replaced, begun;
	uint64_t key, id;

	if (!counts(hit, call))
		return 0;
	*latest = (struct latest){ .name = name, .space = space };
	if (before.may_repeat && before.name == name && before.space == space)
		return 0;
	key = key_of(hit, call);
	id = tt_call_value(call, TT_OPERAND_ID);
	replaced = id ? tt_label_newest(&state_of(hit->process)->lists.peers, key) : NULL;
	if (replaced)
		give_up(hit->analysis, replaced);
	begun = (struct tt_label_range){
		.name = name,
		.tid = tt_map_key(hit->thread),
		.anonymous = !id && tt_probe_spec_has(&call->known->spec, TT_OPERAND_ID),
		.silent = name > TT_LABEL_OTHER && before.name == name && before.space != space,
		.start = call->end,
		.call_start = start_of_call_around(hit->thread, call),
	};
	return open_range(hit, key, begun);
}

static int exit_repeat(const struct tt_hit *hit, struct tt_call *call)
{
	latest_of(hit->thread)->may_repeat |= tt_call_succeeded(call);
	return 0;
}

/* On its thread's track a span must hold whole spans, and lie inside one. */
static void observe(const struct tt_process *process, const struct tt_label_range *range,
		    struct tt_span span)
{
	span.kind = TT_SPAN_LABEL;
	span.name = tt_label_name(process->analysis, range->name);
	span.tid = range->tid;
	span.start = range->start;
	span.straddles |= !range->thread ||
			  range != tt_label_newest(&state_of(process)->lists.threads, range->tid);
	tt_observe_span(process, &span);
}

/* Ranges that end in turn cover each instant of the one around them once, even if they overlap. */
static void cover(struct tt_label_range *outer, uint64_t start, uint64_t end)
{
	outer->inner_ns += end - TT_MIN(end, TT_MAX(start, outer->inner_until));
	outer->inner_until = TT_MAX(outer->inner_until, end);
}

static int count_range(const struct tt_hit *hit, const struct tt_call *call,
		       const struct tt_label_range *range)
{
	uint64_t end = TT_MAX(call->start, range->start), length = end - range->start;
	struct labels *labels = labels_of(hit->analysis);
	bool untimed = range->anonymous && range->peers->mixed;

	if (tt_count_for_metrics(hit->process, TT_NAMED_LABEL,
				 tt_label_name(hit->analysis, range->name), .count = 1,
				 .ns = untimed ? 0 : length))
		return -ENOMEM;
	if (range->anonymous)
		tt_domain_lower(
			&labels->coverage, TT_INFERRED,
			"some ranges had no identity, so each end was taken for that of the "
			"latest begin: a range may have been longer than it seems");
	if (untimed)
		return tt_label_count_untimed(hit->analysis, range->name);
	if (tt_label_outer(range))
		cover(tt_label_outer(range), range->start, end);
	if (hit->analysis->observer)
		observe(hit->process, range,
			(struct tt_span){
				.end = end,
				.straddles = range->tid != tt_map_key(hit->thread) ||
					     range->call_start !=
						     start_of_call_around(hit->thread, call) });
	return tt_label_count(hit->analysis, range->name, length,
			      length - TT_MIN(length, range->inner_ns));
}

/* An end with no begin is that of a range from before the window, or from before a fork. */
static int exit_end(const struct tt_hit *hit, struct tt_call *call)
{
	struct process_labels *state = state_of(hit->process);
	struct labels *labels = labels_of(hit->analysis);
	struct tt_label_range *range;
	int result;

	if (!counts(hit, call))
		return 0;
	*latest_of(hit->thread) = (struct latest){ 0 };
	range = tt_label_newest(&state->lists.peers, key_of(hit, call));
	if (!range)
		return 0;
	if (range->silent || range->start < state->blind_until) {
		give_up(hit->analysis, range);
		return 0;
	}
	result = count_range(hit, call, range);
	forget(labels, range);
	return result;
}

/* Their ends may have gone unseen, and a later end must not be taken for theirs. */
static void give_up_all(struct tt_process *process)
{
	const struct tt_label_list *list;

	while ((list = tt_map_oldest(&state_of(process)->lists.peers)))
		give_up(process->analysis, TAILQ_FIRST(&list->ranges));
}

static int put_blind(const struct tt_input *input)
{
	const struct tt_blind_item *data = input->data;
	struct process_labels *state = state_of(input->process);

	if ((data->fields & TT_ALL_FIELDS) == TT_ALL_FIELDS)
		state->blind_until = TT_MAX(state->blind_until, data->end);
	return 0;
}

static int probed(struct tt_process *process, const struct tt_probe_change *change)
{
	if (!(LABEL_EVENTS >> change->known->spec.event & 1))
		return 0;
	if (change->status == TT_PROBE_STATUS_WITHDRAWN)
		give_up_all(process);
	if (change->status == TT_PROBE_STATUS_PROBED &&
	    change->known->spec.event == TT_EVENT_LABEL_BEGIN)
		labels_of(process->analysis)->probed = true;
	return 0;
}

static int end(struct tt_process *process, enum tt_end why)
{
	struct tt_analysis *analysis = process->analysis;
	uint64_t until =
		why == TT_END_CAPTURE ? tt_stream_capture_end(analysis) : process->last_hit;

	tt_map_each(struct tt_label_list, list, &state_of(process)->lists.threads) {
		const struct tt_label_range *range;

		TAILQ_FOREACH(range, &list->ranges, in_thread)
		if (analysis->observer && !tt_process_may_have_lost(process))
			observe(process, range,
				(struct tt_span){ .ending = TT_SPAN_UNFINISHED,
						  .end = TT_MAX(until, range->start),
						  .straddles = true });
	}
	give_up_all(process);
	return 0;
}

static void report_coverage(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_coverage *domain = &report->domains[TT_DOMAIN_LABELS];
	const struct labels *labels = labels_of(analysis);

	if (!labels->probed)
		tt_domain_lower(domain, TT_UNAVAILABLE,
				tt_coverage_why_unprobed(analysis, LABEL_EVENTS, report)
					?: "no function that begins a label was probed");
	tt_coverage_share_misses(analysis, LABEL_EVENTS, report, TT_DOMAIN_LABELS);
	tt_domain_lower(domain, labels->coverage.status, labels->coverage.reason);
}

const struct tt_reducer tt_labels_reducer = {
	.items[TT_ITEM_BLIND] = put_blind,
	.calls = {
		{ TT_ON(LABEL_BEGIN), .enter = enter_begin, .exit = exit_begin },
		{ TT_ON(LABEL_END), .exit = exit_end },
		{ TT_ON(LABEL_REPEAT), .exit = exit_repeat },
	},
	.probed = probed,
	.lost = give_up_all,
	.end = end,
	.report = report_coverage,
	.destroy_process = give_up_all,
};
