/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sums by name of each process, for a monitor, in a bounded number of rows. */
#pragma once

#include "analysis/core/reducer.h"

int tt_named_metrics_add(const struct tt_process *process, enum tt_named_kind kind,
			 struct tt_named_metrics part);

/* The rest are the members of a part, whose name must last as long as the analysis. */
#define tt_count_for_metrics(process, kind, ...)                                                 \
	((process)->analysis->keeps_metrics                                                      \
		 ? tt_named_metrics_add(process, kind, (struct tt_named_metrics){ __VA_ARGS__ }) \
		 : 0)
