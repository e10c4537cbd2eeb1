/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What the reducers share. Private to this folder.
 *
 *   analysis.c     checks each item, and gives it to its reader
 *   definitions.c  the meanings and sites that explain records
 *   calls.c        turns records into calls, and gives each to the handler of its event
 *   memory.c       the spaces of each process, under allocs.c and frees.c, over pairing.c
 *   ordering.c     the order on streams, under work.c and syncs.c, over drivers.c
 *   folding.c      the sums of exited processes that get no row
 *   observing.c    the single values, for whoever asks to see them
 *   metrics.c        the running figures of a process, for a monitor
 *   report.c       what is said of it all, with coverage.c and findings.c
 *
 * A new event needs a handler in the table of calls.c, and its state of a call in struct tt_call.
 */
#pragma once

#include "analysis/analysis.h"
#include "analysis/core/call.h"
#include "analysis/core/cost.h"
#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/stacks.h"
#include "analysis/device/collector.h"
#include "analysis/health/last_events.h"
#include "analysis/health/thread_dump.h"
#include "analysis/memory/double_frees.h"
#include "analysis/memory/history.h"
#include "analysis/memory/ledger.h"
#include "analysis/memory/memory.h"
#include "analysis/ops/ops.h"
#include "analysis/ops/steps.h"
#include "analysis/ops/tables.h"
#include "analysis/time/stalls.h"

#define TT_NOT_BARE 0xff

struct tt_known_spec {
	struct tt_probe_spec spec;
	uint32_t number;
	uint32_t fields;
	uint32_t space;			/* one number for each tier and label */
	uint32_t owners[TT_MAX_OWNERS]; /* the spaces that it yields to, or 0 */
	/* Most operands are just one of the values: its index, or else TT_NOT_BARE. */
	uint8_t bare[TT_OPERAND_COUNT];
};

struct tt_site_hook {
	const struct tt_known_spec *known;
	struct tt_hook hook;
	uint32_t op; /* the name that the plan gave it, or 0 */
};

struct tt_known_site {
	TT_VECTOR(struct tt_site_hook) hooks;
	bool emulated;
	bool enters;
	bool catches;
	bool marks;
	bool collects;
	bool beyond_ops; /* it has a hook of another event */
};

/* From the earliest start to the latest end of some spans. */
struct tt_wallclock {
	bool running;
	uint64_t start, end; /* in this capture */
	uint64_t total_ns;   /* of the captures before it */
};

struct tt_process {
	uint32_t pid;
	const char *name;
	TT_VECTOR(const char *) packs;
	bool exited;
	enum tt_collector_state collector;
	uint64_t losses;	      /* those that it has taken account of */
	uint64_t changed_at;	      /* when it last may have got code that has no probes */
	uint64_t started_at;	      /* its last exec */
	uint64_t loaded_at;	      /* the last time that it is known to have got code */
	uint64_t first_hit, last_hit; /* the former of the last window */
	uint64_t hits;
	struct tt_burden burden;
	uint64_t probe_ns;
	uint64_t earlier_losses; /* those from before it was met */
	bool was_interrupted;	 /* a capture has ended since then */
	struct tt_late_item late_item;
	uint64_t longest_wait_ns; /* of those that ended */

	/* The wallclock and the fields of memory are kept apart, until the report. */
	struct tt_profile_summary summary;
	struct tt_wallclock wallclock;
	struct tt_calls calls;
	struct tt_delays delays;
	struct tt_memory memory;
	struct tt_ledger ledger;
	struct tt_history history;
	struct tt_covers covers;
	struct tt_end end;
	struct tt_tables tables;
	struct tt_map steps;
	struct tt_map ops; /* struct tt_op_metrics by op, without its name; if snapshot are kept */
	struct tt_map drivers; /* struct tt_driver by pack */
	struct tt_map syncs;   /* struct tt_sync_row by op, without its string */
};

struct tt_analysis {
	struct tt_map specs;	 /* struct tt_known_spec by number */
	struct tt_map sites;	 /* struct tt_known_site by number */
	struct tt_map processes; /* struct tt_process by number */
	struct tt_names texts;
	struct tt_names spaces;

	TT_VECTOR(struct tt_interval) captures;
	bool capturing; /* then the last capture ends at its latest record, so far */
	struct tt_capture_begin_item capture;
	uint64_t window_start; /* of this capture, or of the first slice of its budget */
	uint64_t shut_at;      /* 0 until the window of this capture is shut */
	struct tt_wallclock wallclock;
	TT_VECTOR(struct tt_mark_row) marks;

	uint64_t followed_at; /* 0 in a stream that does not follow changes */
	struct tt_limits limits;
	bool keeps_metrics;
	struct tt_past_limits past_limits;
	size_t live_blocks, exited_rows;
	uint64_t unlisted_processes;
	struct tt_coverage unlisted_worst[TT_FIELD_COUNT];

	uint64_t events, losses, opaque_graphs;
	struct tt_overhead overhead;
	struct tt_observing observing;
	struct tt_command_outcome command;
	struct tt_recorder_row recorder;
	struct tt_alarms alarms;
	struct tt_handover handover;
	struct tt_op_books ops;
	struct tt_stacks stacks;
	struct tt_kernels kernels;
	struct tt_stuck stuck;
	TT_VECTOR(struct tt_stall) stalls;
	struct tt_unlisted_stalls unlisted_stalls;
	struct tt_blinds blinds;
	TT_VECTOR(struct tt_double_free) double_frees;
};

/* @name is one of the analysis's texts. */
int tt_process_add_pack(struct tt_process *process, const char *name);

/* Unlike a capture, a window goes on through the pauses of a budget. */
static inline bool tt_analysis_is_in_window(const struct tt_analysis *analysis, uint64_t time)
{
	return (analysis->capturing || tt_overhead_is_paused(&analysis->overhead)) &&
	       time >= analysis->capture.time;
}

/* A blind interval may be under way, of which the stream has yet to tell. */
static inline bool tt_process_in_flux(const struct tt_analysis *analysis,
				      const struct tt_process *process)
{
	return analysis->followed_at &&
	       analysis->followed_at <= TT_MAX(process->changed_at, analysis->capture.time);
}

static inline void tt_wallclock_add(struct tt_wallclock *wallclock, uint64_t start, uint64_t end)
{
	wallclock->start = wallclock->running ? TT_MIN(wallclock->start, start) : start;
	wallclock->end = TT_MAX(wallclock->end, end);
	wallclock->running = true;
}

/* To the process's, and to that of all. */
static inline void tt_wallclocks_add(const struct tt_hit *hit, uint64_t start, uint64_t end)
{
	tt_wallclock_add(&hit->process->wallclock, start, end);
	tt_wallclock_add(&hit->analysis->wallclock, start, end);
}

static inline uint64_t tt_wallclock_total(const struct tt_wallclock *wallclock)
{
	return wallclock->total_ns + (wallclock->end - wallclock->start);
}

static inline void tt_wallclock_stop(struct tt_wallclock *wallclock)
{
	*wallclock = (struct tt_wallclock){ .total_ns = tt_wallclock_total(wallclock) };
}
