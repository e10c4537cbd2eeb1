/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/export/metrics.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"

/* In place of a field, for a metric that depends on none. */
#define ALWAYS TT_FIELD_COUNT

/* These have no metric. */
#define UNEXPORTED_FIELDS \
	(TT_BIT(TT_FIELD_WALLCLOCK) | TT_BIT(TT_FIELD_BALANCED) | TT_BIT(TT_FIELD_SEGMENT_BALANCED))

_Static_assert(sizeof(size_t) == sizeof(uint64_t), "the summary's counts are read as uint64_t");

struct page {
	FILE *stream;
	const struct tt_metrics_snapshot *tallies;
	const struct metric *metric;
	const struct tt_process_metrics *process; /* NULL for a metric of the whole session */
	bool introduced;			  /* the metric has its HELP and TYPE */
};

struct metric {
	const char *name, *help;
	void (*write)(struct page *page);
	size_t offset; /* of the figure, in whichever struct the function reads */
	enum tt_field field;
	const char *type; /* NULL if the name tells */
};

static bool is_counter(const struct metric *metric)
{
	const char *suffix = strrchr(metric->name, '_');

	return suffix && !strcmp(suffix, "_total");
}

/*
 * Controls and bytes that are not UTF-8 are spelt out, as "\x1b". So is a backslash that would read
 * as such a spelling: two names must never come to one label, or a scrape would have twins.
 */
static void put_text(FILE *stream, const char *text)
{
	while (*text) {
		const char *start = text;
		uint32_t code = tt_text_next(&text);

		if (code == TT_NOT_UTF8 || tt_text_is_control(code) ||
		    (code == '\\' && *text == 'x')) {
			for (; start < text; start++)
				fprintf(stream, "\\\\x%02x", (unsigned char)*start);
			continue;
		}
		if (code == '\\' || code == '"')
			fputc('\\', stream);
		fwrite(start, 1, text - start, stream);
	}
}

static void label(struct page *page, const char *name, const char *value)
{
	fprintf(page->stream, ",%s=\"", name);
	put_text(page->stream, value);
	fputc('"', page->stream);
}

static void label_place(struct page *page, struct tt_place place)
{
	label(page, "memory", tt_memory_kind_name(place.memory));
	if (place.device >= 0)
		fprintf(page->stream, ",device=\"%d\"", place.device);
}

/* A sample is begun, given any labels of its own, and ended. */
static void begin(struct page *page, const char *suffix)
{
	const struct metric *metric = page->metric;
	const struct tt_process_metrics *process = page->process;

	if (!page->introduced)
		fprintf(page->stream, "# HELP tensortap_%s %s\n# TYPE tensortap_%s %s\n",
			metric->name, metric->help, metric->name,
			metric->type
				?: is_counter(metric) ? "counter"
						      : "gauge");
	page->introduced = true;
	fprintf(page->stream, "tensortap_%s%s", metric->name, suffix);
	if (!process)
		return;
	fprintf(page->stream, "{pid=\"%u\"", process->pid);
	label(page, "process", process->name);
	label(page, "container_id", process->container);
	label(page, "runtime", process->runtimes);
}

static void end_count(struct page *page, uint64_t count)
{
	fprintf(page->stream, "%s %" PRIu64 "\n", page->process ? "}" : "", count);
}

static void put_seconds(FILE *stream, uint64_t nanoseconds)
{
	fprintf(stream, "%" PRIu64 ".%09" PRIu64, nanoseconds / TT_SECOND, nanoseconds % TT_SECOND);
}

/* The name tells the unit. All times come here in nanoseconds. */
static void end(struct page *page, uint64_t figure)
{
	if (!strstr(page->metric->name, "_seconds")) {
		end_count(page, figure);
		return;
	}
	fputs(page->process ? "} " : " ", page->stream);
	put_seconds(page->stream, figure);
	fputc('\n', page->stream);
}

static const void *member(const struct page *page, const void *row)
{
	return (const char *)row + page->metric->offset;
}

static uint64_t figure_in(const struct page *page, const void *row)
{
	return *(const uint64_t *)member(page, row);
}

static void write_figure(struct page *page)
{
	begin(page, "");
	end(page, figure_in(page, page->process ?: (const void *)page->tallies));
}

static void write_if_known(struct page *page)
{
	if (figure_in(page, page->process))
		write_figure(page);
}

static void write_growth(struct page *page)
{
	if (!page->process->growth.known)
		return;
	begin(page, "");
	end(page, page->process->growth.bytes);
}

static void write_last_hit(struct page *page)
{
	uint64_t time = page->tallies->epoch_ns + page->process->last_hit;

	if (!page->process->last_hit)
		return;
	begin(page, "");
	/* The two clocks are not read at one instant, and the figure should not flicker. */
	end(page, time - time % TT_MILLISECOND);
}

/* The metric's field is that of the request tier. */
static void write_tiers(struct page *page)
{
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++) {
		const struct tt_tier_fields *fields = &tt_tier_fields[tier];
		enum tt_field field = fields->pairing;

		if (page->metric->field == TT_FIELD_ALLOCATIONS)
			field = fields->allocations;
		else if (page->metric->field == TT_FIELD_FREES)
			field = fields->frees;
		if (page->process->coverage[field] == TT_UNAVAILABLE)
			continue;
		begin(page, "");
		label(page, "tier", tt_tier_name(tier));
		end(page, figure_in(page, &page->process->tiers[tier]));
	}
}

static void write_live(struct page *page)
{
	tt_vector_each(live, &page->process->live) {
		begin(page, "");
		label(page, "tier", tt_tier_name(live->tier));
		label_place(page, live->place);
		end(page, live->bytes);
	}
}

static void write_allocators(struct page *page)
{
	tt_vector_each(allocator, &page->process->allocators) {
		const struct tt_gauge *gauge = member(page, allocator);

		if (!gauge->known)
			continue;
		begin(page, "");
		label(page, "pack", page->tallies->packs.items[allocator->pack]);
		label_place(page, allocator->place);
		end(page, gauge->bytes);
	}
}

static void write_ops(struct page *page)
{
	tt_vector_each(op, &page->process->ops) {
		begin(page, "");
		label(page, "op", op->name);
		end(page, figure_in(page, op));
	}
}

static void write_steps(struct page *page)
{
	tt_vector_each(steps, &page->process->steps) {
		const char *pack = page->tallies->packs.items[steps->pack];

		for (unsigned int i = 0; i <= TT_BUCKETS; i++) {
			begin(page, "_bucket");
			label(page, "pack", pack);
			fputs(",le=\"", page->stream);
			if (i < TT_BUCKETS)
				put_seconds(page->stream, UINT64_C(1)
								  << (TT_FIRST_BUCKET_BITS + i));
			fputs(i < TT_BUCKETS ? "\"" : "+Inf\"", page->stream);
			end_count(page, i < TT_BUCKETS ? steps->below[i] : steps->count);
		}
		begin(page, "_sum");
		label(page, "pack", pack);
		end(page, steps->total_ns);
		begin(page, "_count");
		label(page, "pack", pack);
		end_count(page, steps->count);
	}
}

static void write_coverage(struct page *page)
{
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++) {
		enum tt_status status = page->process->coverage[field];

		if (status == TT_UNAVAILABLE || UNEXPORTED_FIELDS & TT_BIT(field))
			continue;
		begin(page, "");
		label(page, "field", tt_field_name(field));
		label(page, "status", tt_status_name(status));
		end(page, 1);
	}
}

static void write_version(struct page *page)
{
	begin(page, "{version=\"" TT_VERSION "\"}");
	end(page, 1);
}

static void write_listed(struct page *page)
{
	begin(page, "");
	end(page, page->tallies->processes.count);
}

static void write_budget(struct page *page)
{
	if (!page->tallies->max_overhead)
		return;
	begin(page, "");
	fprintf(page->stream, " %g\n", page->tallies->max_overhead);
}

#define FIGURE(of, name) .offset = offsetof(struct of, name)
#define OF_SESSION(name) write_figure, FIGURE(tt_metrics_snapshot, name), .field = ALWAYS
#define OF_PROCESS(name, needs) write_figure, FIGURE(tt_process_metrics, name), .field = (needs)
#define IF_KNOWN(name) write_if_known, FIGURE(tt_process_metrics, name), .field = ALWAYS
#define BY_TIER(name, needs) write_tiers, FIGURE(tt_tier_metrics, name), .field = (needs)
#define BY_OP(name) write_ops, FIGURE(tt_op_metrics, name), .field = TT_FIELD_OP_SELF
#define BY_ALLOCATOR(name) write_allocators, FIGURE(tt_allocator_metrics, name), .field = ALWAYS
#define BY(function) (function), .field = ALWAYS

static const struct metric session_metrics[] = {
	{ "build_info", "The version of tensortap.", BY(write_version) },
	{ "processes", "Processes that have series.", BY(write_listed) },
	{ "unlisted_processes", "Processes with a runtime that have no series, for lack of room.",
	  OF_SESSION(unlisted_processes) },
	{ "events_total", "Probe hits that were read.", OF_SESSION(events) },
	{ "lost_events_total", "Probe hits that were lost, as when the ring was full.",
	  OF_SESSION(lost_events) },
	{ "overhead_seconds_total",
	  "Estimated time that tracing took from whichever process bore most at each moment.",
	  OF_SESSION(load_ns) },
	{ "overhead_budget_ratio", "The share of a process's time that tracing may take.",
	  BY(write_budget) },
};

static const struct metric process_metrics[] = {
	{ "traced_seconds_total", "Time since the process was first probed.",
	  OF_PROCESS(times.span_ns, ALWAYS) },
	{ "seen_seconds_total", "The part of the traced time in which events were counted.",
	  OF_PROCESS(times.seen_ns, ALWAYS) },
	{ "ops_seen_seconds_total", "The part of the traced time in which ops were counted.",
	  OF_PROCESS(times.ops_seen_ns, TT_FIELD_OP_SELF) },
	{ "blind_seconds_total", "Time in which the process ran code that was not probed yet.",
	  OF_PROCESS(blind_ns, ALWAYS) },
	{ "probe_seconds_total", "Estimated time that the process's threads spent in probes.",
	  OF_PROCESS(probe_ns, ALWAYS) },
	{ "coverage_info", "How far a field of the summary can be trusted, for the time seen.",
	  BY(write_coverage) },
	{ "last_event_timestamp_seconds", "When an event of the process was last seen.",
	  BY(write_last_hit) },

	{ "resident_memory_bytes", "Resident memory.", IF_KNOWN(resident_bytes) },
	{ "anonymous_memory_bytes", "The part of resident memory that no file backs.",
	  IF_KNOWN(anonymous_bytes) },
	{ "memory_growth_bytes_per_second",
	  "How fast anonymous memory has kept growing in the last half hour; 0 if it has not.",
	  BY(write_growth) },
	{ "memory_limit_bytes", "The lowest memory limit of the process's cgroups.",
	  IF_KNOWN(limit_bytes) },
	{ "allocator_used_bytes",
	  "What the allocator had handed out when last seen, by its own count.",
	  BY_ALLOCATOR(allocated) },
	{ "allocator_reserved_bytes",
	  "What the allocator's pool held when last seen, by its own count.",
	  BY_ALLOCATOR(reserved) },
	{ "live_bytes",
	  "Blocks allocated since tracing began, and still held. Ends at a pause or loss.",
	  BY(write_live) },

	{ "allocations_total", "Allocations seen.", BY_TIER(allocations, TT_FIELD_ALLOCATIONS) },
	{ "allocated_bytes_total", "The size of the allocations seen.",
	  BY_TIER(allocated_bytes, TT_FIELD_ALLOCATIONS) },
	{ "failed_allocations_total", "Allocations seen to fail.",
	  BY_TIER(failures, TT_FIELD_ALLOCATIONS) },
	{ "frees_total", "Frees seen.", BY_TIER(frees, TT_FIELD_FREES) },
	{ "double_frees_total", "Double frees proved.",
	  BY_TIER(double_frees, TT_FIELD_REQUEST_PAIRING) },

	{ "op_calls_total", "Ops seen.", BY_OP(count) },
	{ "op_self_seconds_total", "The time of the ops seen, less that of the spans inside them.",
	  BY_OP(self_ns) },
	{ "step_duration_seconds", "Whole runs of a model that were seen.", BY(write_steps),
	  .type = "histogram" },

	{ "enqueue_begins_total", "Work items seen to be submitted to a device.",
	  OF_PROCESS(summary.total_enqueue_begins, TT_FIELD_ENQUEUE_BEGINS) },
	{ "enqueue_ends_total", "Those work items that were seen to complete.",
	  OF_PROCESS(summary.total_enqueue_ends, TT_FIELD_ENQUEUE_ENDS) },
	{ "kernel_seconds_total", "Time that the kernels seen ran on the device.",
	  OF_PROCESS(summary.total_kernel_ns, TT_FIELD_KERNEL) },
	{ "memcpy_seconds_total", "Time of the copies seen between host and device.",
	  OF_PROCESS(summary.total_memcpy_ns, TT_FIELD_MEMCPY) },
	{ "host_syncs_total", "Times that the host was seen to wait for a device.",
	  OF_PROCESS(summary.total_host_syncs, TT_FIELD_HOST_SYNCS) },
	{ "host_sync_seconds_total", "Time that the host spent in those waits.",
	  OF_PROCESS(sync_ns, TT_FIELD_HOST_SYNCS) },
	{ "stream_waits_total", "Times that a stream was seen to be ordered behind another.",
	  OF_PROCESS(summary.total_waits, TT_FIELD_WAITS) },
	{ "notifications_total", "Completion callbacks seen to fire.",
	  OF_PROCESS(summary.total_notifications, TT_FIELD_NOTIFICATIONS) },
};

/* Each tier has a field of its own, and one may be available without the other. */
static bool is_available(const struct metric *metric, const struct tt_process_metrics *process)
{
	return metric->field == ALWAYS || metric->write == write_tiers ||
	       process->coverage[metric->field] != TT_UNAVAILABLE;
}

void tt_metrics_write(const struct tt_metrics_snapshot *tallies, FILE *stream)
{
	for (size_t i = 0; i < TT_ARRAY_SIZE(session_metrics); i++)
		session_metrics[i].write(
			&(struct page){ stream, tallies, .metric = &session_metrics[i] });
	for (size_t i = 0; i < TT_ARRAY_SIZE(process_metrics); i++) {
		struct page page = { stream, tallies, .metric = &process_metrics[i] };

		tt_vector_each(process, &tallies->processes) {
			page.process = process;
			if (is_available(page.metric, process))
				page.metric->write(&page);
		}
	}
}
