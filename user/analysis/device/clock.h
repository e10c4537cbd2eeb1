/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Deduces when work items have ended.
 *
 * Nothing on the host marks the end of a work item. It follows from a later sync, by way of the
 * order that streams and events impose. So each stream counts what was put on it and what of that
 * is known to be done, and a clock holds the counts, of any streams, that lie before some point.
 * No state is kept for a single item.
 */
#pragma once

#include "base/map.h"
#include "base/vector.h"

struct tt_progress {
	uint64_t items;
	uint64_t callbacks; /* those of the items that call the host back */
	uint64_t kernels;   /* those of which a collector owes a record */
};

struct tt_point {
	struct tt_stream *stream;
	struct tt_progress progress;
};

typedef TT_VECTOR(struct tt_point) tt_clock;

struct tt_stream {
	uint64_t id, context;
	uint32_t thread; /* of a thread's own default stream */
	int32_t device;
	bool dependent;		 /* it and the default stream wait for one another */
	bool listed;		 /* in its driver's list of such streams */
	bool has_captured;	 /* the end of a graph capture has been seen on it */
	bool unordered;		 /* its items run in any order */
	struct tt_stream *graph; /* the origin of the graph capture that it is in */

	struct tt_progress submitted, completed;
	tt_clock after; /* what its next item has to wait for, in other streams */
	uint64_t begins, ends, syncs, waits, device_ns;

	uint64_t last_lookup, last_arrival; /* its driver's counts when it was last in use */
};

/* Moves @clock past all that @other has passed. */
int tt_clock_join(tt_clock *clock, const tt_clock *other);

/* Moves @clock past all that is on @stream now. */
int tt_clock_join_stream(tt_clock *clock, struct tt_stream *stream);

bool tt_clock_is_reached(const tt_clock *clock);

/* Afterwards it names no stream whose work is all done. */
void tt_clock_trim(tt_clock *clock);

/* All before @clock is done. Returns how much of it was not known to be. */
struct tt_progress tt_clock_reach(const tt_clock *clock);
