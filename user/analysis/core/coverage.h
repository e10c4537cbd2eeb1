/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How far each field can be trusted. Reasons are borrowed, and must outlive the analysis. */
#pragma once

#include "base/map.h"
#include "model/report.h"
#include "trace/trace.h"

struct tt_analysis;
struct tt_known_spec;
struct tt_process;

/* Of one process. All zeros is empty. */
struct tt_covers {
	struct tt_map specs;
	TT_VECTOR(struct tt_gap) gaps;
	uint64_t unlisted_gaps;
	uint32_t probed_fields;
	struct tt_coverage worst[TT_FIELD_COUNT];  /* its reason may be NULL */
	const char *unavailable[TT_FIELD_COUNT];   /* why, should nothing feed the field */
	enum tt_status while_seen[TT_FIELD_COUNT]; /* the worst, but for blind intervals */
	uint64_t blind_ns, blind_until;
};

struct tt_blinds {
	TT_VECTOR(struct tt_blind_row) rows; /* those that overlap a capture */
	TT_VECTOR(struct tt_blind) waiting;  /* those that the next capture may yet overlap */
};

/* @fields, and the pairings that depend on any of them. */
uint32_t tt_coverage_with_pairings(uint32_t fields);

int tt_coverage_cover(struct tt_process *process, const struct tt_known_spec *known,
		      enum tt_probe_status cover, const char *reason);

/* The worst status stands, with the first reason that was given for it. */
void tt_coverage_lower(struct tt_process *process, uint32_t fields, enum tt_status status,
		       const char *reason);

int tt_coverage_blind(struct tt_analysis *analysis, struct tt_process *process,
		      const struct tt_blind_item *item, const char *reason);
int tt_coverage_begin_capture(struct tt_analysis *analysis);

/* Keeps what @process has missed, so that it can be forgotten. False if it is needed yet. */
bool tt_coverage_unlist(struct tt_analysis *analysis, const struct tt_process *process);

/* Passes what @process has fed and missed on to @sum, so that it can be forgotten. */
int tt_coverage_fold(struct tt_analysis *analysis, struct tt_process *sum,
		     const struct tt_process *process);

/* Which of MISSING, FLAWED, UNFOLLOWED and RETURN_PROBED hold, as bits of enum tt_probe_status. */
uint32_t tt_coverage_flaws(const struct tt_process *process, const struct tt_known_spec *known);

/* Whether a function of this enqueue or sync can end in a jump that hides its time, and no more. */
bool tt_coverage_loses_time(const struct tt_process *process, const struct tt_known_spec *known);

/* The fields that are not unavailable in this process. */
uint32_t tt_coverage_fed(const struct tt_process *process);

/* Whether both halves of @tier are probed. Where frees are not, every block would look live. */
bool tt_coverage_is_paired(const struct tt_process *process, enum tt_tier tier);

/* Leaves out blind intervals, losses, and what a budget has cut. */
enum tt_status tt_coverage_while_seen(const struct tt_process *process, enum tt_field field);

int tt_coverage_report(const struct tt_analysis *analysis, struct tt_report *report);
void tt_covers_clear(struct tt_covers *covers);
void tt_blinds_clear(struct tt_blinds *blinds);
