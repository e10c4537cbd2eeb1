/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/export/metrics.h"

#include "base/clock.h"
#include "model/report_schema.h"
#include "output/export/scrape.h"

/* These have no metric. */
#define UNEXPORTED_FIELDS \
	(TT_BIT(TT_FIELD_WALLCLOCK) | TT_BIT(TT_FIELD_BALANCED) | TT_BIT(TT_FIELD_SEGMENT_BALANCED))

_Static_assert(sizeof(size_t) == sizeof(uint64_t), "the summary's counts are read as uint64_t");

static void label_place(struct tt_scrape *page, struct tt_place place)
{
	tt_scrape_label(page, "memory", tt_memory_kind_name(place.memory));
	if (place.device >= 0)
		fprintf(page->stream, ",device=\"%d\"", place.device);
}

static const void *member(const struct tt_scrape *page, const void *row)
{
	return (const char *)row + page->metric->offset;
}

static uint64_t figure_in(const struct tt_scrape *page, const void *row)
{
	return *(const uint64_t *)member(page, row);
}

static void write_figure(struct tt_scrape *page)
{
	tt_scrape_begin(page, "");
	tt_scrape_end(page, figure_in(page, page->process ?: (const void *)page->snapshot));
}

static void write_if_known(struct tt_scrape *page)
{
	if (figure_in(page, page->process))
		write_figure(page);
}

static void write_if_probed(struct tt_scrape *page)
{
	if (!page->process->unprobed)
		write_figure(page);
}

static void write_if_sampling(struct tt_scrape *page)
{
	if (page->snapshot->sampling.period_ns)
		write_figure(page);
}

static void write_states(struct tt_scrape *page)
{
	for (size_t state = 0; page->process->sampled && state < TT_STATE_COUNT; state++) {
		tt_scrape_begin(page, "");
		tt_scrape_label(page, "state", tt_state_names[state]);
		tt_scrape_end(page, page->process->state_ns[state]);
	}
}

static void write_sampled_ops(struct tt_scrape *page)
{
	tt_vector_each(op, &page->process->sampled_ops) {
		tt_scrape_begin(page, "");
		tt_scrape_label(page, "op", op->name);
		tt_scrape_end(page, op->self_ns);
	}
}

static void write_growth(struct tt_scrape *page)
{
	if (!page->process->growth.known)
		return;
	tt_scrape_begin(page, "");
	tt_scrape_end(page, page->process->growth.bytes);
}

static void write_kinds(struct tt_scrape *page)
{
	for (size_t kind = 0; page->process->has_kinds && kind < TT_RESIDENT_KIND_COUNT; kind++) {
		tt_scrape_begin(page, "");
		tt_scrape_label(page, "kind", tt_resident_kind_names[kind]);
		tt_scrape_end(page, page->process->kind_bytes[kind]);
	}
}

static void write_if_read(struct tt_scrape *page)
{
	if (page->process->has_kinds)
		write_figure(page);
}

static void write_heap(struct tt_scrape *page)
{
	if (!page->process->heap.known)
		return;
	tt_scrape_begin(page, "");
	tt_scrape_label(page, "allocator", page->process->allocator ?: "");
	tt_scrape_end(page, page->process->heap.bytes);
}

static void write_last_hit(struct tt_scrape *page)
{
	uint64_t time = page->snapshot->epoch_ns + page->process->last_hit;

	if (!page->process->last_hit)
		return;
	tt_scrape_begin(page, "");
	/* The two clocks are not read at one instant, and the figure should not flicker. */
	tt_scrape_end(page, time - time % TT_MILLISECOND);
}

/* The metric's total is that of the request tier. */
static void write_tiers(struct tt_scrape *page)
{
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++) {
		const struct tt_tier_fields *fields = &tt_tier_fields[tier];
		enum tt_field field = fields->pairing;

		if (page->metric->total == TT_TOTAL(ALLOCATIONS))
			field = fields->allocations;
		else if (page->metric->total == TT_TOTAL(FREES))
			field = fields->frees;
		if (page->process->coverage[field] == TT_UNAVAILABLE)
			continue;
		tt_scrape_begin(page, "");
		tt_scrape_label(page, "tier", tt_tier_name(tier));
		tt_scrape_end(page, figure_in(page, &page->process->tiers[tier]));
	}
}

static void write_live(struct tt_scrape *page)
{
	tt_vector_each(live, &page->process->live) {
		tt_scrape_begin(page, "");
		tt_scrape_label(page, "tier", tt_tier_name(live->tier));
		label_place(page, live->place);
		tt_scrape_end(page, live->bytes);
	}
}

static void write_allocators(struct tt_scrape *page)
{
	tt_vector_each(allocator, &page->process->allocators) {
		const struct tt_gauge *gauge = member(page, allocator);

		if (!gauge->known)
			continue;
		tt_scrape_begin(page, "");
		tt_scrape_label(page, "pack", page->snapshot->packs.items[allocator->pack]);
		label_place(page, allocator->place);
		tt_scrape_end(page, gauge->bytes);
	}
}

/* A time or a size stays 0 while it cannot be seen, as that of a collective on a device. */
static void write_named(struct tt_scrape *page)
{
	static const char *const labels[TT_NAMED_KIND_COUNT] = {
		[TT_NAMED_OP] = "op",
		[TT_NAMED_LAYER] = "layer",
		[TT_NAMED_LABEL] = "label",
		[TT_NAMED_COLLECTIVE] = "collective",
	};

	tt_vector_each(row, &page->process->named[page->metric->kind]) {
		if (!figure_in(page, row))
			continue;
		tt_scrape_begin(page, "");
		tt_scrape_label(page, labels[page->metric->kind], row->name);
		tt_scrape_end(page, figure_in(page, row));
	}
}

static void begin_steps(struct tt_scrape *page, const char *suffix,
			const struct tt_step_metrics *steps)
{
	tt_scrape_begin(page, suffix);
	tt_scrape_label(page, "pack", page->snapshot->packs.items[steps->pack]);
	if (steps->phase)
		tt_scrape_label(page, "phase", steps->phase);
}

static void write_histogram(struct tt_scrape *page, const struct tt_step_metrics *steps)
{
	for (unsigned int i = 0; i <= TT_BUCKETS; i++) {
		begin_steps(page, "_bucket", steps);
		fputs(",le=\"", page->stream);
		if (i < TT_BUCKETS)
			tt_scrape_put_seconds(page->stream, UINT64_C(1)
								    << (TT_FIRST_BUCKET_BITS + i));
		fputs(i < TT_BUCKETS ? "\"" : "+Inf\"", page->stream);
		tt_scrape_end_count(page, i < TT_BUCKETS ? steps->below[i] : steps->count);
	}
	begin_steps(page, "_sum", steps);
	tt_scrape_end(page, steps->total_ns);
	begin_steps(page, "_count", steps);
	tt_scrape_end_count(page, steps->count);
}

static void write_steps(struct tt_scrape *page)
{
	tt_vector_each(steps, &page->process->steps)
		if (!steps->phase)
			write_histogram(page, steps);
}

static void write_phases(struct tt_scrape *page)
{
	tt_vector_each(steps, &page->process->steps)
		if (steps->phase)
			write_histogram(page, steps);
}

static void write_tokens(struct tt_scrape *page)
{
	static const char *const phases[] = { "prefill", "decode", "undivided" };

	tt_vector_each(row, &page->process->tokens) {
		const uint64_t counts[] = { row->prefill, row->decode, row->undivided };

		for (size_t i = 0; i < TT_ARRAY_SIZE(phases); i++) {
			if (!counts[i])
				continue;
			tt_scrape_begin(page, "");
			tt_scrape_label(page, "pack", page->snapshot->packs.items[row->pack]);
			tt_scrape_label(page, "phase", phases[i]);
			tt_scrape_end(page, counts[i]);
		}
	}
}

static void write_if_compiler(struct tt_scrape *page)
{
	if (page->process->compiling.probed)
		write_figure(page);
}

static void write_sampled_compiling(struct tt_scrape *page)
{
	const struct tt_process_metrics *process = page->process;

	if (process->sampled && (process->compiling.probed || process->compiling.sampled_ns))
		write_figure(page);
}

static void write_coverage(struct tt_scrape *page)
{
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++) {
		enum tt_status status = page->process->coverage[field];

		if (status == TT_UNAVAILABLE || UNEXPORTED_FIELDS & TT_BIT(field))
			continue;
		tt_scrape_begin(page, "");
		tt_scrape_label(page, "field", tt_field_name(field));
		tt_scrape_label(page, "status", tt_status_name(status));
		tt_scrape_end(page, 1);
	}
}

static void write_version(struct tt_scrape *page)
{
	tt_scrape_begin(page, "{version=\"" TT_VERSION "\"}");
	tt_scrape_end(page, 1);
}

static void write_listed(struct tt_scrape *page)
{
	tt_scrape_begin(page, "");
	tt_scrape_end(page, page->snapshot->processes.count);
}

static void write_budget(struct tt_scrape *page)
{
	if (!page->snapshot->max_overhead)
		return;
	tt_scrape_begin(page, "");
	fprintf(page->stream, " %g\n", page->snapshot->max_overhead);
}

#define FIELD(of, name) .section = #of, .path = #name
#define FROM(function, of, name) .write = (function), .offset = offsetof(struct of, name)
#define OF_SESSION(name) FROM(write_figure, tt_metrics_snapshot, name)
#define OF_PROCESS(name) FROM(write_figure, tt_process_metrics, name)
#define OF_SUMMARY(name) FIELD(summary, name), OF_PROCESS(summary.name)
#define IF_KNOWN(name) FROM(write_if_known, tt_process_metrics, name)
#define IF_PROBED(name) FROM(write_if_probed, tt_process_metrics, name)
#define OF_SAMPLING(name) FROM(write_if_sampling, tt_metrics_snapshot, sampling.name)
#define BY_TIER(name) FROM(write_tiers, tt_tier_metrics, name)
#define BY_NAME(of, name) FROM(write_named, tt_named_metrics, name), .kind = TT_NAMED_##of
#define OF_COMPILER(name) FROM(write_if_compiler, tt_process_metrics, compiling.name)
#define BY_ALLOCATOR(name) FROM(write_allocators, tt_allocator_metrics, name)
#define BY(function) .write = (function)

static const struct tt_metric session_metrics[] = {
	{ "build_info", "The version of tensortap.", BY(write_version) },
	{ "processes", "Processes that have series.", BY(write_listed) },
	{ "unlisted_processes", "Processes with a runtime that have no series, for lack of room.",
	  OF_SESSION(unlisted_processes) },
	{ FIELD(quality, events), OF_SESSION(events) },
	{ FIELD(quality, lost_events), OF_SESSION(lost_events) },
	{ "overhead_seconds_total",
	  "Estimated time that tracing took from whichever process bore most at each moment.",
	  OF_SESSION(load_ns) },
	{ FIELD(budget, max_overhead), BY(write_budget) },
	{ "samples_total", "Samples of stacks that were taken.", OF_SAMPLING(samples) },
	{ "lost_samples_total", "Samples that were lost.", OF_SAMPLING(lost_samples) },
	{ "sample_period_seconds", "The time between a running thread's samples.",
	  OF_SAMPLING(period_ns) },
};

static const struct tt_metric process_metrics[] = {
	{ "traced_seconds_total", "Time since the process was first traced.",
	  OF_PROCESS(times.span_ns) },
	{ "seen_seconds_total", "The part of the traced time in which events were counted.",
	  IF_PROBED(times.seen_ns) },
	{ "ops_seen_seconds_total", "The part of the traced time in which ops were counted.",
	  OF_PROCESS(times.ops_seen_ns), .total = TT_TOTAL(OP_SELF) },
	{ "blind_seconds_total", "Time in which the process ran code that was not probed yet.",
	  IF_PROBED(blind_ns) },
	{ "probe_seconds_total", "Estimated time that the process's threads spent in probes.",
	  IF_PROBED(probe_ns) },
	{ "coverage_info", "How far a field of the summary can be trusted, for the time seen.",
	  BY(write_coverage) },
	{ "last_event_timestamp_seconds", "When an event of the process was last seen.",
	  BY(write_last_hit) },

	{ "thread_seconds_total", "Time of the process's threads in each state, summed.",
	  BY(write_states) },
	{ "sampled_op_seconds_total",
	  "Time spent running or blocked in each op, as estimated from samples.",
	  BY(write_sampled_ops) },

	{ "resident_memory_bytes", "Resident memory.", IF_KNOWN(resident_bytes) },
	{ "anonymous_memory_bytes", "The part of resident memory that no file backs.",
	  IF_KNOWN(anonymous_bytes) },
	{ "memory_growth_bytes_per_second",
	  "How fast anonymous memory has kept growing in the last half hour; 0 if it has not.",
	  BY(write_growth) },
	{ "resident_kind_bytes", "Resident memory of each kind.", BY(write_kinds) },
	{ "swapped_memory_bytes", "Memory that is swapped out.",
	  FROM(write_if_read, tt_process_metrics, swap_bytes) },
	{ FIELD(ledger, limit_bytes), IF_KNOWN(limit_bytes) },
	{ "memory_until_limit_seconds",
	  "How long the memory of its cgroup or host lasts. Absent unless the process keeps "
	  "growing.",
	  IF_KNOWN(until_limit_ns) },
	{ "heap_live_bytes",
	  "Blocks from malloc since tracing began, other than tensors, that are still held.",
	  BY(write_heap) },
	{ FIELD(allocators, allocated_bytes), BY_ALLOCATOR(allocated) },
	{ FIELD(allocators, reserved_bytes), BY_ALLOCATOR(reserved) },
	{ "live_bytes",
	  "Blocks allocated since tracing began, and still held. Ends at a pause or loss.",
	  BY(write_live) },

	{ FIELD(memory, allocations), BY_TIER(allocations) },
	{ FIELD(memory, allocated_bytes), BY_TIER(allocated_bytes) },
	{ FIELD(failed_allocations, count), BY_TIER(failures) },
	{ FIELD(memory, frees), BY_TIER(frees) },
	{ FIELD(summary, request_pairing.double_frees), BY_TIER(double_frees) },

	{ FIELD(ops, count), BY_NAME(OP, count) },
	{ FIELD(ops, self_ns), BY_NAME(OP, ns) },
	{ "step_duration_seconds", "Whole runs of a model that were seen.", BY(write_steps),
	  .type = "histogram" },
	{ "phase_duration_seconds", "The steps whose tokens were read, by what their batch held.",
	  BY(write_phases), .type = "histogram" },
	{ "tokens_total", "Tokens that went into steps, with padding.", BY(write_tokens) },
	{ "layer_calls_total", "Calls of the layers of each class.", BY_NAME(LAYER, count) },
	{ "layer_self_seconds_total", "Their time, without the layers that they called.",
	  BY_NAME(LAYER, ns) },
	{ "label_ranges_total", "Ranges that the program labelled.", BY_NAME(LABEL, count) },
	{ "label_seconds_total", "The summed durations of labelled ranges.", BY_NAME(LABEL, ns) },
	{ "compilations_total", "Compilations that were seen from start to end.",
	  OF_COMPILER(count) },
	{ "compile_seconds_total", "Time spent compiling, as timed by probes.",
	  OF_COMPILER(total_ns) },
	{ "sampled_compile_seconds_total", "Time spent compiling, as estimated from samples.",
	  FROM(write_sampled_compiling, tt_process_metrics, compiling.sampled_ns) },
	{ "collectives_total", "Collectives that succeeded.", BY_NAME(COLLECTIVE, count) },
	{ "collective_bytes_total", "What this rank gave to collectives whose size is known.",
	  BY_NAME(COLLECTIVE, bytes) },
	{ "collective_seconds_total", "The summed durations of collectives whose end was seen.",
	  BY_NAME(COLLECTIVE, ns) },

	{ OF_SUMMARY(total_enqueue_begins) },
	{ OF_SUMMARY(total_enqueue_ends) },
	{ OF_SUMMARY(total_kernel_ns) },
	{ OF_SUMMARY(total_memcpy_ns) },
	{ OF_SUMMARY(total_host_syncs) },
	{ FIELD(syncs, blocked_ns), OF_PROCESS(sync_ns) },
	{ OF_SUMMARY(total_waits) },
	{ OF_SUMMARY(total_notifications) },
};

/* Each tier has a total of its own, and one may be available without the other. */
static bool is_available(const struct tt_metric *metric, const struct tt_process_metrics *process)
{
	return !metric->total || metric->write == write_tiers ||
	       process->coverage[__builtin_ctz(metric->total)] != TT_UNAVAILABLE;
}

/* Of an unrated section, the rows alone say whether there are samples. */
static struct tt_metric described(struct tt_metric metric)
{
	struct tt_schema_figure figure;

	if (!metric.section)
		return metric;
	figure = tt_schema_figure(tt_report_section(metric.section), metric.path);
	metric.name = figure.field->metric;
	metric.help = figure.field->help;
	if (figure.total != TT_NO_TOTAL && !(figure.section->flags & TT_UNRATED))
		metric.total = TT_BIT(figure.total);
	return metric;
}

void tt_metrics_write(const struct tt_metrics_snapshot *snapshot, FILE *stream)
{
	for (size_t i = 0; i < TT_ARRAY_SIZE(session_metrics); i++) {
		struct tt_metric metric = described(session_metrics[i]);

		metric.write(&(struct tt_scrape){ stream, snapshot, .metric = &metric });
	}
	for (size_t i = 0; i < TT_ARRAY_SIZE(process_metrics); i++) {
		struct tt_metric metric = described(process_metrics[i]);
		struct tt_scrape page = { stream, snapshot, .metric = &metric };

		tt_vector_each(process, &snapshot->processes) {
			page.process = process;
			if (is_available(&metric, process))
				metric.write(&page);
		}
	}
}
