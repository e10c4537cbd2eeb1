/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a reducer is: a table of callbacks, with state that no other sees. The core checks the
 * stream, follows processes, threads and calls, and tells the reducers. docs/internals/reducers.md
 * walks through one.
 */
#pragma once

#include "analysis/core/call.h"
#include "analysis/metrics_snapshot.h"

#define TT_MAX_REDUCERS 64
#define TT_MAX_HANDLERS 12 /* of one reducer; and with a NULL, of one event or type of item */

#define TT_ON(event) (UINT64_C(1) << TT_EVENT_##event)

/* The events that make calls. Of the rest, only a collector's reach a handler: its @enter. */
#define TT_CALL_EVENTS (~(TT_ON(CATCH) | TT_ON(LIBRARY) | TT_ON(DEVICE_SPAN) | TT_ON(COLLECTOR)))

/* An item of the right size. All else in it may be damaged, and is for its reader to check. */
struct tt_input {
	struct tt_analysis *analysis;
	struct tt_process *process; /* that it is about; NULL for a type that is about none */
	enum tt_item_type type;
	const void *data;
	size_t size;
	const char *text; /* may be NULL, and lasts for the call, unless items.c says otherwise */
};

typedef int tt_item_fn(const struct tt_input *input);
typedef int tt_call_fn(const struct tt_hit *hit, struct tt_call *call);

/*
 * The first handler of an event owns its calls, and the others only watch. @call is on its thread's
 * stack during both callbacks, except for TT_STRAY. A transparent call is not entered, but every
 * call exits. An exit that clears @span gives the call's time back to the span around it.
 */
struct tt_handler {
	uint64_t events; /* made with TT_ON() */
	tt_call_fn *enter, *exit;
	bool large;   /* more of the state of a call than TT_SMALL_STATE must start as zeros */
	bool lingers; /* a call whose true end was not seen stays on the stack, marked so */
};

/* Why a process cannot be followed any further. */
enum tt_end {
	TT_END_CAPTURE, /* comes to the processes that have exited, too */
	TT_END_EXEC,
	TT_END_EXIT,
};

struct tt_probe_change {
	const struct tt_known_spec *known;
	enum tt_probe_status status;
	const char *reason;
	bool was_flawed, flawed; /* see tt_coverage_flaws() */
};

/* The room of one reducer behind each analysis, process or thread, in the same allocation. */
struct tt_state {
	size_t size, offset;
};

/*
 * These give reducer @name a state of @type, which starts as zeros, and define @getter to find it.
 * A second use of a name does not link. A thread's state may go at any time, and must own no
 * memory.
 */
#define TT_ANALYSIS_STATE(name, type, getter) TT_STATE(analysis, name, type, getter)
#define TT_PROCESS_STATE(name, type, getter) TT_STATE(process, name, type, getter)
#define TT_THREAD_STATE(name, type, getter) TT_STATE(thread, name, type, getter)
#define TT_STATE(scope, name, type, getter)                                          \
	struct tt_state tt_##name##_##scope##_state = { .size = sizeof(type) };      \
	static inline __typeof__(type) *getter(const struct tt_##scope *owner)       \
	{                                                                            \
		return (void *)((char *)owner + tt_##name##_##scope##_state.offset); \
	}                                                                            \
	_Static_assert(_Alignof(type) <= 8, "a state is aligned like a value of a map")

/* Each callback may be NULL. An error, which is a negative errno, ends the analysis. */
struct tt_reducer {
	void (*create_process)(struct tt_process *process);
	void (*begin_capture)(struct tt_analysis *analysis);

	/* After the core has read the item. */
	tt_item_fn *items[TT_ITEM_TYPE_COUNT];
	struct tt_handler calls[TT_MAX_HANDLERS];
	int (*probed)(struct tt_process *process, const struct tt_probe_change *change);

	/* Records were lost, which may have been those of @process. */
	void (*lost)(struct tt_process *process);
	/* Its open ops, or all its open calls, have just ended with TT_DROPPED. */
	void (*dropped)(struct tt_process *process);

	/* The first comes while the calls of @process are still open, and the second after. */
	int (*before_end)(struct tt_process *process, enum tt_end why);
	int (*end)(struct tt_process *process, enum tt_end why);
	/* The exited @process gets no row of its own, but shares that of @sum. */
	int (*rollup)(struct tt_process *sum, const struct tt_process *process);

	/* With an observer: after each record of @process and as a capture begins; at the end. */
	void (*observe)(struct tt_process *process);
	void (*observe_sums)(const struct tt_process *process);

	/* These may come at any time, and again. The first precedes any stack in the report. */
	void (*before_report)(const struct tt_process *process, struct tt_report *report);
	/* The row of @process is the last of the report's. */
	void (*report_process)(const struct tt_process *process, struct tt_report *report);
	/* After those of all processes, and the coverage: for sorting, and for all other rows. */
	void (*report)(const struct tt_analysis *analysis, struct tt_report *report);
	int (*snapshot)(const struct tt_process *process, struct tt_process_metrics *metrics);

	void (*destroy_process)(struct tt_process *process);
	void (*destroy)(struct tt_analysis *analysis);
};

/* The reducers, sorted so that a record meets only those that want it. Each list ends with NULL. */
extern struct tt_dispatch {
	const struct tt_reducer *reducers[TT_MAX_REDUCERS];
	size_t analysis_size, process_size, thread_size; /* with all their states */
	tt_item_fn *items[TT_ITEM_TYPE_COUNT][TT_MAX_HANDLERS];
	struct {
		bool large, lingers;
		tt_call_fn *enter[TT_MAX_HANDLERS], *exit[TT_MAX_HANDLERS];
	} events[TT_EVENT_COUNT];
	void (*observe[TT_MAX_HANDLERS])(struct tt_process *process);
} tt_dispatch __attribute__((visibility("hidden")));

/* Once for each, in their order, before the first analysis is made. */
void tt_reducers_add(const struct tt_reducer *reducer, struct tt_state *analysis,
		     struct tt_state *process, struct tt_state *thread);

/* Calls @callback of each reducer that has it. */
#define tt_reducers_tell(callback, ...)                                         \
	do {                                                                    \
		for (__auto_type each_ = tt_dispatch.reducers; *each_; each_++) \
			if ((*each_)->callback)                                 \
				(*each_)->callback(__VA_ARGS__);                \
	} while (0)

/* The same, until one fails. */
#define tt_reducers_run(callback, ...)                                                      \
	({                                                                                  \
		int result_ = 0;                                                            \
		for (__auto_type each_ = tt_dispatch.reducers; *each_ && !result_; each_++) \
			result_ = (*each_)->callback ? (*each_)->callback(__VA_ARGS__) : 0; \
		result_;                                                                    \
	})
