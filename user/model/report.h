/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Everything that a report says. report_schema.c describes the fields that users see. */
#pragma once

#include "base/names.h"
#include "base/units.h"
#include "model/domains.h"
#include "model/evidence.h"
#include "model/launchers.h"
#include "model/memory/heap.h"
#include "model/memory/mappings.h"
#include "model/ops/heavy_ops.h"
#include "model/ops/ops.h"
#include "model/ops/steps.h"
#include "model/stack.h"
#include "model/time.h"
#include "model/trend.h"
#include "packs/probe_spec.h"

/* Strings are never NULL, and belong to the report. Many come from the target: escape them. */

struct tt_tier_fields {
	enum tt_field allocations, frees, pairing, verdict;
};

extern const struct tt_tier_fields tt_tier_fields[TT_TIER_COUNT];

struct tt_quality {
	uint64_t events;
	uint64_t lost_events;
	uint64_t unproven_frees;
	uint64_t replaced_allocs;
	uint64_t opaque_graphs; /* launched with no collector to tell what was in them */
	uint64_t estimated_overhead_ns;
	/* Each costs the target on top of the hits. */
	bool took_stacks, took_heap, took_shapes, ran_collector;
	uint64_t load_ns, span_ns; /* the slowdown is the first's share of the second */
};

/* What went past the limits of docs/reference/limits.md. */
struct tt_past_limits {
	uint64_t unfollowed_blocks, lost_arguments, folded_processes;
	uint64_t unlisted_blind_intervals, unlisted_gaps, skipped_stacks;
};

struct tt_interval {
	uint64_t start_ns, end_ns;
};

/* A time in which a budget had the probes of ops out, or all. */
struct tt_cut_row {
	uint64_t start_ns, end_ns;
	bool paused;
};

struct tt_budget_row {
	double allowed; /* 0 without a budget */
	uint64_t span_ns, seen_ns, ops_seen_ns;
	uint64_t pauses;
	bool ends_without_ops;
	uint64_t abandoned_blocks; /* live when a pause began */
	uint64_t unlisted_captures, unlisted_cuts;
	TT_VECTOR(struct tt_cut_row) cuts; /* the first TT_MAX_ROWS */
};

#define TT_MAX_MARKS 10000

struct tt_mark_row {
	const char *name;
	uint64_t time_ns;
};

struct tt_call_row {
	uint64_t time_ns; /* 0 if the call was not seen */
	uint32_t tid;
	const char *op;
	struct tt_stack stack;
};

struct tt_command_outcome {
	bool ended; /* false if no command was launched, or it still runs */
	int exit_status;
	int signal; /* 0 if it exited */
};

#define TT_LAST_EVENTS 16

struct tt_event_row {
	struct tt_call_row call;
	const char *event;
	uint64_t id, bytes;
	bool has_id, has_bytes;
};

struct tt_recorder_row {
	uint64_t last_ns; /* 0 without a flight recorder */
	bool shortened;
	const char *trigger; /* NULL if none fired */
	uint64_t time_ns;
	uint32_t pid;
};

struct tt_process_row {
	uint32_t pid;
	const char *name;
	TT_VECTOR(const char *) packs;
	struct tt_profile_summary summary;
	uint32_t unavailable; /* the fields that nothing feeds in this process, as bits */
	bool exited;
	struct tt_command_outcome outcome;
	TT_VECTOR(struct tt_event_row) last_events; /* before its signal or its trigger */
};

struct tt_kernel_row {
	const char *name;
	bool guessed;
	uint64_t count;
	uint64_t timed; /* the runs that total_ns is the sum of */
	uint64_t total_ns;
};

/* The order of the report, for qsort(). */
int tt_kernel_row_compare(const void *left, const void *right);

struct tt_copy_row {
	enum tt_direction direction;
	uint64_t count, bytes;
	uint64_t unsized; /* the copies that bytes lacks */
	uint64_t timed, total_ns;
};

struct tt_stream_row {
	uint32_t pid;
	uint64_t id; /* the handle, TT_DEFAULT_STREAM, TT_THREAD_STREAM, or 0 for retired ones */
	uint32_t thread; /* with TT_THREAD_STREAM */
	int32_t device;	 /* negative if not known */
	uint64_t begins, ends, syncs, waits, device_ns;
};

struct tt_figure tt_stream_row_name(const struct tt_stream_row *stream);

struct tt_sync_row {
	uint32_t pid;
	uint64_t count, blocked_ns;
	/* How many were their thread's first since kernels but no graph; since a gap in its work.
	 */
	uint64_t after_kernels, after_rest;
	const char *op;
	struct tt_stack stack;
};

void tt_sync_row_add(struct tt_sync_row *sum, const struct tt_sync_row *part);

enum tt_stall_kind {
	TT_STALL_GAP, /* between two spans of a thread */
	TT_STALL_STEP,
	TT_STALL_PAUSE, /* inside a span */
};

enum tt_cause {
	TT_CAUSE_UNKNOWN,
	TT_CAUSE_PAUSE,
	TT_CAUSE_THROTTLING,
	TT_CAUSE_SYNC,
	TT_CAUSE_COMPILATION,
};

/* Each up to a NULL. */
extern const char *const tt_stall_kind_names[], *const tt_cause_names[];

/* Where a gap ends with the watch on its process, and not at a span. */
enum tt_edge {
	TT_EDGE_NONE,
	TT_EDGE_START,
	TT_EDGE_END,
	TT_EDGE_BOTH,
	TT_EDGE_EXIT,
};

struct tt_stall_row {
	uint32_t pid, tid;
	enum tt_stall_kind kind;
	enum tt_edge edge;
	enum tt_cause cause;
	uint64_t start_ns, end_ns;
	uint64_t cause_ns;     /* how much of it the cause explains */
	const char *name;      /* of the pause, or "" */
	struct tt_stack stack; /* where the pause began */
};

/* Those that are too short to have a row. */
struct tt_unlisted_stalls {
	uint64_t count, cause_ns;
};

/* Of the work that was given to a device before a wait began. */
enum tt_device_progress {
	TT_PROGRESS_UNSEEN,
	TT_PROGRESS_RUNNING,	/* an item is running, and may or may not end */
	TT_PROGRESS_COMPLETING, /* one has just ended */
};

extern const char *const tt_device_progress_names[];

struct tt_wait_row {
	uint32_t pid, tid;
	enum tt_device_progress progress;
	bool enqueue; /* a blocking one, and not a sync */
	uint64_t start_ns;
	uint64_t longest_ended_ns; /* of the waits of its process */
	const char *op;
	struct tt_stack stack;
};

/* What a silent thread does. Its process has the last of those of its threads. */
enum tt_activity {
	TT_ACTIVITY_LOCKED,	/* it sleeps until another thread wakes it */
	TT_ACTIVITY_IDLE,	/* or until input comes, or a timer */
	TT_ACTIVITY_CONTENDING, /* for a lock that is held */
	TT_ACTIVITY_BLOCKED,
	TT_ACTIVITY_BUSY,
	TT_ACTIVITY_WAITING, /* for a device */
	TT_ACTIVITY_STOPPED,
};

struct tt_thread_row {
	uint32_t pid, tid;
	uint64_t silent_ns; /* of its process */
	enum tt_activity activity;
	enum tt_device_progress progress; /* of what it waits for */
	const char *op;			  /* that was seen to begin, and not to end; or "" */
	const char *name, *state, *system_call, *channel;
	const char *sync; /* the function in its stack that is a pack's sync or enqueue, or "" */
	struct tt_stack stack;
	bool cut;	 /* that reaches neither the user's code nor the thread's start */
	bool at_lock;	 /* as opposed to a condition */
	uint32_t holder; /* of that lock; 0 if that is not known */
};

#define TT_UNKNOWN_DEVICE (-1)
#define TT_HOST_PLACE ((struct tt_place){ TT_MEMORY_HOST, TT_UNKNOWN_DEVICE })

struct tt_place {
	enum tt_memory_kind memory;
	int32_t device; /* negative if it is not known, and for host and pinned memory */
};

extern const struct tt_schema_field tt_place_fields[];

static inline uint64_t tt_place_key(struct tt_place place)
{
	return (uint64_t)place.memory << 32 | (uint32_t)place.device;
}

static inline int tt_place_compare(struct tt_place left, struct tt_place right)
{
	return TT_COMPARE(tt_place_key(left), tt_place_key(right));
}

struct tt_memory_row {
	uint32_t pid;
	enum tt_tier tier;
	struct tt_place place;
	uint64_t allocations, frees, allocated_bytes;
	uint64_t live_allocs, live_bytes, peak_bytes; /* of the blocks allocated in a capture */
	uint64_t heap_bytes; /* beside those: the open capture's growth by calls with no identity */
};

struct tt_gauge {
	bool known;
	uint64_t bytes, peak_bytes; /* the last reading, and the highest */
};

struct tt_allocator_row {
	uint32_t pid;
	struct tt_place place;
	struct tt_gauge allocated, reserved;
};

enum tt_line {
	TT_LINE_TENSORS,
	TT_LINE_POOL,
	TT_LINE_RSS,
	TT_LINE_ANONYMOUS,
	TT_LINE_OUTSIDE, /* the growth of the last that the first two do not explain */
	TT_LINE_HEAP,	 /* the blocks of `heap`, as they were asked for */
	/*
	 * All that malloc has handed out, tensors too, with its headers and rounding. Older blocks
	 * that are freed are subtracted where their size is known, and are unsized frees elsewhere.
	 */
	TT_LINE_MALLOC,
	TT_LINE_SHARED, /* the part of the RSS that is shared memory */
	TT_LINE_COUNT
};

static inline enum tt_line tt_line_of_tier(enum tt_tier tier)
{
	return tier == TT_TIER_REQUEST ? TT_LINE_TENSORS : TT_LINE_POOL;
}

enum tt_ledger_basis {
	TT_LEDGER_UNKNOWN,
	TT_LEDGER_RELATIVE, /* to the start of the capture */
	TT_LEDGER_ABSOLUTE,
};

/* In bytes. */
struct tt_ledger_line {
	enum tt_ledger_basis basis;
	int64_t start, peak, end;
	int64_t slope;		/* a second */
	int64_t rise;		/* over the row's settled_ns; 0 unless it kept rising */
	int64_t peak_rise;	/* from the first half of the row's busy time to the second */
	uint64_t unsized_frees; /* of older blocks, which a relative line cannot subtract */
	/*
	 * Those that went with a block from the start of the window ended a batch. All others may
	 * be a cache's evictions. The times are those of the sample before the last of either kind.
	 */
	uint64_t evictions, evicted_ns, batch_end_ns;
};

/* How much a process did unseen, in blind intervals, in pauses or in events that were lost. */
enum tt_missed {
	TT_MISSED_NOTHING,
	TT_MISSED_LITTLE,
	TT_MISSED_MUCH,
};

struct tt_ledger_row {
	uint32_t pid;
	struct tt_place place;
	uint64_t start_ns, end_ns;
	uint64_t settled_ns;	 /* the last part of that, in which it loaded no code */
	struct tt_interval busy; /* all of it, or if it ends idle, from first hit to last */
	uint64_t served_until;	 /* the end of that, or of all but a trickle of hits */
	bool ends_idle, loaded_code;
	bool started;	    /* its program did, in the window */
	bool paused;	    /* at times, by a budget: relative lines are of the last slice alone */
	bool lacks_samples; /* of the RSS in the settled part, to show a rise */
	bool has_runtime;
	enum tt_status pairing[TT_TIER_COUNT]; /* in this process, while it was seen */
	enum tt_missed missed;
	struct tt_gains work; /* its hits, over the busy time */
	double freed_share;   /* of the tensors that it allocated, or else of the segments */
	uint64_t limit_bytes; /* 0 for none */
	/* Of its private writable memory, touched or not: to the end, and as in a peak_rise. */
	int64_t mapped_growth, mapped_rise;
	struct tt_ledger_line lines[TT_LINE_COUNT];
	struct tt_outlook outlook;
};

/* What is relative to the attach cannot be carried across a pause. */
static inline bool tt_ledger_knows(const struct tt_ledger_row *row,
				   const struct tt_ledger_line *line)
{
	return line->basis == TT_LEDGER_ABSOLUTE || (line->basis && !row->paused);
}

/* Whether older blocks were still being freed in the second half of the work. */
static inline bool tt_ledger_evicts(const struct tt_ledger_row *row, enum tt_line line)
{
	return row->lines[line].evicted_ns >
	       row->busy.start_ns + (row->served_until - row->busy.start_ns) / 2;
}

/*
 * Requests free most of what they allocate, even if they leak, or else they turn a cache over. The
 * loading of a model does neither.
 */
static inline bool tt_ledger_is_serving(const struct tt_ledger_row *row)
{
	enum tt_line line = row->lines[TT_LINE_TENSORS].basis ? TT_LINE_TENSORS : TT_LINE_POOL;

	return row->freed_share >= 0.6 ||
	       (tt_ledger_evicts(row, line) && row->lines[line].evictions >= 8);
}

/* The readings of one slot of time. */
struct tt_curve_point {
	uint64_t start_ns, end_ns;
	uint64_t bytes; /* at its end */
	uint64_t low;	/* of its samples */
	uint64_t high;	/* between them too */
	bool after_gap; /* nothing was seen since the point before */
	bool has_gap;	/* nor in some part of this one */
};

/* A tier, whoever its blocks are from, or the RSS. */
struct tt_curve_row {
	uint32_t pid;
	struct tt_place place;
	enum tt_line line;
	bool absolute; /* else each capture starts from 0 */
	bool has_heap; /* it holds the heap_bytes of struct tt_memory_row */
	TT_VECTOR(struct tt_curve_point) points;
	const char *kind; /* of resident memory, if it is only that part of the RSS; else NULL */
};

struct tt_live_row {
	uint32_t pid;
	enum tt_tier tier;
	uint64_t allocs, bytes;
	const char *op; /* "" outside any op */
	struct tt_place place;
	struct tt_stack stack;
	uint64_t least_bytes, most_bytes;
	uint64_t first_ns, last_ns; /* when its oldest and its newest block were allocated */
	uint64_t oldest_age_ns, newest_age_ns; /* an age ends with its block's capture or process */
	struct tt_block_set all;
	struct tt_block_set lasting; /* those that have outlived all like them that were freed */
	bool has_steps;		     /* those of their runtime are probed */
	uint64_t young_bytes;	     /* allocated since the last of those ended */
	uint64_t graph_bytes;	     /* saved or made by a live graph for a backward pass */
};

void tt_live_row_add(struct tt_live_row *sum, const struct tt_live_row *part);

/* For live views: what one origin in a running process has allocated, and what it holds now. */
struct tt_holder_row {
	uint32_t pid;
	enum tt_tier tier;
	struct tt_place place;
	const char *op;
	struct tt_frame site; /* all zeros without a stack */
	uint32_t origin;      /* the same in every report of a session, which the site may not be */
	uint64_t allocations, allocated_bytes;
	uint64_t held_blocks, held_bytes;
	bool grew_heap; /* so it may hold more than that */
};

struct tt_double_free_row {
	uint32_t pid;
	enum tt_tier tier;
	uint64_t id;
	struct tt_call_row allocated, freed, freed_again;
	struct tt_place place;
};

struct tt_failed_row {
	uint32_t pid;
	enum tt_tier tier;
	uint64_t count, largest_bytes;
	struct tt_place place;
	const char *op; /* with the stack: where the largest failed */
	struct tt_stack stack;
	bool pooled; /* see tt_memory_is_pooled() */
};

struct tt_blind_row {
	uint32_t pid;
	uint64_t start_ns, end_ns;
	const char *reason;
};

/* A function that a pack names, and that could not be probed in full. */
struct tt_gap_row {
	uint32_t pid;
	const char *reason;
	uint64_t events; /* that it stands for, as bits of enum tt_event */
};

struct tt_finding_row {
	const char *kind;
	const char *message;
	uint32_t pid;
	const char *advice;
	const char *command; /* to paste, which the advice ends with; NULL for none */
	struct tt_stack stack;
	double lost; /* of a slowdown: the share of the time that it takes; else 0 */
};

struct tt_check_row {
	const char *kind;
	const char *unseen; /* why the rule could not be applied; "" if it was */
	bool unasked;	    /* that is only the lack of --heap, and other rules stood in for it */
};

struct tt_report {
	struct tt_profile_summary summary;
	struct tt_coverage coverage[TT_FIELD_COUNT]; /* a verdict has its pairing's */
	struct tt_coverage domains[TT_DOMAIN_COUNT];
	struct tt_quality quality;
	const char *incomplete; /* why its trace file was not read to the end; NULL if it was */
	struct tt_past_limits past_limits;
	struct tt_command_outcome command;
	struct tt_recorder_row recorder;
	struct tt_budget_row budget;
	enum tt_ops op_level;
	TT_VECTOR(const char *) left_out_ops; /* patterns, of the packs whose ops were probed */
	struct tt_unlisted_stalls unlisted_stalls;
	bool capturing;	   /* a window is open, and no budget has paused it */
	uint64_t taken_ns; /* when a live session made the report; else 0 */
	TT_VECTOR(struct tt_interval) captures;
	TT_VECTOR(struct tt_mark_row) marks;
	TT_VECTOR(struct tt_process_row) processes;
	uint64_t unlisted_processes;	     /* descendants that exited with no runtime probed */
	TT_VECTOR(struct tt_op_row) ops;     /* most self time first */
	TT_VECTOR(struct tt_node_row) nodes; /* most self time first */
	TT_VECTOR(struct tt_step_row) steps;
	TT_VECTOR(struct tt_phase_row) phases; /* most time first */
	TT_VECTOR(struct tt_token_row) tokens;
	TT_VECTOR(struct tt_slow_step_row) slow_steps; /* most extra time first */
	TT_VECTOR(struct tt_layer_row) layers;	       /* most self time first */
	TT_VECTOR(struct tt_layer_op_row) layer_ops;
	TT_VECTOR(struct tt_op_line_row) op_lines;
	TT_VECTOR(struct tt_label_row) labels; /* most time first */
	TT_VECTOR(struct tt_shape_row) shapes; /* most self time first */
	TT_VECTOR(struct tt_compilation_row) compilations;
	TT_VECTOR(struct tt_collective_row) collectives;
	TT_VECTOR(struct tt_rank_row) ranks; /* those of a group are neighbours */
	TT_VECTOR(struct tt_open_collective_row) open_collectives;
	TT_VECTOR(struct tt_peer_row) peers;
	struct tt_sampling_row sampling;
	TT_VECTOR(struct tt_time_row) time;		  /* by pid, and then the busiest first */
	TT_VECTOR(struct tt_hotspot_row) hotspots;	  /* most time first, with threads merged */
	TT_VECTOR(struct tt_hotspot_row) thread_hotspots; /* the same for each thread */
	TT_VECTOR(struct tt_sampled_op_row) sampled_ops;  /* most self time first */
	TT_VECTOR(struct tt_cpu_row) cpus;
	TT_VECTOR(struct tt_process_evidence) process_evidence;
	TT_VECTOR(struct tt_thread_evidence) thread_evidence; /* those of a process are adjacent */
	TT_VECTOR(struct tt_heavy_process) heavy_ops;
	TT_VECTOR(struct tt_graph_row) graphs;
	TT_VECTOR(struct tt_kernel_row) kernels; /* most time first, then most launches */
	TT_VECTOR(struct tt_copy_row) copies;
	TT_VECTOR(struct tt_stream_row) streams;    /* most begins first */
	TT_VECTOR(struct tt_sync_row) syncs;	    /* longest blocked first */
	TT_VECTOR(struct tt_live_row) live;	    /* most bytes first */
	TT_VECTOR(struct tt_autograd_row) autograd; /* most bytes first */
	TT_VECTOR(struct tt_live_row) live_paths;   /* the same, by whole stack and not by site */
	TT_VECTOR(struct tt_double_free_row) double_frees; /* the first TT_MAX_ROWS */
	TT_VECTOR(struct tt_failed_row) failed_allocations;
	TT_VECTOR(struct tt_memory_row) memory;	 /* by pid, tier and place */
	TT_VECTOR(struct tt_holder_row) holders; /* in no order; a site may have several */
	TT_VECTOR(struct tt_allocator_row) allocators;
	TT_VECTOR(struct tt_ledger_row) ledger;	    /* by pid and place */
	TT_VECTOR(struct tt_curve_row) curves;	    /* those of a process are neighbours */
	TT_VECTOR(struct tt_resident_row) resident; /* by pid, and then most bytes first */
	TT_VECTOR(struct tt_resident_reading_row) resident_readings;
	struct tt_resident_total resident_total;
	TT_VECTOR(struct tt_heap_totals_row) heaps;
	TT_VECTOR(struct tt_heap_row) heap;	   /* most bytes first */
	TT_VECTOR(struct tt_heap_row) heap_paths;  /* the same, by whole stack and not by site */
	TT_VECTOR(struct tt_mapping_row) mappings; /* most bytes first */
	TT_VECTOR(struct tt_mapping_totals_row) mapping_totals;
	TT_VECTOR(struct tt_python_type_row) python_types;     /* most bytes first */
	TT_VECTOR(struct tt_python_holder_row) python_holders; /* most objects first */
	TT_VECTOR(struct tt_stall_row) stalls;		       /* longest first */
	TT_VECTOR(struct tt_wait_row) open_waits;	       /* oldest first */
	TT_VECTOR(struct tt_thread_row) threads;	       /* of silent processes */
	TT_VECTOR(struct tt_blind_row) blind_intervals;	       /* the first TT_MAX_ROWS */
	TT_VECTOR(struct tt_gap_row) gaps;		       /* the first TT_MAX_ROWS */
	TT_VECTOR(const char *) stack_notes;
	TT_VECTOR(struct tt_finding_row) findings;
	TT_VECTOR(struct tt_check_row) checks; /* one for each rule of the findings */
	TT_VECTOR(struct tt_frame *) frames;   /* of all the stacks */
	TT_VECTOR(struct tt_code_file)
	modules; /* that frames point to; some may have a NULL path */
	struct tt_map
		frame_texts; /* while it is made: its copy of a text, by the address of that */
	struct tt_launchers launchers;
	struct tt_names strings;
	bool out_of_memory; /* a row or a string is missing; checked once, when all are in */
};

#define TT_MAX_ROWS 1000
#define TT_MAX_LISTED_THREADS 256 /* of one process */

/* Names come from the target. Once there are this many, new ones are all "(other)". */
#define TT_MAX_OP_NAMES 16384

/* Appends to @vector, which is a part of @report; and to one of its own lists. */
#define tt_report_push(report, vector, ...) \
	(void)(tt_vector_push(vector, __VA_ARGS__) && ((report)->out_of_memory = true))
#define tt_report_add(report, list, ...) tt_report_push(report, &(report)->list, __VA_ARGS__)

/* A copy of @text that lives as long as the report; "" if memory runs out. */
const char *tt_report_string(struct tt_report *report, const char *text);

/* Of any field but a pairing. */
uint64_t tt_summary_value(const struct tt_profile_summary *summary, enum tt_field field);

void tt_summary_add(struct tt_profile_summary *sum, const struct tt_profile_summary *part,
		    uint32_t fields);
void tt_summary_add_pairing(struct tt_allocation_pairing *sum,
			    const struct tt_allocation_pairing *part);

/* From @time_ns to the end of the last capture. */
uint64_t tt_report_age(const struct tt_report *report, uint64_t time_ns);
