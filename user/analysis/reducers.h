/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The list of all reducers, and the way for each to find its own state. */
#pragma once

#include "analysis/core/reducer.h"

/*
 * X(name) stands for "const struct tt_reducer tt_name_reducer". Every callback runs in this order,
 * so a reducer that watches the calls of another, or reads its rows, comes after it.
 */
#define TT_REDUCERS(X)                                           \
	X(ops)                                                   \
	X(steps)                                                 \
	X(drivers)                                               \
	X(streams)                                               \
	X(kernels)                                               \
	X(syncs)                                                 \
	X(work)                                                  \
	X(collector)                                             \
	X(allocs)                                                \
	X(frees)                                                 \
	X(retains)                                               \
	X(totals)                                                \
	/* These read blocks that the next forgets at an end. */ \
	X(history)                                               \
	X(ledger)                                                \
	X(live)                                                  \
	X(memory)                                                \
	X(double_frees)                                          \
	X(marks)                                                 \
	X(stalls)                                                \
	X(last_events)                                           \
	X(thread_dump)                                           \
	X(open_waits)

#define TT_REDUCER_NUMBER(name) TT_REDUCER_##name,
enum {
	TT_REDUCERS(TT_REDUCER_NUMBER)
};

/*
 * These define @getter, which finds the state that reducer @name has asked for with its "size".
 * Only that reducer's file may use them with that name.
 */
#define TT_ANALYSIS_STATE(name, type, getter) TT_STATE(analysis, TT_REDUCER_##name, type, getter)
#define TT_PROCESS_STATE(name, type, getter) TT_STATE(process, TT_REDUCER_##name, type, getter)
#define TT_THREAD_STATE(name, type, getter) TT_STATE(thread, TT_REDUCER_##name, type, getter)
