/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Keeps the memory of each process over all its captures, for charts. The ledger's series serve to
 * judge growth, and so keep only the floor of the last capture.
 */
#pragma once

#include "analysis/core/process.h"

#define TT_CURVE_POINTS 240

/* Reads the usages, at the moment of a sample of the RSS. Times must not fall. */
int tt_history_put_sample(struct tt_process *process, uint64_t time, int64_t resident_bytes);

/* A reading of one kind of resident memory. The last comes after the capture's end. */
int tt_history_put_kind(struct tt_process *process, enum tt_resident_kind kind, uint64_t time,
			int64_t bytes);

/* An allocator's own total, which takes the place of its usage. */
int tt_history_put_total(struct tt_process *process, struct tt_place place, enum tt_line line,
			 int64_t bytes);
