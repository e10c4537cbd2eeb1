/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Holds a record of tensors until the hit that follows it, and then gives it to that hit's call. */
#pragma once

#include "analysis/core/call.h"

/* Keeps a copy of @record, which is a TT_RECORD_TENSORS. */
int tt_tensor_records_put(struct tt_thread *thread, const struct tt_record *record);

/* The one that was read for @call at the present hit, for the caller to free; or NULL. */
struct tt_record *tt_tensor_records_take(const struct tt_hit *hit, const struct tt_call *call);

/* How long it took to read those that precede @hit. */
uint64_t tt_tensor_records_cost(const struct tt_thread *thread, const struct tt_record *hit);

void tt_tensor_records_clear(struct tt_thread *thread);
