/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Numbers the names of labels, and sums the ranges of each. */
#pragma once

#include "analysis/core/call.h"

#define TT_MAX_LABEL_NAMES 16384

/* The program's own names follow these. */
enum {
	TT_LABEL_UNKNOWN = 1,
	TT_LABEL_OTHER,
};

/* At the entry of a call that begins a range: the number of its label, or -ENOMEM. */
int tt_label_read(const struct tt_hit *hit, const struct tt_call *call);

/* "" for 0. It is the target's text, and lasts as long as the analysis. */
const char *tt_label_name(const struct tt_analysis *analysis, uint32_t label);

/* Each adds one range. */
int tt_label_count(struct tt_analysis *analysis, uint32_t name, uint64_t total_ns,
		   uint64_t self_ns);
int tt_label_count_untimed(struct tt_analysis *analysis, uint32_t name);
void tt_label_count_unfinished(struct tt_analysis *analysis, uint32_t name);
