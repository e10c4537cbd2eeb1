/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reduces a trace stream to a report. It touches nothing but memory. */
#pragma once

#include "analysis/limits.h"
#include "analysis/metrics_snapshot.h"
#include "analysis/observer.h"
#include "trace/collector.h"
#include "trace/trace.h"

struct tt_analysis;

int tt_analysis_new(struct tt_analysis **analysis);
void tt_analysis_set_limits(struct tt_analysis *analysis, struct tt_limits limits);

/* Its put fails with -EBADMSG on an item that makes no sense, and with -ENOMEM. */
struct tt_sink tt_analysis_sink(struct tt_analysis *analysis);

/* Reports all captures so far, and visits no block: those of an open one are not in "live" yet. */
int tt_analysis_report(struct tt_analysis *analysis, struct tt_report **report);

struct tt_load tt_analysis_load(const struct tt_analysis *analysis);

/* What the collector of the process with this number last said of itself, in this capture. */
enum tt_collector_state tt_analysis_collector(const struct tt_analysis *analysis, uint32_t number);

/* 0 unless it has a runtime, and made no probed call in this capture or in the last second. */
uint64_t tt_analysis_silent_since(const struct tt_analysis *analysis, uint32_t number,
				  uint64_t now);

/* How often a process has been seen in a group of ranks for the first time. */
uint64_t tt_analysis_group_joins(const struct tt_analysis *analysis);

/* Whether the items since the last call are cause for one of the @wanted triggers. */
bool tt_analysis_take_trigger(struct tt_analysis *analysis, uint32_t wanted,
			      struct tt_trigger_item *trigger);

/* Whether a process that has been active has been silent, or in one wait, from before @since. */
bool tt_analysis_find_stall(const struct tt_analysis *analysis, uint64_t since, uint64_t now,
			    struct tt_trigger_item *trigger);

/*
 * A flight recorder's past may hold the end of a story and not its start: a second free, or a wait
 * that goes on. While an item is put, @sink gets those that an analysis of that past needs first.
 */
void tt_analysis_set_carry_over(struct tt_analysis *analysis, struct tt_sink sink);

/* Before the first item. */
void tt_analysis_observe(struct tt_analysis *analysis, const struct tt_observer *observer);

/* After the last: ends what is open, and tells the sums. @flaw is why the stream ended early. */
int tt_analysis_end_observing(struct tt_analysis *analysis, const char *flaw);

/* Before the first item: keeps ops by process too, and no row for a process that has exited. */
void tt_analysis_keep_metrics(struct tt_analysis *analysis);

/* Since the capture began. */
struct tt_times tt_analysis_times(const struct tt_analysis *analysis, uint64_t now);

void tt_analysis_snapshot(const struct tt_analysis *analysis, struct tt_metrics_snapshot *snapshot);

/* Fills its part of @metrics, which is one of @snapshot. */
int tt_analysis_snapshot_process(const struct tt_analysis *analysis, uint32_t number,
				 struct tt_metrics_snapshot *snapshot,
				 struct tt_process_metrics *metrics);

void tt_analysis_free(struct tt_analysis **analysis);
