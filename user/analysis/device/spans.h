/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells an observer of the enqueues, syncs and runs on the device that have ended. */
#pragma once

#include "analysis/device/drivers.h"

/* Of an enqueue; of a sync, it has the stream. */
struct tt_item_kind tt_item_kind_of(const struct tt_hit *hit, const struct tt_call *call);

/* Of a call's "direction". */
enum tt_direction tt_direction_of(const struct tt_call *call);

/* These need an observer. */
int tt_observe_device_call(const struct tt_hit *hit, const struct tt_call *call);
void tt_observe_run(const struct tt_hit *hit, const struct tt_item_kind *kind, uint64_t start,
		    uint64_t end);
