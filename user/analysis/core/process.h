/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the core knows of one process. Every reducer may read it. */
#pragma once

#include "analysis/core/stream.h"
#include "trace/collector.h"

#define TT_LOSSES "some events were lost, as when the ring is full"

/* A function that a pack names, and that is not probed in full. */
struct tt_gap {
	const struct tt_known_spec *known;
	enum tt_probe_status status;
	const char *reason;
};

#define TT_MAX_ALLOCATORS 8 /* of one process; more are probed, and go unnamed */

/* See heap_coverage.h. */
struct tt_heap_coverage {
	struct tt_allocator_use {
		const char *name, *remedy;
		uint64_t calls, bytes;
		uint16_t pack;
	} allocators[TT_MAX_ALLOCATORS];
	size_t allocator_count;
	bool frees; /* some are probed */
	struct tt_coverage worst;
	uint64_t missed_until; /* the end of its last blind interval */
};

struct tt_process_coverage {
	struct tt_map flaws;	    /* by spec */
	struct tt_map owned_spaces; /* those that have a probed allocator */
	TT_VECTOR(struct tt_gap) gaps;
	uint64_t unlisted_gaps;
	uint32_t probed_fields;
	struct tt_coverage worst[TT_FIELD_COUNT];  /* its reason may be NULL */
	const char *unavailable[TT_FIELD_COUNT];   /* why, should nothing feed the field */
	enum tt_status while_seen[TT_FIELD_COUNT]; /* the worst, but for blind intervals */
	uint64_t blind_ns, blind_until;
	struct tt_heap_coverage heap;
};

struct tt_process {
	struct tt_analysis *analysis;
	uint32_t pid;
	const char *name;
	TT_VECTOR(const char *) packs;
	uint64_t called_packs; /* as bits */
	bool exited;
	bool keeps_row; /* set by a reducer whose rows name it, so that it is never rolled up */
	bool held_much; /* of memory, by any reducer's measure, and so is worth listing for that */
	enum tt_collector_state collector; /* what that last said of itself, in this capture */
	struct tt_command_outcome outcome;
	uint64_t exited_at; /* 0 if that was not seen */

	uint64_t losses;	      /* those that it has taken account of */
	uint64_t missed_until;	      /* any call before this may have gone unseen */
	uint64_t changed_at;	      /* when it last may have got code that has no probes */
	uint64_t started_at;	      /* its last exec */
	uint64_t loaded_at;	      /* the last time that it is known to have got code */
	uint64_t first_hit, last_hit; /* the former of the last window */
	uint64_t hits, probe_ns;
	uint64_t sampled_ns; /* what its samples stand for, over all threads and states */
	struct tt_epoch_cost paid;

	struct tt_map threads;		    /* struct tt_thread by tid */
	size_t swept_count;		    /* of threads, after the last sweep */
	bool ops_withdrawn, rest_withdrawn; /* their probes are out, or on their way out */
	uint32_t *filter;		    /* open calls, counted by a hash of frame and spec */

	/* Reducers add to these. The summary gets its wallclock and its memory in the report. */
	struct tt_profile_summary summary;
	struct tt_wallclock wallclock;
	struct tt_process_coverage coverage;
};

/* Whether records were lost since its last one. They may have been its own. */
static inline bool tt_process_may_have_lost(const struct tt_process *process)
{
	return process->losses != process->analysis->losses;
}

/* A blind interval may be under way, of which the stream has yet to tell. */
static inline bool tt_process_in_flux(const struct tt_process *process)
{
	const struct tt_analysis *analysis = process->analysis;

	return analysis->probed_until &&
	       analysis->probed_until <= TT_MAX(process->changed_at, analysis->capture_start);
}

/* To the wallclock of the process, and to that of all. */
static inline void tt_process_add_span(struct tt_process *process, uint64_t start, uint64_t end)
{
	tt_wallclock_add(&process->wallclock, start, end);
	tt_wallclock_add(&process->analysis->wallclock, start, end);
}

/* Notes cause for a flight recorder's @triggers, which are bits of enum tt_trigger. */
static inline void tt_process_raise(const struct tt_process *process, uint32_t triggers,
				    uint64_t time)
{
	process->analysis->raised |= triggers;
	process->analysis->last_raised = (struct tt_trigger_item){ .time = time,
								   .process = tt_map_key(process),
								   .pid = process->pid };
}
