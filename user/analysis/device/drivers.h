/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Holds what each pack has shown of a process's devices, for the reducers of this folder, and
 * follows which context, and so which device, each thread is working with.
 */
#pragma once

#include "analysis/core/reducer.h"
#include "analysis/device/clock.h"
#include "analysis/device/enqueues.h"
#include "analysis/device/kernels.h"

#define TT_MAX_STREAMS 4096
#define TT_MAX_HANDLES 65536 /* and as many contexts, threads and kernels; the oldest go first */

/* What a work item is, for the figures that its run adds to. */
struct tt_item_kind {
	enum tt_work work;
	enum tt_direction direction;
	struct tt_kernel_name name;
	struct tt_stream *stream; /* NULL if not known */

	/* For an observer alone. Each is 0 if it is not known. */
	uint64_t bytes, enqueued_at;
	uint32_t enqueuer;
	uint32_t stream_number, device; /* a collector's, in place of @stream */
};

/* An event: a point in a stream, or a work item that the device itself reports on. */
struct tt_handle {
	bool placed; /* the call that set it was seen, so @stream can be believed */
	bool reached;
	bool follows_clock;	  /* it is complete once @clock is reached */
	struct tt_stream *stream; /* NULL if it belongs to none */
	struct tt_stream *graph;  /* the origin of the graph capture that it was recorded in */
	tt_clock clock;
	uint64_t callbacks; /* that fire when it is reached */

	uint64_t submitted_at, began_at;
	uint32_t submitter; /* the thread whose enqueue call for it is still open, or 0 */
	bool counted;	    /* as a begin, so its end on the device counts too */
	struct tt_item_kind kind;
};

struct tt_driver {
	struct tt_map streams;			 /* struct tt_stream */
	TT_VECTOR(struct tt_stream *) dependent; /* those that keep in step with a default stream */
	struct tt_stream retired;		 /* the sums of those that are gone */
	uint64_t lookups, arrivals; /* of any stream; of one that was not in the table */
	struct tt_map handles;
	TT_VECTOR(uint64_t) awaited; /* handles with callbacks */
	struct tt_map contexts;	     /* their devices */
	struct tt_map threads;	     /* their stacks of contexts */
	struct tt_map kernels;	     /* struct tt_kernel_name by handle */
	/* Items that were counted at their calls, with no handle to know them by if they run. */
	uint64_t untied_kernels, untied_copies[TT_DIRECTION_COUNT];
	uint64_t first_context;
	bool timed;	      /* a collector reports each run on the device, with its name */
	int64_t records_owed; /* kernels known to be complete, less those that it has reported */
	bool shares_clock;    /* with @timed: the collector's times can be compared with ours */
	tt_enqueues enqueues;
};

/* The calls on streams, and their state. */
#define TT_STREAM_EVENTS (TT_ON(ENQUEUE) | TT_ON(SYNC) | TT_ON(QUERY) | TT_ON(RECORD) | TT_ON(WAIT))

struct tt_device_call {
	struct tt_driver *driver;
	struct tt_stream *stream;
	struct tt_stream *graph;     /* the graph capture that one of its events draws it into */
	tt_clock clock;		     /* all that it comes after */
	TT_VECTOR(uint64_t) handles; /* the events that it names */
	uint32_t waits;		     /* the other streams that those belong to */
	bool waits_for_unseen, list_unread;
	bool ignored; /* another layer of the same act counts */
	struct tt_kernel_name name;
	uint32_t backend;			/* of a graph: the number of its name, or 0 */
	uint64_t submitted, began_at, ended_at; /* what the device has said of its item so far */
};

TT_CALL_STATE(struct tt_device_call, tt_device_call);

/* struct tt_driver by pack. */
struct tt_map *tt_drivers_of(const struct tt_process *process);

/* That of the spec's pack. NULL if there is none yet; and from the second, without memory. */
struct tt_driver *tt_driver_find(const struct tt_process *process,
				 const struct tt_known_spec *known);
struct tt_driver *tt_driver_of(const struct tt_process *process, const struct tt_known_spec *known);

/* The call's "device", else that of its thread's context, else TT_UNKNOWN_DEVICE. */
int32_t tt_driver_device(const struct tt_hit *hit, const struct tt_call *call);

/* Tells contexts apart; 0 stands for the first one seen, and for any that is not known. */
uint64_t tt_driver_context(const struct tt_driver *driver, uint64_t context);
uint64_t tt_driver_current_context(const struct tt_driver *driver, uint32_t tid);

/* Zeroed if it is new; NULL when memory runs out. */
struct tt_handle *tt_driver_handle(struct tt_driver *driver, uint64_t id);
