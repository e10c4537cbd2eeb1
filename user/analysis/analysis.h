/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "model/report.h"
#include "trace/collector.h"
#include "trace/trace.h"

/* Reduces a trace stream to a report. It touches nothing but memory. */
struct tt_analysis;

/* docs/summary.md says what happens past each. */
struct tt_limits {
	size_t live_blocks;	 /* of all processes together */
	size_t exited_processes; /* with a row of their own */
	size_t texts;		 /* names of processes, and reasons */
};

#define TT_DEFAULT_LIMITS ((struct tt_limits){ 1 << 24, 1024, 16384 })

int tt_analysis_new(struct tt_analysis **analysis);
void tt_analysis_set_limits(struct tt_analysis *analysis, struct tt_limits limits);

/* Its put fails with -EBADMSG on an item that makes no sense, and with -ENOMEM. */
struct tt_sink tt_analysis_sink(struct tt_analysis *analysis);

/* Reports all captures so far, and visits no block: those of an open one are not in "live" yet. */
int tt_analysis_report(struct tt_analysis *analysis, struct tt_report **report);

/* What the probes have cost so far: at each moment, that of the process which bore most. */
struct tt_load {
	uint64_t ns;
	uint64_t op_ns; /* the part that went to sites which serve only ops */
};

struct tt_load tt_analysis_load(const struct tt_analysis *analysis);

/* What the collector of the process with this number last said of itself, in this capture. */
enum tt_collector_state tt_analysis_collector(const struct tt_analysis *analysis, uint32_t number);

/* 0 unless it has a runtime, and made no probed call in this capture or in the last second. */
uint64_t tt_analysis_silent_since(const struct tt_analysis *analysis, uint32_t number,
				  uint64_t now);

/* While an item is put, @heir gets those that an analysis of only the recent past needs first. */
void tt_analysis_set_heir(struct tt_analysis *analysis, struct tt_sink heir);

/* Whether the items since the last call are cause for one of the @wanted triggers. */
bool tt_analysis_take_alarm(struct tt_analysis *analysis, uint32_t wanted,
			    struct tt_trigger_item *trigger);

/* Whether a process that has been active has been silent, or in one wait, from before @since. */
bool tt_analysis_find_stall(const struct tt_analysis *analysis, uint64_t since, uint64_t now,
			    struct tt_trigger_item *trigger);

/* NULL for what is not one of enum tt_trigger. */
const char *tt_trigger_name(uint32_t trigger);

void tt_analysis_free(struct tt_analysis **analysis);
