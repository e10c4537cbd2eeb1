/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Each list takes the rows of both reports, the earlier ones negated, and sums those that match. */
#include "compare/rates/rates.h"

#include <math.h>

#include "base/clock.h"

#define NEGLIGIBLE_WAITS 0.02 /* of the ops' time */

static double per_second(double amount, uint64_t ns)
{
	return ns ? amount * TT_SECOND / (double)ns : NAN;
}

static uint64_t rise(uint64_t before, uint64_t after)
{
	return after - TT_MIN(before, after);
}

static bool is_available(const struct tt_report *report, enum tt_field field)
{
	return report->coverage[field].status != TT_UNAVAILABLE;
}

static struct tt_stack stack_of(const struct tt_rate_row *row)
{
	return (struct tt_stack){ &row->site, row->site.function ? 1 : 0 };
}

static int compare_keys(const void *left, const void *right)
{
	const struct tt_rate_row *a = left, *b = right;
	int order =
		tt_stack_compare_call_sites(stack_of(a), stack_of(b)) ?: strcmp(a->name, b->name);

	order = order ?: TT_COMPARE(a->phase, b->phase);
	return order ?: TT_COMPARE(a->tier, b->tier) ?: tt_place_compare(a->place, b->place);
}

static void merge_row(struct tt_rate_row *sum, const struct tt_rate_row *part)
{
	sum->has_heap |= part->has_heap;
	for (size_t index = 0; index < TT_ARRAY_SIZE(part->values); index++)
		sum->values[index] += part->values[index];
}

void tt_rates_merge(tt_rate_rows *rows)
{
	tt_vector_sort(rows, compare_keys);
	tt_vector_merge(rows, compare_keys, merge_row);
}

/*
 * Each report estimates an op's waits anew for the whole capture, so the change in one op's is
 * mostly noise. That of their sum is not, and each op gives up the same share.
 */
static void take_out_waits(tt_rate_rows *ops)
{
	double all = 0, waits = 0, share;

	tt_vector_each(op, ops) {
		all += op->values[TT_MEASURE_AMOUNT];
		waits += op->values[TT_MEASURE_WAIT];
	}
	share = all > 0 && waits > NEGLIGIBLE_WAITS * all ? fmin(waits / all, 1) : 0;
	tt_vector_each(op, ops) {
		op->values[TT_MEASURE_WAIT] = share * op->values[TT_MEASURE_AMOUNT];
		op->values[TT_MEASURE_AMOUNT] -= op->values[TT_MEASURE_WAIT];
	}
}

static int add_calls(struct tt_rates *rates, const struct tt_rate_side *side)
{
	tt_vector_each(op, &side->report->ops) {
		struct tt_rate_row row = tt_rate_counted(side, op->name, op->count, op->self_ns);

		row.values[TT_MEASURE_WAIT] = side->sign * (double)(op->cpu_wait_ns + op->gil_ns);
		if (tt_vector_push(&rates->lists[TT_RATES_OPS], row))
			return -ENOMEM;
	}
	tt_vector_each(kernel, &side->report->kernels) {
		struct tt_rate_row row =
			tt_rate_counted(side, kernel->name, kernel->count, kernel->total_ns);

		if (side->present && !kernel->timed)
			row.values[TT_MEASURE_AMOUNT] = NAN;
		if (tt_vector_push(&rates->lists[TT_RATES_KERNELS], row))
			return -ENOMEM;
	}
	tt_vector_each(sync, &side->report->syncs) {
		struct tt_rate_row row =
			tt_rate_counted(side, sync->op, sync->count, sync->blocked_ns);

		if (sync->stack.count)
			row.site = *tt_stack_call_site(sync->stack);
		if (tt_vector_push(&rates->lists[TT_RATES_SYNCS], row))
			return -ENOMEM;
	}
	return 0;
}

/* A process that has exited has no holders any more: its memory goes, but not its counts. */
static int add_holder(struct tt_rates *rates, const struct tt_rate_side *side,
		      const struct tt_holder_row *holder, struct tt_map *sites)
{
	struct tt_frame *site = tt_map_obtain(sites, holder->origin, sizeof(*site));
	struct tt_rate_row row = { "", .tier = holder->tier, .place = holder->place };

	row.has_heap = holder->grew_heap;
	row.values[TT_MEASURE_LIVE] = side->present * (double)holder->held_bytes;
	row.values[TT_MEASURE_BLOCKS] = side->present * (double)holder->held_blocks;
	row.values[TT_MEASURE_GROWTH] = side->sign * (double)holder->held_bytes;
	if (!site || tt_vector_push(&rates->lists[TT_RATES_MEMORY], row))
		return -ENOMEM;
	row.name = holder->op;
	if (side->present || !site->function)
		*site = holder->site;
	row.site = holder->origin ? *site : holder->site;
	if (tt_map_find(side->running, holder->pid)) {
		row.values[TT_MEASURE_COUNT] = side->sign * (double)holder->allocations;
		row.values[TT_MEASURE_AMOUNT] = side->sign * (double)holder->allocated_bytes;
		row.values[TT_MEASURE_TOTAL] = side->present * (double)holder->allocations;
	}
	return tt_vector_push(&rates->lists[TT_RATES_SITES], row);
}

/* The later side goes first: a site may move as a launcher is found, and takes its past along. */
static int add_memory(struct tt_rates *rates, const struct tt_rate_side *side, struct tt_map *sites)
{
	tt_vector_each(memory, &side->report->memory) {
		struct tt_rate_row row =
			tt_rate_counted(side, "", memory->allocations, memory->allocated_bytes);

		row.tier = memory->tier;
		row.place = memory->place;
		row.values[TT_MEASURE_FREES] = side->sign * (double)memory->frees;
		row.values[TT_MEASURE_LIVE] = side->present * (double)memory->heap_bytes;
		row.values[TT_MEASURE_GROWTH] = side->sign * (double)memory->heap_bytes;
		if (tt_vector_push(&rates->lists[TT_RATES_MEMORY], row))
			return -ENOMEM;
	}
	tt_vector_each(holder, &side->report->holders)
		if (add_holder(rates, side, holder, sites))
			return -ENOMEM;
	return 0;
}

static int add_idle_tiers(tt_rate_rows *rows)
{
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++) {
		struct tt_rate_row idle = { .name = "", .tier = tier, .place = TT_HOST_PLACE };
		bool found = false;

		tt_vector_each(row, rows)
			found |= row->tier == tier;
		if (!found && tt_vector_push(rows, idle))
			return -ENOMEM;
	}
	return 0;
}

static void scale(struct tt_rate_row *row, uint64_t seen_ns)
{
	double *values = row->values;

	/* A block that turns out to be on another device takes its count along. */
	values[TT_MEASURE_COUNT] = fmax(values[TT_MEASURE_COUNT], 0);
	if (values[TT_MEASURE_AMOUNT] < 0 || (values[TT_MEASURE_WAIT] && !values[TT_MEASURE_COUNT]))
		values[TT_MEASURE_AMOUNT] = 0;
	if (values[TT_MEASURE_UNTIMED] > 0)
		values[TT_MEASURE_AMOUNT] = NAN;
	values[TT_MEASURE_EACH] = values[TT_MEASURE_COUNT] > 0
					  ? values[TT_MEASURE_AMOUNT] / values[TT_MEASURE_COUNT]
					  : NAN;
	values[TT_MEASURE_COUNT] = per_second(values[TT_MEASURE_COUNT], seen_ns);
	values[TT_MEASURE_AMOUNT] = per_second(values[TT_MEASURE_AMOUNT], seen_ns);
	values[TT_MEASURE_FLOW] = per_second(values[TT_MEASURE_FLOW], seen_ns);
	values[TT_MEASURE_FREES] = per_second(values[TT_MEASURE_FREES], seen_ns);
	values[TT_MEASURE_GROWTH] = per_second(values[TT_MEASURE_GROWTH], seen_ns);
	values[TT_MEASURE_WAIT] = per_second(values[TT_MEASURE_WAIT], seen_ns);
	values[TT_MEASURE_ALLOCATOR] = NAN;
}

static void hide_unseen(struct tt_rate_row *row, const struct tt_rates *rates,
			const struct tt_report *after)
{
	const struct tt_tier_fields *fields = &tt_tier_fields[row->tier];
	double *values = row->values;

	if (!is_available(after, fields->allocations))
		values[TT_MEASURE_COUNT] = values[TT_MEASURE_AMOUNT] = values[TT_MEASURE_TOTAL] =
			NAN;
	if (!is_available(after, fields->frees))
		values[TT_MEASURE_FREES] = NAN;
	if (!is_available(after, fields->pairing) || !after->capturing)
		values[TT_MEASURE_LIVE] = values[TT_MEASURE_BLOCKS] = NAN;
	/* A pause abandons the live blocks. */
	if (isnan(values[TT_MEASURE_LIVE]) || rates->seen_ns < rates->span_ns)
		values[TT_MEASURE_GROWTH] = NAN;
}

static void accumulate(double *sum, uint64_t bytes)
{
	*sum = (isnan(*sum) ? 0 : *sum) + (double)bytes;
}

static void read_allocators(struct tt_rate_row *row, const struct tt_rate_side *after)
{
	tt_vector_each(allocator, &after->report->allocators) {
		const struct tt_gauge *gauge =
			row->tier == TT_TIER_REQUEST ? &allocator->allocated : &allocator->reserved;

		if (gauge->known && !tt_place_compare(allocator->place, row->place) &&
		    tt_map_find(after->running, allocator->pid))
			accumulate(&row->values[TT_MEASURE_ALLOCATOR], gauge->bytes);
	}
}

static int make_lists(struct tt_rates *rates, const struct tt_rate_side *before,
		      const struct tt_rate_side *after)
{
	tt_cleanup(tt_map_clear) struct tt_map sites = { 0 }; /* by origin */

	if (add_calls(rates, before) || add_calls(rates, after) ||
	    tt_rates_add_model(rates, before) || tt_rates_add_model(rates, after) ||
	    add_memory(rates, after, &sites) || add_memory(rates, before, &sites) ||
	    add_idle_tiers(&rates->lists[TT_RATES_MEMORY]))
		return -ENOMEM;
	for (enum tt_rate_list list = 0; list < TT_RATES_LIST_COUNT; list++) {
		tt_rates_merge(&rates->lists[list]);
		if (list == TT_RATES_OPS)
			take_out_waits(&rates->lists[list]);
		tt_vector_each(row, &rates->lists[list])
			scale(row, list == TT_RATES_OPS ? rates->ops_seen_ns : rates->seen_ns);
	}
	tt_vector_each(row, &rates->lists[TT_RATES_SITES])
		hide_unseen(row, rates, after->report);
	tt_vector_each(row, &rates->lists[TT_RATES_MEMORY]) {
		hide_unseen(row, rates, after->report);
		read_allocators(row, after);
	}
	return 0;
}

static void measure_time(struct tt_rates *rates, const struct tt_report *before,
			 const struct tt_report *after)
{
	if (after->budget.allowed) {
		rates->span_ns = rise(before->budget.span_ns, after->budget.span_ns);
		rates->seen_ns = rise(before->budget.seen_ns, after->budget.seen_ns);
		rates->ops_seen_ns = rise(before->budget.ops_seen_ns, after->budget.ops_seen_ns);
	} else {
		rates->span_ns = rise(before->taken_ns, after->taken_ns);
		rates->seen_ns = rates->ops_seen_ns = rates->span_ns;
	}
}

static double field_rate(const struct tt_rates *rates, const struct tt_report *before,
			 const struct tt_report *after, enum tt_field field)
{
	enum tt_field_kind kind = tt_fields[field].kind;
	bool of_ops = field == TT_FIELD_OP_SELF || field == TT_FIELD_WALLCLOCK;

	if ((kind != TT_KIND_COUNT && kind != TT_KIND_DURATION) || !is_available(after, field))
		return NAN;
	return per_second((double)rise(tt_summary_value(&before->summary, field),
				       tt_summary_value(&after->summary, field)),
			  of_ops ? rates->ops_seen_ns : rates->seen_ns);
}

static void add_tokens(struct tt_rates *rates, const struct tt_report *report, double sign)
{
	tt_vector_each(row, &report->tokens) {
		rates->prefill += sign * (double)row->prefill;
		rates->decode += sign * (double)row->decode;
		rates->undivided += sign * (double)row->undivided;
	}
}

static void make_totals(struct tt_rates *rates, const struct tt_report *before,
			const struct tt_rate_side *later)
{
	const struct tt_report *after = later->report;
	const struct tt_quality *old = &before->quality, *new = &after->quality;
	double steps = 0;

	rates->events = per_second((double)rise(old->events, new->events), rates->seen_ns);
	rates->lost_events = (double)rise(old->lost_events, new->lost_events);
	rates->overhead =
		per_second((double)rise(old->load_ns, new->load_ns), rates->span_ns) / TT_SECOND;
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		rates->fields[field] = field_rate(rates, before, after, field);
	rates->ops = isnan(rates->fields[TT_FIELD_OP_SELF]) ? NAN : 0;
	tt_vector_each(row, &rates->lists[TT_RATES_OPS]) {
		rates->ops += row->values[TT_MEASURE_COUNT];
		rates->op_waits += row->values[TT_MEASURE_WAIT];
	}
	tt_vector_each(row, &after->steps)
		steps += (double)row->count;
	tt_vector_each(row, &before->steps)
		steps -= (double)row->count;
	rates->steps = after->steps.count ? per_second(fmax(steps, 0), rates->seen_ns) : NAN;
	add_tokens(rates, after, 1);
	add_tokens(rates, before, -1);
	rates->prefill = per_second(rates->prefill, rates->seen_ns);
	rates->decode = per_second(rates->decode, rates->seen_ns);
	rates->undivided = per_second(rates->undivided, rates->seen_ns);
	rates->resident_bytes = NAN;
	tt_vector_each(row, &after->ledger)
		if (row->lines[TT_LINE_RSS].basis && tt_map_find(later->running, row->pid))
			accumulate(&rates->resident_bytes, row->lines[TT_LINE_RSS].end);
}

int tt_rates_make(struct tt_rates *rates, const struct tt_report *before,
		  const struct tt_report *after)
{
	tt_cleanup(tt_map_clear) struct tt_map running = { 0 };
	struct tt_rate_side earlier = { before, -1, 0, &running },
			    later = { after, 1, 1, &running };

	tt_rates_clear(rates);
	tt_vector_each(process, &after->processes)
		if (!process->exited && !tt_map_obtain(&running, process->pid, 1))
			return -ENOMEM;
	measure_time(rates, before, after);
	if (make_lists(rates, &earlier, &later))
		return -ENOMEM;
	make_totals(rates, before, &later);
	return 0;
}

static int add_sampled_ops(tt_rate_rows *rows, const struct tt_rate_side *side)
{
	tt_vector_each(op, &side->report->sampled_ops)
		if (tt_vector_push(rows, tt_rate_counted(side, op->name, op->samples, op->self_ns)))
			return -ENOMEM;
	return 0;
}

/* The samples of an op in an interval are taken for independent, which overstates the error. */
static void scale_sampled_op(struct tt_rate_row *row, const struct tt_report *after, uint64_t ns)
{
	double amount = fmax(row->values[TT_MEASURE_AMOUNT], 0);
	double samples = row->values[TT_MEASURE_COUNT];
	double grain = samples > 0 ? amount / samples : (double)after->sampling.period_ns;
	struct tt_estimate estimate = { .variance = amount * grain, .grain = grain };

	row->values[TT_MEASURE_AMOUNT] = per_second(samples > 0 ? amount : 0, ns);
	row->values[TT_MEASURE_ERROR] = per_second((double)tt_estimate_error(&estimate), ns);
}

static int add_hot_sites(struct tt_rates *rates, bool at_fault)
{
	tt_vector_each(site, &rates->hot_sites) {
		struct tt_rate_row row = { site->within, site->frame, .hot = site };

		row.values[TT_MEASURE_AMOUNT] = per_second((double)site->ns, rates->sampled_ns);
		row.values[TT_MEASURE_ERROR] =
			per_second((double)site->error_ns, rates->sampled_ns);
		if ((at_fault ? tt_hot_site_is_at_fault(site) : site->idle) &&
		    tt_vector_push(&rates->lists[TT_RATES_HOT_SITES], row))
			return -ENOMEM;
	}
	return 0;
}

int tt_rates_add_samples(struct tt_rates *rates, const struct tt_report *before,
			 const struct tt_report *after)
{
	struct tt_time_spent old = tt_time_spent(before, TT_ALL_PROCESSES);
	struct tt_time_spent new = tt_time_spent(after, TT_ALL_PROCESSES);
	struct tt_rate_side earlier = { before, -1, 0, NULL }, later = { after, 1, 1, NULL };
	tt_rate_rows *ops = &rates->lists[TT_RATES_SAMPLED_OPS];
	double blocked;

	rates->sampled_ns = rise(before->sampling.span_ns, after->sampling.span_ns);
	if (!rates->sampled_ns)
		return 0;
	for (enum tt_spent kind = 0; kind < TT_SPENT_COUNT; kind++)
		rates->spent[kind] =
			per_second((double)rise(old.ns[kind], new.ns[kind]), rates->sampled_ns);
	/* Each thread that runs pays for its own samples. */
	rates->overhead += (double)rise(before->sampling.cost_ns, after->sampling.cost_ns) /
			   (double)TT_MAX(rates->sampled_ns, rise(old.running_ns, new.running_ns));
	/* A thread that has ceased to pass for idle takes its past along. */
	blocked = per_second((double)rise(old.ns[TT_SPENT_BLOCKED] + old.ns[TT_SPENT_IDLE],
					  new.ns[TT_SPENT_BLOCKED] + new.ns[TT_SPENT_IDLE]),
			     rates->sampled_ns);
	rates->spent[TT_SPENT_BLOCKED] = fmin(rates->spent[TT_SPENT_BLOCKED], blocked);
	rates->spent[TT_SPENT_IDLE] = blocked - rates->spent[TT_SPENT_BLOCKED];

	if (add_sampled_ops(ops, &earlier) || add_sampled_ops(ops, &later) ||
	    tt_hot_sites_make(&rates->hot_sites, before, after) || add_hot_sites(rates, true))
		return -ENOMEM;
	tt_rates_merge(ops);
	tt_vector_each(row, ops)
		scale_sampled_op(row, after, rates->sampled_ns);
	return rates->lists[TT_RATES_HOT_SITES].count ? 0 : add_hot_sites(rates, false);
}

bool tt_rates_saw_any(const struct tt_report *before, const struct tt_report *after)
{
	return !after->budget.allowed || after->budget.seen_ns > before->budget.seen_ns;
}

static int compare_by(const struct tt_rate_row *a, const struct tt_rate_row *b,
		      enum tt_measure measure)
{
	double left = a->values[measure], right = b->values[measure];

	return TT_COMPARE(!isnan(right), !isnan(left)) ?: TT_COMPARE(right, left);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	enum tt_measure measure = *(const enum tt_measure *)context;
	const struct tt_rate_row *a = left, *b = right;
	int order = 0;

	if (measure != TT_MEASURE_NAME)
		order = compare_by(a, b, measure) ?: compare_by(a, b, TT_MEASURE_AMOUNT);
	return order ?: strcmp(a->site.file ?: "", b->site.file ?: "") ?: compare_keys(a, b);
}

void tt_rates_sort(tt_rate_rows *rows, enum tt_measure measure)
{
	if (rows->count)
		qsort_r(rows->items, rows->count, sizeof(*rows->items), compare_rows, &measure);
}

void tt_rates_clear(struct tt_rates *rates)
{
	for (enum tt_rate_list list = 0; list < TT_RATES_LIST_COUNT; list++)
		tt_vector_clear(&rates->lists[list]);
	tt_vector_clear(&rates->hot_sites);
	*rates = (struct tt_rates){ 0 };
}
