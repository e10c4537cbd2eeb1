/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* docs/internals/reducers.md explains reducers by this one. */
#include "analysis/ops/steps.h"

#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/ops/batch.h"
#include "analysis/ops/histogram.h"
#include "analysis/ops/layers.h"
#include "model/placeholders.h"

#define USUAL_AFTER 5 /* steps, before which none is called slow */
#define OTHER_CLASS UINT32_MAX

/* The steps of one class and phase. */
struct kind {
	uint64_t number;
	uint32_t class;
	enum tt_phase phase;
	uint64_t total_ns, tokens;
	struct tt_histogram durations, sizes;
};

struct steps {
	const char *pack;
	uint64_t total_ns, last_end;
	struct tt_histogram durations;
	struct tt_map kinds;
	uint64_t prefill, decode, undivided; /* tokens */
	struct tt_wallclock with_tokens;
};

struct step {
	struct tt_step known;
	uint64_t waited_before_ns;
	uint32_t class;
	struct tt_batches batches;
};

TT_ANALYSIS_STATE(steps, uint64_t, kinds_made);
TT_PROCESS_STATE(steps, struct tt_map, steps_of); /* struct steps by pack */
TT_CALL_STATE(struct step, step_of);

static struct steps *obtain(const struct tt_process *process, uint32_t pack)
{
	return tt_map_obtain(steps_of(process), pack, sizeof(struct steps));
}

/* Once the steps of a pack are probed, the lack of one says something. */
static int probed(struct tt_process *process, const struct tt_probe_change *change)
{
	if (change->known->spec.event != TT_EVENT_STEP || change->status != TT_PROBE_STATUS_PROBED)
		return 0;
	return obtain(process, change->known->spec.pack) ? 0 : -ENOMEM;
}

/* Whether it is a layer of another step, which counts in its place. */
static bool is_inner(const struct tt_thread *thread, const struct tt_call *call)
{
	const struct tt_call *outer = call;

	while ((outer = tt_call_outer(thread, outer, TT_EVENT_STEP)))
		if (outer->known->spec.pack == call->known->spec.pack)
			return true;
	return false;
}

static int enter_step(const struct tt_hit *hit, struct tt_call *call)
{
	struct step *step = step_of(call);

	step->known.outermost = !is_inner(hit->thread, call);
	step->waited_before_ns = hit->thread->waited_ns;
	step->class = tt_layer_around(hit->thread, call);
	return 0;
}

static int enter_batch(const struct tt_hit *hit, struct tt_call *call)
{
	const struct tt_call *outer = call;

	do
		outer = tt_call_outer(hit->thread, outer, TT_EVENT_STEP);
	while (outer && !step_of(outer)->known.outermost);
	if (outer)
		tt_batches_add(&step_of(outer)->batches, hit, call);
	return 0;
}

static struct kind *obtain_kind(struct tt_analysis *analysis, struct steps *steps, uint32_t class,
				enum tt_phase phase)
{
	struct kind *kind = tt_map_find(&steps->kinds, (uint64_t)phase << 32 | class);

	if (!kind && tt_map_count(&steps->kinds) >= TT_MAX_STEP_KINDS)
		class = OTHER_CLASS;
	kind = kind ?: tt_map_obtain(&steps->kinds, (uint64_t)phase << 32 | class, sizeof(*kind));
	if (kind && !kind->number)
		*kind = (struct kind){ ++*kinds_made(analysis), class, .phase = phase };
	return kind;
}

static const char *class_name(const struct tt_analysis *analysis, uint32_t class)
{
	return class == OTHER_CLASS ? TT_OTHER_NAME : class ? tt_layer_name(analysis, class) : "";
}

static struct tt_step_kind describe(const struct tt_process *process, const struct steps *steps,
				    const struct kind *kind)
{
	return (struct tt_step_kind){ process->pid, steps->pack ?: "",
				      class_name(process->analysis, kind->class), kind->phase };
}

/* A step that has more tokens than the median may take as much longer. */
static bool is_slow(const struct kind *kind, uint64_t length, uint64_t tokens)
{
	double usual;

	if (length < TT_SHORTEST_STALL || kind->durations.count < USUAL_AFTER)
		return false;
	usual = (double)tt_histogram_percentile(&kind->durations, 50);
	if (tokens)
		usual *= TT_MAX(1.0,
				(double)tokens / (double)tt_histogram_percentile(&kind->sizes, 50));
	return (double)length >= 2 * usual;
}

static void count_tokens(struct steps *steps, const struct tt_batch *batch, enum tt_phase phase)
{
	if (phase == TT_PHASE_DECODE) {
		steps->decode += batch->tokens;
	} else if (phase == TT_PHASE_PREFILL) {
		steps->prefill += batch->tokens;
	} else if (batch->divided) {
		steps->decode += batch->decodes;
		steps->prefill += batch->tokens - batch->decodes;
	} else {
		/* In a mixed step, all but one of the sequences may have a token that decodes. */
		uint32_t doubtful = batch->sequences ? batch->sequences - 1 : batch->tokens;

		steps->prefill += batch->tokens - doubtful;
		steps->undivided += doubtful;
	}
}

static int count_step(const struct tt_hit *hit, const struct tt_call *call, struct steps *steps)
{
	struct step *step = step_of(call);
	struct tt_batch batch = tt_batches_sum(&step->batches);
	struct kind *kind = obtain_kind(hit->analysis, steps, step->class, tt_batch_phase(&batch));
	uint64_t length = call->end - call->start;

	if (!kind)
		return -ENOMEM;
	steps->pack = call->known->spec.space;
	step->known.slow = is_slow(kind, length, batch.tokens);
	step->known.kind_number = kind->number;
	step->known.kind = describe(hit->process, steps, kind);
	step->known.tokens = batch.tokens;
	step->known.waited_ns = hit->thread->waited_ns - step->waited_before_ns;
	steps->total_ns += length;
	kind->total_ns += length;
	kind->tokens += batch.tokens;
	if (batch.tokens) {
		count_tokens(steps, &batch, kind->phase);
		tt_wallclock_add(&steps->with_tokens, call->start, call->end);
	}
	return tt_histogram_add(&steps->durations, length)
		       ?: tt_histogram_add(&kind->durations, length)
		       ?: tt_histogram_add(&kind->sizes, batch.tokens);
}

static void observe_step(const struct tt_hit *hit, const struct tt_call *call)
{
	const struct step *step = step_of(call);
	struct tt_batch batch = tt_batches_sum(&step->batches);

	tt_observe_call(hit, call,
			(struct tt_span){ .kind = TT_SPAN_STEP,
					  .name = call->known->spec.space,
					  .step = { class_name(hit->analysis, step->class),
						    tt_batch_phase(&batch), batch.tokens } });
}

static int exit_step(const struct tt_hit *hit, struct tt_call *call)
{
	bool outermost = step_of(call)->known.outermost;
	struct steps *steps;

	if (hit->analysis->observer && outermost && call->ending != TT_DISMISSED &&
	    !tt_call_denies(call, TT_OPERAND_OK))
		observe_step(hit, call);
	if (call->ending == TT_DROPPED || call->ending == TT_DISMISSED)
		return 0;
	steps = obtain(hit->process, call->known->spec.pack);
	if (!steps)
		return -ENOMEM;
	steps->last_end =
		TT_MAX(steps->last_end, call->ending == TT_STRAY ? hit->record->time : call->end);
	return outermost && tt_call_succeeded(call) ? count_step(hit, call, steps) : 0;
}

const uint64_t *tt_steps_last_end(const struct tt_process *process, uint32_t pack)
{
	const struct steps *steps = tt_map_find(steps_of(process), pack);

	return steps ? &steps->last_end : NULL;
}

const struct tt_step *tt_step_of(const struct tt_call *call)
{
	return &step_of(call)->known;
}

struct tt_step_kind tt_step_kind_report(struct tt_step_kind kind, struct tt_report *report)
{
	kind.pack = tt_report_string(report, kind.pack);
	kind.name = tt_report_string(report, kind.name);
	return kind;
}

/* The time between two captures is no wall time of theirs. */
static int end(struct tt_process *process, enum tt_end why)
{
	(void)why;
	tt_map_each(struct steps, steps, steps_of(process))
		tt_wallclock_stop(&steps->with_tokens);
	return 0;
}

static int merge_kinds(struct tt_analysis *analysis, struct steps *sum, const struct steps *steps)
{
	tt_map_each(const struct kind, part, &steps->kinds) {
		struct kind *kind = obtain_kind(analysis, sum, part->class, part->phase);

		if (!kind || tt_histogram_merge(&kind->durations, &part->durations))
			return -ENOMEM;
		kind->total_ns += part->total_ns;
		kind->tokens += part->tokens;
	}
	return 0;
}

static int rollup(struct tt_process *sum, const struct tt_process *process)
{
	tt_map_each(const struct steps, part, steps_of(process)) {
		struct steps *steps = obtain(sum, tt_map_key(part));

		if (!steps || tt_histogram_merge(&steps->durations, &part->durations) ||
		    merge_kinds(sum->analysis, steps, part))
			return -ENOMEM;
		steps->pack = part->pack ?: steps->pack;
		steps->total_ns += part->total_ns;
		steps->prefill += part->prefill;
		steps->decode += part->decode;
		steps->undivided += part->undivided;
		steps->with_tokens.total_ns += tt_wallclock_total(&part->with_tokens);
	}
	return 0;
}

static double per_second(uint64_t count, uint64_t ns)
{
	return (double)count * TT_SECOND / (double)TT_MAX(ns, UINT64_C(1));
}

static void report_kinds(const struct tt_process *process, const struct steps *steps,
			 struct tt_report *report)
{
	tt_map_each(const struct kind, kind, &steps->kinds) {
		struct tt_phase_row row = {
			.kind = tt_step_kind_report(describe(process, steps, kind), report),
			.count = kind->durations.count,
			.total_ns = kind->total_ns,
			.p50_ns = tt_histogram_percentile(&kind->durations, 50),
			.p90_ns = tt_histogram_percentile(&kind->durations, 90),
			.p99_ns = tt_histogram_percentile(&kind->durations, 99),
			.worst_ns = kind->durations.most,
			.tokens = kind->tokens,
			.token_ns = kind->tokens ? kind->total_ns / kind->tokens : 0,
			.tokens_per_s = per_second(kind->tokens, kind->total_ns),
		};

		tt_report_add(report, phases, row);
	}
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	tt_map_each(const struct steps, steps, steps_of(process)) {
		uint64_t span_ns = tt_wallclock_total(&steps->with_tokens);
		struct tt_step_row row = {
			.pid = process->pid,
			.pack = tt_report_string(report, steps->pack ?: ""),
			.count = steps->durations.count,
			.total_ns = steps->total_ns,
			.p50_ns = tt_histogram_percentile(&steps->durations, 50),
			.p99_ns = tt_histogram_percentile(&steps->durations, 99),
			.worst_ns = steps->durations.most,
		};

		if (row.count)
			tt_report_add(report, steps, row);
		if (steps->prefill || steps->decode || steps->undivided)
			tt_report_add(report, tokens,
				      (struct tt_token_row){ row.pid, row.pack, steps->prefill,
							     steps->decode, steps->undivided,
							     span_ns,
							     per_second(steps->prefill, span_ns),
							     per_second(steps->decode, span_ns) });
		report_kinds(process, steps, report);
	}
}

static void add_steps(struct tt_step_metrics *row, const struct tt_histogram *durations,
		      uint64_t total_ns)
{
	row->count += durations->count;
	row->total_ns += total_ns;
	for (unsigned int i = 0; i < TT_BUCKETS; i++)
		row->below[i] += tt_histogram_count_below(durations, TT_FIRST_BUCKET_BITS + i);
}

static int snapshot_phases(const struct steps *steps, struct tt_process_metrics *metrics)
{
	for (enum tt_phase phase = TT_PHASE_PREFILL; phase < TT_PHASE_COUNT; phase++) {
		struct tt_step_metrics row = { tt_map_key(steps), .phase = tt_phase_names[phase] };

		tt_map_each(const struct kind, kind, &steps->kinds)
			if (kind->phase == phase)
				add_steps(&row, &kind->durations, kind->total_ns);
		if (row.count && tt_vector_push(&metrics->steps, row))
			return -ENOMEM;
	}
	return 0;
}

static int snapshot(const struct tt_process *process, struct tt_process_metrics *metrics)
{
	tt_map_each(const struct steps, steps, steps_of(process)) {
		struct tt_step_metrics row = { .pack = tt_map_key(steps) };
		struct tt_token_metrics tokens = { row.pack, steps->prefill, steps->decode,
						   steps->undivided };

		add_steps(&row, &steps->durations, steps->total_ns);
		if (tt_vector_push(&metrics->steps, row) || snapshot_phases(steps, metrics) ||
		    tt_vector_push(&metrics->tokens, tokens))
			return -ENOMEM;
	}
	return 0;
}

static void destroy_process(struct tt_process *process)
{
	tt_map_each(struct steps, steps, steps_of(process)) {
		tt_map_each(struct kind, kind, &steps->kinds) {
			tt_histogram_clear(&kind->durations);
			tt_histogram_clear(&kind->sizes);
		}
		tt_map_clear(&steps->kinds);
		tt_histogram_clear(&steps->durations);
	}
	tt_map_clear(steps_of(process));
}

/*
 * Steps feed no total. What hides one hides calls of every kind, so a total that has missed nothing
 * vouches for them: unless a process was blind, since that total may be another's.
 */
static void report_coverage(const struct tt_analysis *analysis, struct tt_report *report)
{
	static const enum tt_field witnesses[] = { TT_FIELD_WALLCLOCK, TT_FIELD_OP_SELF,
						   TT_FIELD_ALLOCATIONS };
	struct tt_coverage *steps = &report->domains[TT_DOMAIN_STEPS];
	enum tt_status best = TT_UNAVAILABLE;

	for (size_t index = 0; index < TT_ARRAY_SIZE(witnesses); index++)
		best = TT_MIN(best, report->coverage[witnesses[index]].status);
	if (best == TT_PARTIAL || report->blind_intervals.count)
		for (size_t index = 0; index < TT_ARRAY_SIZE(witnesses); index++)
			tt_domain_share_misses(steps, &report->coverage[witnesses[index]]);
	for (enum tt_field field = 0; best == TT_UNAVAILABLE && field < TT_FIELD_COUNT; field++)
		tt_domain_share_misses(steps, &report->coverage[field]);
	if (analysis->losses)
		tt_domain_lower(steps, TT_PARTIAL, TT_LOSSES);
	tt_coverage_share_gaps(analysis, TT_ON(STEP), report, TT_DOMAIN_STEPS);
}

static int compare_phases(const void *left, const void *right)
{
	const struct tt_phase_row *a = left, *b = right;

	return TT_COMPARE(b->total_ns, a->total_ns) ?: TT_COMPARE(a->kind.pid, b->kind.pid);
}

static void report_steps(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_coverage *tokens = &report->domains[TT_DOMAIN_TOKENS];

	tt_vector_sort(&report->phases, compare_phases);
	report_coverage(analysis, report);
	*tokens = report->domains[TT_DOMAIN_STEPS];
	tt_coverage_share_gaps(analysis, TT_ON(BATCH), report, TT_DOMAIN_TOKENS);
	if (!report->tokens.count)
		tt_domain_lower(tokens, TT_UNAVAILABLE, "the tokens of no step could be read");
	tt_domain_lower(tokens, TT_INFERRED,
			"a sequence with one token in a step is taken to decode, and one with more "
			"to prefill, as speculated tokens then do too");
}

const struct tt_reducer tt_steps_reducer = {
	.calls = { { TT_ON(STEP), .enter = enter_step, .exit = exit_step, .large = true },
		   { TT_ON(BATCH), .enter = enter_batch } },
	.probed = probed,
	.end = end,
	.rollup = rollup,
	.report_process = report_process,
	.report = report_steps,
	.snapshot = snapshot,
	.destroy_process = destroy_process,
};
