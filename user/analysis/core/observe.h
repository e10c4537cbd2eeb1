/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells the observer of observer.h what the core and the reducers see. */
#pragma once

#include "analysis/core/call.h"

/* These two do nothing without an observer. A note's @process is NULL for the whole trace. */
void tt_observe_note(struct tt_analysis *analysis, const struct tt_process *process,
		     enum tt_note_kind kind, uint64_t start, uint64_t end, const char *text);
void tt_observe_reading(const struct tt_process *process, enum tt_meter meter,
			struct tt_place place, uint64_t time, uint64_t bytes);

/*
 * The rest are not worth calling without one. These complete @span: from its process; from its
 * thread too, whose first @depth calls are around it; and from its call too.
 */
void tt_observe_span(const struct tt_process *process, struct tt_span *span);
void tt_observe_thread_span(const struct tt_hit *hit, struct tt_span span, size_t depth);
void tt_observe_call(const struct tt_hit *hit, const struct tt_call *call, struct tt_span span);

/* Completes @sum from @process and @origin. */
void tt_observe_sum(const struct tt_process *process, struct tt_sum sum, uint32_t origin);

/* The item has had its effect. @process is that of a record. Returns the observer's error. */
int tt_observe_item(struct tt_analysis *analysis, enum tt_item_type type,
		    struct tt_process *process);

/* The budget's present level lasts until @end. */
void tt_observe_level(struct tt_analysis *analysis, uint64_t end);

/* After the last capture. @flaw is why the stream ended early, or NULL. */
int tt_observe_end(struct tt_analysis *analysis, const char *flaw);
