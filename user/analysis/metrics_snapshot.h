/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The running figures of one process, for a monitor. Unlike a report's they cost the same however
 * many blocks are live, no count ever falls, and no list loses a row.
 */
#pragma once

#include "model/report.h"

/* The first that a process runs keep their rows, and all later ones share one more. */
#define TT_METRICS_OPS 128
#define TT_METRICS_NAMES 64 /* of each other kind */
#define TT_METRICS_PLACES 32

/* The edges are powers of two of nanoseconds, as in the histograms: from 131 us to 69 s. */
#define TT_FIRST_BUCKET_BITS 17
#define TT_BUCKETS 20

/* What the probes have cost so far: at each moment, that of the process which paid most. */
struct tt_load {
	uint64_t ns;
	uint64_t op_ns; /* the part that went to sites which serve only ops */
};

/* The last is part of the second, and that of the first. */
struct tt_times {
	uint64_t span_ns, seen_ns, ops_seen_ns;
};

/* What is summed by a name that the target chooses. */
enum tt_named_kind {
	TT_NAMED_OP,
	TT_NAMED_LAYER,
	TT_NAMED_LABEL,
	TT_NAMED_COLLECTIVE,
	TT_NAMED_KIND_COUNT
};

struct tt_named_metrics {
	const char *name;
	uint64_t count, ns, bytes;
};

/* The samples' own weights, which unlike a report's figures are not scaled, and so never fall. */
struct tt_sampled_op_metrics {
	const char *name;
	uint64_t self_ns;
};

struct tt_step_metrics {
	uint32_t pack;
	const char *phase; /* static; NULL in the row of all steps */
	uint64_t count, total_ns;
	uint64_t below[TT_BUCKETS];
};

struct tt_token_metrics {
	uint32_t pack;
	uint64_t prefill, decode, undivided;
};

struct tt_compile_metrics {
	bool probed; /* else the next two are not known */
	uint64_t count, total_ns;
	uint64_t sampled_ns; /* all that samples found, whether or not probes timed it too */
};

struct tt_tier_metrics {
	uint64_t allocations, frees, allocated_bytes, failures, double_frees;
};

struct tt_live_metrics {
	enum tt_tier tier;
	struct tt_place place;
	uint64_t bytes;
};

struct tt_allocator_metrics {
	uint32_t pack;
	struct tt_place place;
	struct tt_gauge allocated, reserved;
};

struct tt_process_metrics {
	/* From the analysis. A status leaves out what was unseen for a time: see @times. */
	enum tt_status coverage[TT_FIELD_COUNT];
	struct tt_profile_summary summary; /* but for its wallclock and its fields of memory */
	struct tt_tier_metrics tiers[TT_TIER_COUNT];
	uint64_t sync_ns, probe_ns, blind_ns;
	uint64_t last_hit;	/* 0 for none */
	struct tt_gauge growth; /* of its anonymous RSS in a second; 0 unless that keeps growing */
	struct tt_gauge heap;  /* live, as in `heaps`; not known once a free may have been missed */
	const char *allocator; /* of that; NULL if none is probed */
	bool has_kinds;	       /* else the next two are not known; they are of the last reading */
	uint64_t kind_bytes[TT_RESIDENT_KIND_COUNT], swap_bytes;
	struct tt_outlook outlook;	   /* without a name; all zeros unless it keeps growing */
	uint64_t until_limit_ns;	   /* that of the outlook */
	bool sampled;			   /* else the next two are not known */
	uint64_t state_ns[TT_STATE_COUNT]; /* of all its threads */
	TT_VECTOR(struct tt_sampled_op_metrics) sampled_ops;
	TT_VECTOR(struct tt_named_metrics) named[TT_NAMED_KIND_COUNT];
	TT_VECTOR(struct tt_step_metrics) steps;
	TT_VECTOR(struct tt_token_metrics) tokens;
	struct tt_compile_metrics compiling;
	TT_VECTOR(struct tt_live_metrics) live; /* none once a free may have been missed */
	TT_VECTOR(struct tt_allocator_metrics) allocators;

	/* From the session. */
	uint32_t pid;
	bool unprobed; /* on purpose: it has no runtime, or is only sampled */
	const char *name, *container, *runtimes;
	struct tt_times times;
	uint64_t resident_bytes, anonymous_bytes;
	uint64_t limit_bytes; /* 0 for none */
};

/* Of a whole session at one moment. It owns its strings. All zeros is empty. */
struct tt_metrics_snapshot {
	TT_VECTOR(struct tt_process_metrics) processes;
	TT_VECTOR(const char *) packs; /* their names, by number */
	uint64_t unlisted_processes;
	uint64_t events, lost_events, load_ns;
	struct tt_sampling_row sampling; /* but for its span */
	double max_overhead;
	uint64_t epoch_ns; /* added to a time of the trace, gives the time since 1970 */
	struct tt_names strings;
};

/* A copy of @text that lives as long as @snapshot; "" if memory runs out. */
const char *tt_metrics_snapshot_string(struct tt_metrics_snapshot *snapshot, const char *text);

void tt_metrics_snapshot_clear(struct tt_metrics_snapshot *snapshot);
