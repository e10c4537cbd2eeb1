/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A flight recorder's past may hold the end of a story and not its start: a second free, or a wait
 * that goes on. So the analysis of the whole run hands what it knows of those to that of the past.
 */
#pragma once

#include "analysis/core/call.h"
#include "trace/trace.h"

/* All zeros is empty. */
struct tt_handover {
	struct tt_sink heir; /* of the whole run's analysis */
	/* Of the past's: the last that came. One record ends at most one free of a tier. */
	struct tt_proof {
		uint64_t id, freed_again;
		uint32_t process;
		struct tt_act allocated, freed;
	} proofs[TT_TIER_COUNT];
};

/* These do nothing without an heir. */
int tt_handover_double_free(const struct tt_hit *hit, const struct tt_free_call *state);
int tt_handover_wait(const struct tt_analysis *analysis, const struct tt_process *process,
		     uint32_t tid, const struct tt_call *call);

int tt_handover_put_proof(struct tt_analysis *analysis, const struct tt_item *item);
int tt_handover_put_wait(struct tt_analysis *analysis, const struct tt_item *item);

/* Whether this free was proved to be a second one. If so, its ticket tells of the earlier acts. */
bool tt_handover_proves(const struct tt_hit *hit, struct tt_free_call *state);
