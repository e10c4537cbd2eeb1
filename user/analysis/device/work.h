/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Counts and times work items. Where the device reports on each (submit, device_begin, device_end),
 * its end and its time are seen. Elsewhere its end is deduced, and only a blocking copy has a time.
 */
#pragma once

#include "analysis/device/drivers.h"

#define TT_LATE_ITEM TT_SECOND /* half the age of a wait that may be called stuck */

/* Counts one run on the device. With @is_new, no enqueue has counted it under its name. */
int tt_work_ran(const struct tt_hit *hit, const struct tt_item_kind *kind, uint64_t start,
		uint64_t end, bool is_new);

/* The end of the last item that ended late, unless that was enqueued after @time; else 0. */
uint64_t tt_work_late_end(const struct tt_process *process, uint64_t time);

/* Whether the device is running an item that was submitted by @time, or by an open call of @tid. */
bool tt_work_runs_older_item(const struct tt_process *process, uint64_t time, uint32_t tid);
