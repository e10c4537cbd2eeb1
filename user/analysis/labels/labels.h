/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells other reducers in which of the program's own ranges a thread is. */
#pragma once

#include "analysis/labels/sums.h"

#define TT_MAX_OPEN_LABELS 65536 /* of all processes together */

/* Of the ranges that @tid has begun and that are open now, the latest: for tt_label_name(), or 0.
 */
uint32_t tt_label_innermost(const struct tt_process *process, uint32_t tid);
