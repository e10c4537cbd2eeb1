/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The open calls of each thread, and what a handler of events is told about them. */
#pragma once

#include "analysis/device/drivers.h"
#include "analysis/memory/pairing.h"
#include "base/vector.h"
#include "packs/probe_spec.h"

#define TT_MAX_DEPTH 1024
#define TT_MAX_THREADS 32768 /* with open calls, in one process */

struct tt_known_site;
struct tt_site_hook;

enum tt_ending {
	TT_RETURNED,  /* or jumped away, and then its late values are unknown */
	TT_CAUGHT,    /* an exception crossed it */
	TT_ABANDONED, /* its thread was seen outside it */
	TT_DROPPED,   /* its end cannot be seen: it counts as nothing */
	TT_DISMISSED, /* it returned, but its condition was false */
	TT_STRAY,     /* an exit of no open call */
};

struct tt_alloc_call {
	bool inner;
	bool failure_counted;
	bool yielded;
};

struct tt_free_call {
	enum {
		TT_FREE_IDLE, /* it has nothing to do, or has done it */
		TT_FREE_UNATTRIBUTED,
		TT_FREE_IDENTITY,
		TT_FREE_RANGE,
	} pending;
	bool inner;
	uint64_t id;
	struct tt_space *space;
	struct tt_usage *usage; /* of its block, once that is known */
	union {
		struct tt_pairing_ticket ticket;
		uint64_t range_ticket;
	};
};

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
	uint64_t submitted, began_at, ended_at; /* what the device has said of its item so far */
};

struct tt_call {
	const struct tt_known_spec *known;
	const struct tt_known_site *site;
	uint64_t frame;
	uint64_t start, end;
	uint64_t self_ns;
	uint64_t probe_ns; /* the part of that which is taken to be the probes' */
	uint32_t op; /* its own name if it is an op, else that of the innermost op around it */

	uint32_t stack; /* taken at its entry or its exit; 0 for none */
	uint32_t node;	/* the name of an op's node, or of a graph's backend; 0 for none */

	bool transparent; /* its condition was false at the entry, so no handler entered it */
	bool undecided;	  /* its condition waits for the exit */
	bool tail_calls;
	bool cut_short; /* it left by a jump through a pointer, so @end is not its end */
	bool thread_stream;
	bool span;	/* set by a handler: time accrues to it, and not to the spans around it */
	bool absorbed;	/* an act inside it was taken for a part of its own */
	bool lingering; /* it has ended, but its code may still be running */

	struct tt_values values;
	union {
		struct tt_alloc_call alloc;
		struct tt_free_call free;
		struct tt_device_call device;
		bool witnessed;		/* a witness: an allocator was called inside it */
		uint64_t waited_before; /* a step: its thread's waited_ns at the entry */
	};
};

struct tt_thread {
	TT_VECTOR(struct tt_call) calls; /* outermost first, so frames never rise */
	uint64_t seen;
	uint64_t last_cost_ns; /* of its last hit */
	uint64_t worked_until; /* the end of its last span, or 0 */
	uint64_t waited_ns;    /* in all its waits */
	uint64_t paused_since; /* or 0 */
	uint32_t pause_name, pause_stack;

	/* Since its last sync. */
	uint32_t enqueued; /* bits of enum tt_work */
	bool rested;	   /* between two spans */
};

/* Of one process. All zeros is empty. */
struct tt_calls {
	struct tt_map threads;
	size_t swept_count;		    /* of threads, after the last sweep */
	bool ops_withdrawn, rest_withdrawn; /* their probes are out, or on their way out */
	uint32_t *filter;		    /* open calls, counted by a hash of frame and meaning */
};

/* Where and when a handler runs. */
struct tt_hit {
	struct tt_analysis *analysis;
	struct tt_process *process;
	struct tt_thread *thread;
	const struct tt_record *record; /* NULL for TT_DROPPED */
};

/*
 * @call is on its thread's stack during both, except for TT_STRAY. Every call exits, even one that
 * was transparent. An exit that clears @span gives the call's time back to the span around it.
 */
struct tt_handler {
	int (*enter)(const struct tt_hit *hit, struct tt_call *call,
		     const struct tt_site_hook *hook);
	int (*exit)(const struct tt_hit *hit, struct tt_call *call, enum tt_ending ending);
	bool lingers; /* a call whose true end was not seen stays on the stack, marked so */
};

extern const struct tt_handler tt_op_handler, tt_step_handler, tt_alloc_handler,
	tt_failed_alloc_handler, tt_witness_handler, tt_free_handler;

extern const struct tt_handler tt_context_handler, tt_switch_handler, tt_stream_handler,
	tt_enqueue_handler, tt_sync_handler, tt_record_handler, tt_wait_handler,
	tt_callback_handler, tt_notification_handler, tt_graph_handler, tt_kernel_name_handler,
	tt_submit_handler, tt_device_begin_handler, tt_device_end_handler;

int tt_calls_put(struct tt_analysis *analysis, struct tt_process *process,
		 const struct tt_known_site *site, const struct tt_record *record);

/* Ends every open call of the process with TT_DROPPED. */
int tt_calls_drop(struct tt_analysis *analysis, struct tt_process *process);

/* The same for its ops alone. No gap between spans reaches back beyond this. */
int tt_calls_drop_ops(struct tt_analysis *analysis, struct tt_process *process);

/* The probes of ops, or all the others, begin to come out or are all in again. */
int tt_calls_withdraw(struct tt_analysis *analysis, struct tt_process *process, bool ops,
		      bool withdrawn);

void tt_values_read(struct tt_values *values, const struct tt_hook *hook,
		    const struct tt_record *record);

/* False if the operand is absent or unknown. */
bool tt_call_evaluate(const struct tt_call *call, enum tt_operand operand, uint64_t *result);

/* Both are false if the operand is absent or unknown. */
bool tt_call_affirms(const struct tt_call *call, enum tt_operand operand);
bool tt_call_denies(const struct tt_call *call, enum tt_operand operand);

/* Its op and its stack, as one number: see stacks.h. */
uint32_t tt_call_origin(const struct tt_hit *hit, const struct tt_call *call);

/* It returned, and did not say that it failed. */
bool tt_call_succeeded(const struct tt_call *call, enum tt_ending ending);

/* A sync, or an enqueue that blocks. */
bool tt_call_is_wait(const struct tt_call *call);

/* The record's string or list is this hook's, and could be read. */
bool tt_hook_has_attachment(const struct tt_site_hook *hook, const struct tt_record *record);

/* The next call around @call that is not transparent, and has this event and the same tier. */
struct tt_call *tt_call_outer(const struct tt_thread *thread, const struct tt_call *call,
			      enum tt_event event);
