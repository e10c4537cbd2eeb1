/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/schema.h"

#include <string.h>

#define OF_DURATION(name, field) { name, field, 0 },
#define OF_COUNT OF_DURATION
#define OF_VERDICT OF_DURATION
#define OF_PAIRING(name, field)                      \
	OF_COUNT(name ".live_at_end_allocs", field)  \
	OF_COUNT(name ".live_at_end_bytes", field)   \
	OF_COUNT(name ".freed_pre_window", field)    \
	OF_COUNT(name ".double_frees", field)        \
	OF_COUNT(name ".unattributed_allocs", field) \
	OF_COUNT(name ".unattributed_frees", field)
#define OF_FIELD(constant, name, type, kind) OF_##kind(#name, TT_FIELD_##constant)

#define OF_PROCESS(constant, name, type, kind) OF_##kind("summary." #name, TT_FIELD_##constant)

/* clang-format off */
#define OF_LINE(name, field)                                   \
	{ name ".start_bytes", field, TT_SIGNED },             \
	{ name ".peak_bytes", field, TT_SIGNED | TT_HIGHEST }, \
	{ name ".end_bytes", field, TT_SIGNED },               \
	{ name ".bytes_per_second", field, TT_SIGNED },        \
	{ name ".unsized_frees", field, 0 }
/* clang-format on */

#define METRICS(list, ...) static const struct tt_metric list[] = { __VA_ARGS__, { 0 } }

static const struct tt_metric summary[] = { TT_SUMMARY_FIELDS(OF_FIELD){ 0 } };

/* clang-format off */
METRICS(quality,
	{ "events", TT_NO_FIELD, 0 },
	{ "lost_events", TT_NO_FIELD, 0 },
	{ "unproven_frees", TT_NO_FIELD, 0 },
	{ "replaced_allocs", TT_NO_FIELD, 0 },
	{ "opaque_graphs", TT_FIELD_ENQUEUE_BEGINS, 0 },
	{ "estimated_overhead_ns", TT_NO_FIELD, 0 },
	{ "estimated_overhead_share", TT_NO_FIELD, TT_HIGHEST },
	{ "took_stacks", TT_NO_FIELD, TT_BOOLEAN },
	{ "ran_collector", TT_NO_FIELD, TT_BOOLEAN });
METRICS(past_limits,
	{ "unfollowed_blocks", TT_NO_FIELD, 0 },
	{ "lost_arguments", TT_NO_FIELD, 0 },
	{ "folded_processes", TT_NO_FIELD, 0 },
	{ "unlisted_blind_intervals", TT_NO_FIELD, 0 },
	{ "unlisted_gaps", TT_NO_FIELD, 0 },
	{ "skipped_stacks", TT_NO_FIELD, 0 });
METRICS(command,
	{ "exit_status", TT_NO_FIELD, TT_HIGHEST },
	{ "signal", TT_NO_FIELD, TT_HIGHEST | TT_OR_ZERO });
METRICS(recorder,
	{ "last_ns", TT_NO_FIELD, TT_HIGHEST },
	{ "shortened", TT_NO_FIELD, TT_BOOLEAN });
METRICS(budget,
	{ "max_overhead", TT_NO_FIELD, TT_HIGHEST },
	{ "span_ns", TT_NO_FIELD, 0 },
	{ "seen_ns", TT_NO_FIELD, 0 },
	{ "ops_seen_ns", TT_NO_FIELD, 0 },
	{ "seen_share", TT_NO_FIELD, TT_HIGHEST },
	{ "pauses", TT_NO_FIELD, 0 },
	{ "abandoned_blocks", TT_NO_FIELD, 0 },
	{ "unlisted_captures", TT_NO_FIELD, 0 },
	{ "unlisted_cuts", TT_NO_FIELD, 0 });
METRICS(processes,
	TT_SUMMARY_FIELDS(OF_PROCESS)
	{ "count", TT_NO_FIELD, TT_ROWS },
	{ "exit_status", TT_NO_FIELD, TT_HIGHEST },
	{ "signal", TT_NO_FIELD, TT_HIGHEST | TT_OR_ZERO });
METRICS(steps,
	{ "count", TT_NO_FIELD, 0 },
	{ "total_ns", TT_NO_FIELD, 0 },
	{ "p50_ns", TT_NO_FIELD, TT_HIGHEST },
	{ "p99_ns", TT_NO_FIELD, TT_HIGHEST },
	{ "worst_ns", TT_NO_FIELD, TT_HIGHEST });
METRICS(graphs,
	{ "count", TT_FIELD_ENQUEUE_BEGINS, 0 },
	{ "timed", TT_FIELD_ENQUEUE_BEGINS, 0 },
	{ "total_ns", TT_FIELD_ENQUEUE_BEGINS, TT_TIMED });
METRICS(ops,
	{ "count", TT_FIELD_OP_SELF, 0 },
	{ "self_ns", TT_FIELD_OP_SELF, 0 },
	{ "total_ns", TT_FIELD_OP_SELF, 0 },
	{ "p50_ns", TT_FIELD_OP_SELF, TT_HIGHEST },
	{ "p99_ns", TT_FIELD_OP_SELF, TT_HIGHEST },
	{ "unwound", TT_FIELD_OP_SELF, 0 },
	{ "probe_ns", TT_FIELD_OP_SELF, 0 });
METRICS(nodes,
	{ "count", TT_FIELD_OP_SELF, 0 },
	{ "self_ns", TT_FIELD_OP_SELF, 0 },
	{ "total_ns", TT_FIELD_OP_SELF, 0 });
METRICS(kernels,
	{ "count", TT_FIELD_ENQUEUE_BEGINS, 0 },
	{ "timed", TT_FIELD_KERNEL, 0 },
	{ "total_ns", TT_FIELD_KERNEL, TT_TIMED });
METRICS(copies,
	{ "count", TT_FIELD_ENQUEUE_BEGINS, 0 },
	{ "bytes", TT_FIELD_ENQUEUE_BEGINS, TT_SIZED },
	{ "unsized", TT_FIELD_ENQUEUE_BEGINS, 0 },
	{ "timed", TT_FIELD_MEMCPY, 0 },
	{ "total_ns", TT_FIELD_MEMCPY, TT_TIMED });
METRICS(streams,
	{ "begins", TT_FIELD_ENQUEUE_BEGINS, 0 },
	{ "ends", TT_FIELD_ENQUEUE_ENDS, 0 },
	{ "syncs", TT_FIELD_HOST_SYNCS, 0 },
	{ "waits", TT_FIELD_WAITS, 0 },
	{ "device_ns", TT_FIELD_KERNEL, 0 });
METRICS(syncs,
	{ "count", TT_FIELD_HOST_SYNCS, 0 },
	{ "blocked_ns", TT_FIELD_HOST_SYNCS, 0 });
METRICS(live,
	{ "allocs", TT_FIELD_REQUEST_PAIRING, 0 },
	{ "bytes", TT_FIELD_REQUEST_PAIRING, 0 },
	{ "least_bytes", TT_FIELD_REQUEST_PAIRING, TT_LOWEST },
	{ "most_bytes", TT_FIELD_REQUEST_PAIRING, TT_HIGHEST },
	{ "oldest_age_ns", TT_FIELD_REQUEST_PAIRING, TT_HIGHEST | TT_OR_ZERO },
	{ "newest_age_ns", TT_FIELD_REQUEST_PAIRING, TT_LOWEST });
METRICS(memory,
	{ "allocations", TT_FIELD_ALLOCATIONS, 0 },
	{ "frees", TT_FIELD_FREES, 0 },
	{ "allocated_bytes", TT_FIELD_ALLOCATIONS, 0 },
	{ "live_allocs", TT_FIELD_REQUEST_PAIRING, 0 },
	{ "live_bytes", TT_FIELD_REQUEST_PAIRING, 0 },
	{ "peak_bytes", TT_FIELD_REQUEST_PAIRING, TT_HIGHEST });
METRICS(allocators,
	{ "allocated_bytes", TT_FIELD_ALLOCATIONS, 0 },
	{ "reserved_bytes", TT_FIELD_ALLOCATIONS, 0 },
	{ "peak_allocated_bytes", TT_FIELD_ALLOCATIONS, TT_HIGHEST },
	{ "peak_reserved_bytes", TT_FIELD_ALLOCATIONS, TT_HIGHEST });
METRICS(ledger,
	{ "limit_bytes", TT_NO_FIELD, TT_LOWEST },
	OF_LINE("tensors", TT_FIELD_REQUEST_PAIRING),
	OF_LINE("pool", TT_FIELD_SEGMENT_PAIRING),
	OF_LINE("rss", TT_NO_FIELD),
	OF_LINE("anonymous", TT_NO_FIELD),
	OF_LINE("outside", TT_FIELD_REQUEST_PAIRING));
METRICS(failures,
	{ "count", TT_FIELD_ALLOCATIONS, 0 },
	{ "largest_bytes", TT_FIELD_ALLOCATIONS, TT_HIGHEST });
METRICS(stalls,
	{ "count", TT_FIELD_WALLCLOCK, TT_ROWS },
	{ "cause_ns", TT_FIELD_WALLCLOCK, 0 });
METRICS(unlisted_stalls,
	{ "count", TT_NO_FIELD, 0 },
	{ "cause_ns", TT_NO_FIELD, 0 });
METRICS(open_waits,
	{ "count", TT_FIELD_HOST_SYNCS, TT_ROWS },
	{ "blocked_ns", TT_FIELD_HOST_SYNCS, TT_HIGHEST | TT_OR_ZERO });
METRICS(threads,
	{ "count", TT_NO_FIELD, TT_ROWS },
	{ "silent_ns", TT_NO_FIELD, TT_HIGHEST | TT_OR_ZERO });
METRICS(bare,
	{ "count", TT_NO_FIELD, TT_BARE });
METRICS(rows,
	{ "count", TT_NO_FIELD, TT_ROWS });
/* clang-format on */

static const char *const tiers[] = { "request", "segment", NULL };
static const char *const kinds[] = { "host", "pinned", "device", "managed", NULL };
static const char *const directions[] = { "h2d", "d2h", "d2d", "h2h", "unknown", NULL };
static const char *const findings[] = {
	"double_free", "failed_allocation", "stuck_wait",     "deadlock", "site_growth",
	"pool_growth", "outside_growth",    "process_growth", "stalls",	  "blocking_syncs",
	NULL
};

const struct tt_part tt_parts[] = {
	{ "summary", summary, 0, {} },
	{ "quality", quality, 0, {} },
	{ "past_limits", past_limits, TT_OPTIONAL, {} },
	{ "command", command, 0, {} },
	{ "recorder", recorder, 0, {} },
	{ "budget", budget, 0, {} },
	{ "steps", steps, TT_LIST | TT_UNRATED | TT_EXPECTED, { { "pack", NULL } } },
	{ "graphs", graphs, TT_LIST | TT_UNRATED, { { "backend", NULL } } },
	{ "ops", ops, TT_LIST, { { "name", NULL } } },
	{ "nodes", nodes, TT_LIST | TT_UNRATED, { { "name", NULL } } },
	{ "kernels", kernels, TT_LIST, { { "name", NULL } } },
	{ "copies", copies, TT_LIST, { { "direction", directions } } },
	{ "streams", streams, TT_LIST, { { "stream", NULL } } },
	{ "syncs", syncs, TT_LIST, { { "op", NULL } } },
	{ "live", live, TT_LIST | TT_TIERED, { { "tier", tiers }, { "op", NULL } } },
	{ "memory", memory, TT_LIST | TT_TIERED, { { "tier", tiers }, { "memory", kinds } } },
	{ "allocators", allocators, TT_LIST | TT_UNRATED, { { "memory", kinds } } },
	{ "ledger", ledger, TT_LIST | TT_UNRATED, { { "memory", kinds } } },
	{ "failed_allocations",
	  failures,
	  TT_LIST | TT_TIERED,
	  { { "tier", tiers }, { "memory", kinds } } },
	{ "processes", processes, TT_LIST | TT_EXPECTED, { { "name", NULL } } },
	{ "blind_intervals", rows, TT_LIST, {} },
	{ "gaps", rows, TT_LIST, {} },
	{ "stalls", stalls, TT_LIST, {} },
	{ "unlisted_stalls", unlisted_stalls, TT_OPTIONAL, {} },
	{ "open_waits", open_waits, TT_LIST, {} },
	{ "threads", threads, TT_LIST, {} },
	{ "stack_notes", rows, TT_LIST, {} },
	{ "findings", rows, TT_LIST, { { "kind", findings } } },
	{ "unlisted_processes", bare, TT_OPTIONAL, {} },
	{ 0 },
};

const struct tt_part *tt_part_find(const char *name)
{
	for (const struct tt_part *part = tt_parts; part->name; part++)
		if (!strcmp(part->name, name))
			return part;
	return NULL;
}

const struct tt_metric *tt_metric_find(const struct tt_part *part, const char *name)
{
	for (const struct tt_metric *metric = part->metrics; metric->name; metric++)
		if (!strcmp(metric->name, name))
			return metric;
	return NULL;
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

enum tt_unit tt_metric_unit(const struct tt_metric *metric)
{
	if (metric->field != TT_NO_FIELD && tt_fields[metric->field].kind == TT_KIND_VERDICT)
		return TT_UNIT_VERDICT;
	if (metric->flags & TT_BOOLEAN)
		return TT_UNIT_VERDICT;
	if (ends_with(metric->name, "bytes_per_second"))
		return TT_UNIT_BYTES;
	if (ends_with(metric->name, "_ns"))
		return TT_UNIT_TIME;
	return ends_with(metric->name, "bytes") ? TT_UNIT_BYTES : TT_UNIT_COUNT;
}
