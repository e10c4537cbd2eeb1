/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/coverage.h"

#include "analysis/core/heap_coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"

#define MAX_WAITING_BLINDS 65536

#define NO_OPS "no function that runs ops was probed in the target"
#define NO_DEVICE "no device runtime or driver was found in the target"

/* Why a field is unavailable, when nothing says better. A pairing has the reason of its halves. */
static const char *const default_reasons[TT_FIELD_COUNT] = {
	[TT_FIELD_WALLCLOCK] = NO_OPS,
	[TT_FIELD_OP_SELF] = NO_OPS,
	[TT_FIELD_KERNEL] = NO_DEVICE,
	[TT_FIELD_MEMCPY] = NO_DEVICE,
	[TT_FIELD_ALLOCATIONS] = "no function that allocates tensors was probed in the target",
	[TT_FIELD_FREES] = "no function that frees tensors was probed in the target",
	[TT_FIELD_SEGMENT_ALLOCATIONS] =
		"no function that gets memory from the OS or a driver was probed in the target",
	[TT_FIELD_SEGMENT_FREES] =
		"no function that returns memory to the OS or a driver was probed in the target",
	[TT_FIELD_ENQUEUE_BEGINS] = NO_DEVICE,
	[TT_FIELD_ENQUEUE_ENDS] = NO_DEVICE,
	[TT_FIELD_HOST_SYNCS] = NO_DEVICE,
	[TT_FIELD_WAITS] = NO_DEVICE,
	[TT_FIELD_NOTIFICATIONS] = NO_DEVICE,
};

uint32_t tt_coverage_fed(const struct tt_process *process)
{
	uint32_t fed = process->coverage.probed_fields;

	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++) {
		const struct tt_tier_fields *fields = &tt_tier_fields[tier];
		uint32_t halves = TT_BIT(fields->allocations) | TT_BIT(fields->frees);
		uint32_t paired = TT_BIT(fields->pairing) | TT_BIT(fields->verdict);

		fed = (~fed & halves) ? fed & ~paired : fed | paired;
	}
	return fed;
}

bool tt_coverage_is_paired(const struct tt_process *process, enum tt_tier tier)
{
	return tt_coverage_fed(process) & TT_BIT(tt_tier_fields[tier].pairing);
}

uint32_t tt_coverage_flaws(const struct tt_process *process, const struct tt_known_spec *known)
{
	const uint32_t *flaws = tt_map_find(&process->coverage.flaws, known->number);

	return flaws ? *flaws : 0;
}

/* Such a gap hides no call, so it lowers nothing until a call that counts takes the jump. */
static bool hides_only_time(const struct tt_gap *gap)
{
	enum tt_event event = gap->known->spec.event;

	return (event == TT_EVENT_ENQUEUE || event == TT_EVENT_SYNC) &&
	       gap->status == TT_PROBE_STATUS_UNTIMED;
}

bool tt_coverage_loses_time(const struct tt_process *process, const struct tt_known_spec *known)
{
	tt_vector_each(gap, &process->coverage.gaps)
		if (gap->known == known && hides_only_time(gap))
			return true;
	return false;
}

static int add_gap(struct tt_process *process, struct tt_gap added)
{
	struct tt_process_coverage *coverage = &process->coverage;

	tt_vector_each(gap, &coverage->gaps)
		if (gap->known == added.known && gap->status == added.status &&
		    !strcmp(gap->reason, added.reason))
			return 0;
	if (coverage->gaps.count < TT_MAX_ROWS)
		return tt_vector_push(&coverage->gaps, added);
	coverage->unlisted_gaps++;
	tt_coverage_lower(process, added.known->fields, TT_PARTIAL, added.reason);
	return 0;
}

static void remove_missing(struct tt_process_coverage *coverage, const struct tt_known_spec *known)
{
	for (size_t index = coverage->gaps.count; index--;)
		if (coverage->gaps.items[index].known == known &&
		    coverage->gaps.items[index].status == TT_PROBE_STATUS_MISSING)
			tt_vector_remove(&coverage->gaps, index);
}

uint32_t tt_coverage_owner(const struct tt_process *process, const struct tt_known_spec *known)
{
	for (size_t i = 0; i < TT_MAX_OWNERS && known->owners[i]; i++)
		if (known->owners[i] != known->space &&
		    tt_map_find(&process->coverage.owned_spaces, known->owners[i]))
			return known->owners[i];
	return 0;
}

int tt_coverage_set_status(struct tt_process *process, const struct tt_known_spec *known,
			   enum tt_probe_status status, const char *reason)
{
	struct tt_process_coverage *coverage = &process->coverage;
	uint32_t *flaws = tt_map_obtain(&coverage->flaws, known->number, sizeof(*flaws));
	struct tt_probe_change change = { .known = known, .status = status, .reason = reason };

	if (!flaws)
		return -ENOMEM;
	change.was_flawed = *flaws;
	if (status == TT_PROBE_STATUS_PROBED) {
		coverage->probed_fields |= known->fields & TT_ALL_FIELDS;
		if (known->spec.event == TT_EVENT_ALLOC &&
		    !tt_map_obtain(&coverage->owned_spaces, known->space, sizeof(bool)))
			return -ENOMEM;
	} else if (status == TT_PROBE_STATUS_FOUND) {
		*flaws &= ~TT_BIT(TT_PROBE_STATUS_MISSING);
		remove_missing(coverage, known);
	} else {
		*flaws |= TT_BIT(status);
	}
	if ((status == TT_PROBE_STATUS_MISSING || status == TT_PROBE_STATUS_FLAWED ||
	     status == TT_PROBE_STATUS_UNTIMED) &&
	    add_gap(process, (struct tt_gap){ known, status, reason }))
		return -ENOMEM;
	if (status == TT_PROBE_STATUS_PROBED)
		tt_heap_coverage_add(process, known, reason);
	change.flawed = *flaws;
	return tt_reducers_run(probed, process, &change);
}

static void lower(struct tt_coverage *coverage, enum tt_status status, const char *reason)
{
	if (status > coverage->status || (status == coverage->status && !coverage->reason))
		*coverage = (struct tt_coverage){ status, reason };
}

void tt_coverage_lower(struct tt_process *process, uint32_t fields, enum tt_status status,
		       const char *reason)
{
	struct tt_process_coverage *coverage = &process->coverage;

	tt_heap_coverage_lower(process, fields, status, reason);
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++) {
		if (!(fields & TT_BIT(field)))
			continue;
		if (status == TT_UNAVAILABLE) {
			coverage->unavailable[field] = coverage->unavailable[field] ?: reason;
			continue;
		}
		lower(&coverage->worst[field], status, reason);
		coverage->while_seen[field] = TT_MAX(coverage->while_seen[field], status);
	}
}

void tt_coverage_miss(struct tt_process *process, const struct tt_known_spec *known,
		      const char *reason)
{
	const char **miss = &process->analysis->misses[known->spec.event];

	*miss = *miss ?: reason;
	tt_coverage_lower(process, known->fields, TT_PARTIAL, reason);
}

static bool overlaps_a_capture(const struct tt_analysis *analysis, const struct tt_blind_item *item)
{
	for (size_t index = analysis->captures.count; index--;) {
		const struct tt_interval *capture = &analysis->captures.items[index];
		bool open = analysis->capturing && index == analysis->captures.count - 1;

		if (item->end > capture->start_ns && (open || item->start < capture->end_ns))
			return true;
	}
	return false;
}

static int count_blind(struct tt_analysis *analysis, const struct tt_blind *blind)
{
	struct tt_process *process = tt_map_find(&analysis->processes, blind->process);
	struct tt_blind_row row = { process->pid, blind->item.start, blind->item.end,
				    blind->reason };
	uint32_t fields = tt_fields_with_pairings(blind->item.fields);
	struct tt_process_coverage *coverage = &process->coverage;

	tt_heap_coverage_lower(process, fields, TT_PARTIAL, blind->reason);
	if (tt_fields_are_of_heap(fields))
		return 0;
	tt_observe_note(analysis, process, TT_NOTE_UNSEEN, row.start_ns, row.end_ns, row.reason);
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		if (fields & TT_BIT(field))
			lower(&coverage->worst[field], TT_PARTIAL, blind->reason);
	/* Each file of one scan has an interval of its own, and they overlap. */
	coverage->blind_ns +=
		row.end_ns - TT_MIN(row.end_ns, TT_MAX(row.start_ns, coverage->blind_until));
	coverage->blind_until = TT_MAX(coverage->blind_until, row.end_ns);
	if (analysis->blind_rows.count < TT_MAX_ROWS)
		return tt_vector_push(&analysis->blind_rows, row);
	analysis->past_limits.unlisted_blind_intervals++;
	return 0;
}

int tt_coverage_blind(struct tt_process *process, const struct tt_blind_item *item,
		      const char *reason)
{
	struct tt_blind blind = { tt_map_key(process), *item, reason };
	struct tt_analysis *analysis = process->analysis;

	if (item->fields && !tt_fields_are_of_heap(item->fields))
		process->missed_until = TT_MAX(process->missed_until, item->end);
	/* An allocator that is not probed yet frees no block that has been seen. */
	if (item->fields & TT_HEAP_FREES_FIELD || (item->fields & TT_ALL_FIELDS) == TT_ALL_FIELDS)
		process->coverage.heap.missed_until =
			TT_MAX(process->coverage.heap.missed_until, item->end);
	if (overlaps_a_capture(analysis, item))
		return count_blind(analysis, &blind);
	if (analysis->capturing)
		return 0;
	/* One that cannot wait to see whether the next capture overlaps it is taken to do so. */
	if (analysis->waiting_blinds.count == MAX_WAITING_BLINDS)
		return count_blind(analysis, &blind);
	return tt_vector_push(&analysis->waiting_blinds, blind);
}

int tt_coverage_begin_capture(struct tt_analysis *analysis)
{
	int result = 0;

	tt_vector_each(blind, &analysis->waiting_blinds)
		if (!result && overlaps_a_capture(analysis, &blind->item))
			result = count_blind(analysis, blind);
	tt_vector_clear(&analysis->waiting_blinds);
	return result;
}

bool tt_coverage_unlist(const struct tt_process *process)
{
	struct tt_analysis *analysis = process->analysis;

	if (process->coverage.probed_fields || process->coverage.gaps.count)
		return false;
	tt_vector_each(blind, &analysis->waiting_blinds)
		if (blind->process == tt_map_key(process))
			return false;
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		if (process->coverage.worst[field].status == TT_PARTIAL)
			lower(&analysis->unlisted_worst[field], TT_PARTIAL,
			      process->coverage.worst[field].reason);
	return true;
}

int tt_coverage_rollup(struct tt_process *sum, const struct tt_process *process)
{
	const struct tt_process_coverage *part = &process->coverage;

	sum->coverage.probed_fields |= part->probed_fields;
	sum->coverage.unlisted_gaps += part->unlisted_gaps;
	tt_heap_coverage_rollup(sum, process);
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++) {
		lower(&sum->coverage.worst[field], part->worst[field].status,
		      part->worst[field].reason);
		tt_coverage_lower(sum, TT_BIT(field), TT_UNAVAILABLE, part->unavailable[field]);
	}
	tt_vector_each(blind, &sum->analysis->waiting_blinds)
		if (blind->process == tt_map_key(process))
			blind->process = tt_map_key(sum);
	tt_vector_each(gap, &part->gaps)
		if (add_gap(sum, *gap))
			return -ENOMEM;
	return 0;
}

static const char *gap_in(const struct tt_process *process, enum tt_field field)
{
	tt_vector_each(gap, &process->coverage.gaps)
		if (gap->known->fields & TT_BIT(field) && !hides_only_time(gap))
			return gap->reason;
	return NULL;
}

static const char *gap_reason(const struct tt_analysis *analysis, enum tt_field field)
{
	const char *reason = NULL;

	tt_map_each(struct tt_process, process, &analysis->processes)
		reason = reason ?: gap_in(process, field);
	return reason;
}

enum tt_status tt_coverage_while_seen(const struct tt_process *process, enum tt_field field)
{
	if (!(tt_coverage_fed(process) & TT_BIT(field)))
		return TT_UNAVAILABLE;
	return gap_in(process, field) ? TT_PARTIAL : process->coverage.while_seen[field];
}

static const char *default_reason(enum tt_field field, uint32_t fed, const struct tt_report *report)
{
	if (!fed)
		return TT_NO_RUNTIME;
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++) {
		const struct tt_tier_fields *fields = &tt_tier_fields[tier];

		if (field != fields->pairing)
			continue;
		if (!(fed & TT_BIT(fields->allocations)))
			return report->coverage[fields->allocations].reason;
		if (!(fed & TT_BIT(fields->frees)))
			return report->coverage[fields->frees].reason;
		return "no one process had both its allocations and its frees probed";
	}
	return default_reasons[field];
}

static struct tt_coverage unfed_coverage(const struct tt_analysis *analysis, enum tt_field field)
{
	struct tt_coverage coverage = { TT_UNAVAILABLE, analysis->sample_only
								? TT_SAMPLE_ONLY
								: gap_reason(analysis, field) };

	tt_map_each(struct tt_process, process, &analysis->processes)
		lower(&coverage, TT_UNAVAILABLE, process->coverage.unavailable[field]);
	return coverage;
}

static struct tt_coverage fed_coverage(const struct tt_analysis *analysis, enum tt_field field)
{
	const char *gap = gap_reason(analysis, field);
	struct tt_coverage coverage = tt_levels_coverage(&analysis->levels, field);
	const struct tt_coverage *unlisted = &analysis->unlisted_worst[field];

	if (analysis->losses)
		lower(&coverage, TT_PARTIAL, TT_LOSSES);
	if (gap)
		lower(&coverage, TT_PARTIAL, gap);
	lower(&coverage, unlisted->status, unlisted->reason);
	tt_map_each(struct tt_process, process, &analysis->processes) {
		const struct tt_coverage *worst = &process->coverage.worst[field];

		/* A process that adds nothing to a field can only have missed something. */
		if (worst->status == TT_PARTIAL || tt_coverage_fed(process) & TT_BIT(field))
			lower(&coverage, worst->status, worst->reason);
	}
	return coverage;
}

static void report_fields(const struct tt_analysis *analysis, struct tt_report *report)
{
	uint32_t fed = 0;

	tt_map_each(struct tt_process, process, &analysis->processes)
		fed |= tt_coverage_fed(process);
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++) {
		struct tt_coverage coverage = fed & TT_BIT(field) ? fed_coverage(analysis, field)
								  : unfed_coverage(analysis, field);

		if (coverage.status == TT_UNAVAILABLE && !coverage.reason)
			coverage.reason = default_reason(field, fed, report);
		coverage.reason = tt_report_string(report, coverage.reason ?: "");
		report->coverage[field] = coverage;
	}
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++)
		report->coverage[tt_tier_fields[tier].verdict] =
			report->coverage[tt_tier_fields[tier].pairing];
}

/* Specs that share a function, such as a free and an allocation, share its gap too. */
static void report_gap(struct tt_report *report, uint32_t pid, const struct tt_gap *gap)
{
	struct tt_gap_row added = { pid, tt_report_string(report, gap->reason),
				    UINT64_C(1) << gap->known->spec.event };

	tt_vector_each(row, &report->gaps) {
		if (row->pid == pid && !strcmp(row->reason, added.reason)) {
			row->events |= added.events;
			return;
		}
	}
	if (report->gaps.count == TT_MAX_ROWS) {
		report->past_limits.unlisted_gaps++;
		return;
	}
	tt_report_add(report, gaps, added);
}

const char *tt_coverage_gap(const struct tt_analysis *analysis, uint64_t events,
			    struct tt_report *report)
{
	tt_map_each(const struct tt_process, process, &analysis->processes)
		tt_vector_each(gap, &process->coverage.gaps)
			if (events >> gap->known->spec.event & 1)
				return tt_report_string(report, gap->reason);
	return NULL;
}

const char *tt_coverage_why_unprobed(const struct tt_analysis *analysis, uint64_t events,
				     struct tt_report *report)
{
	return analysis->sample_only ? TT_SAMPLE_ONLY : tt_coverage_gap(analysis, events, report);
}

void tt_coverage_share_gaps(const struct tt_analysis *analysis, uint64_t events,
			    struct tt_report *report, enum tt_domain domain)
{
	const char *reason = tt_coverage_gap(analysis, events, report);

	for (enum tt_event event = 0; event < TT_EVENT_COUNT; event++)
		reason = reason ?: events >> event & 1 ? analysis->misses[event] : NULL;
	if (reason)
		tt_domain_lower(&report->domains[domain], TT_PARTIAL, reason);
}

void tt_coverage_share_misses(const struct tt_analysis *analysis, uint64_t events,
			      struct tt_report *report, enum tt_domain domain)
{
	struct tt_coverage *coverage = &report->domains[domain];

	if (analysis->losses)
		tt_domain_lower(coverage, TT_PARTIAL, TT_LOSSES);
	if (report->budget.pauses)
		tt_domain_lower(coverage, TT_PARTIAL, TT_PAUSES);
	tt_coverage_share_gaps(analysis, events, report, domain);
	if (report->blind_intervals.count)
		tt_domain_lower(coverage, TT_PARTIAL, report->blind_intervals.items->reason);
}

void tt_coverage_report(const struct tt_analysis *analysis, struct tt_report *report)
{
	report_fields(analysis, report);
	tt_heap_coverage_report(analysis, report);
	tt_map_each(struct tt_process, process, &analysis->processes) {
		report->past_limits.unlisted_gaps += process->coverage.unlisted_gaps;
		tt_vector_each(gap, &process->coverage.gaps)
			report_gap(report, process->pid, gap);
	}
	tt_vector_each(blind, &analysis->blind_rows) {
		struct tt_blind_row row = *blind;

		row.reason = tt_report_string(report, row.reason);
		tt_report_add(report, blind_intervals, row);
	}
}
