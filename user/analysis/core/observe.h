/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The analysis's side of observer.h. */
#pragma once

#include "analysis/core/call.h"
#include "analysis/observer.h"
#include "trace/trace.h"

struct tt_observing {
	const struct tt_observer *observer;
	uint64_t time; /* the latest that the stream has reached */
	uint64_t losses;
	size_t double_frees;
	uint64_t idle_since; /* the end of the last capture, unless a budget ended it; else 0 */
};

/* Calls a function below if there is an observer. Without one, the test is all its cost. */
#define tt_observed(analysis, call) ((analysis)->observing.observer ? (call) : 0)

#define tt_observer_tell(analysis, what, value)                                 \
	({                                                                      \
		const struct tt_observer *to_ = (analysis)->observing.observer; \
		to_->what ? to_->what(to_->context, value) : 0;                 \
	})

/* observing_spans.c. @was_span is what the call was before its handler saw it end. */
int tt_observe_call(const struct tt_hit *hit, const struct tt_call *call, enum tt_ending ending,
		    bool was_span);
int tt_observe_pause(const struct tt_hit *hit, uint64_t start, uint64_t end);
int tt_observe_run(const struct tt_hit *hit, const struct tt_item_kind *kind, uint64_t start,
		   uint64_t end);

/* observing.c */
struct tt_subject tt_subject_of(const struct tt_process *process);
int tt_observe_item(struct tt_analysis *analysis, const struct tt_item *item);
int tt_observe_total(const struct tt_hit *hit, struct tt_place place, enum tt_line line,
		     uint64_t bytes);
int tt_observe_blind(struct tt_analysis *analysis, const struct tt_process *process,
		     const struct tt_blind_row *row);

/* The budget's present level lasts until @end. */
int tt_observe_level(struct tt_analysis *analysis, uint64_t end);
