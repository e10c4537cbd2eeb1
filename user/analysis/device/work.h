/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "analysis/device/drivers.h"

/* Of an enqueue; of a sync, it has the stream. */
struct tt_item_kind tt_work_kind(const struct tt_hit *hit, const struct tt_call *call);

/* Books one run on the device. With @is_new, no enqueue has counted it under its name. */
int tt_work_ran(const struct tt_hit *hit, const struct tt_item_kind *kind, uint64_t start,
		uint64_t end, bool is_new);
