/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps how far each field can be trusted. Reasons are borrowed, and must outlive the analysis. */
#pragma once

#include "analysis/core/process.h"

int tt_coverage_set_status(struct tt_process *process, const struct tt_known_spec *known,
			   enum tt_probe_status status, const char *reason);

/* The worst status stands, with the first reason that was given for it. */
void tt_coverage_lower(struct tt_process *process, uint32_t fields, enum tt_status status,
		       const char *reason);

/* Calls of @known were not followed. That lowers its fields, and domains that share its gaps. */
void tt_coverage_miss(struct tt_process *process, const struct tt_known_spec *known,
		      const char *reason);

int tt_coverage_blind(struct tt_process *process, const struct tt_blind_item *item,
		      const char *reason);
int tt_coverage_begin_capture(struct tt_analysis *analysis);

/* Keeps what @process has missed, so that it can be forgotten. False if it is needed yet. */
bool tt_coverage_unlist(const struct tt_process *process);

/* Passes what @process has fed and missed on to @sum, so that it can be forgotten. */
int tt_coverage_rollup(struct tt_process *sum, const struct tt_process *process);

/* Which of MISSING, FLAWED, UNFOLLOWED and their like hold, as bits of enum tt_probe_status. */
uint32_t tt_coverage_flaws(const struct tt_process *process, const struct tt_known_spec *known);

/* Whether a function of this enqueue or sync can end in a jump that hides its time, and no more. */
bool tt_coverage_loses_time(const struct tt_process *process, const struct tt_known_spec *known);

/* The space that the spec yields to, if that has a probed allocator; else 0. */
uint32_t tt_coverage_owner(const struct tt_process *process, const struct tt_known_spec *known);

/* The fields that are not unavailable in this process. */
uint32_t tt_coverage_fed(const struct tt_process *process);

/* Whether both halves of @tier are probed. Where frees are not, every block would look live. */
bool tt_coverage_is_paired(const struct tt_process *process, enum tt_tier tier);

/* Leaves out blind intervals, losses, and what a budget has cut. */
enum tt_status tt_coverage_while_seen(const struct tt_process *process, enum tt_field field);

/* The reason of a gap in the probes of any of @events, as a string of @report; or NULL. */
const char *tt_coverage_gap(const struct tt_analysis *analysis, uint64_t events,
			    struct tt_report *report);

/* The same, unless --sample-only is why they have no probes. */
const char *tt_coverage_why_unprobed(const struct tt_analysis *analysis, uint64_t events,
				     struct tt_report *report);

/* For the events that feed no total: makes @domain partial if their probes have a gap. */
void tt_coverage_share_gaps(const struct tt_analysis *analysis, uint64_t events,
			    struct tt_report *report, enum tt_domain domain);

/* Likewise, and also after lost events, a budget's pause or a blind interval. */
void tt_coverage_share_misses(const struct tt_analysis *analysis, uint64_t events,
			      struct tt_report *report, enum tt_domain domain);

void tt_coverage_report(const struct tt_analysis *analysis, struct tt_report *report);
