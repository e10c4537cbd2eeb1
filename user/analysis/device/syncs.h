/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Counts the host's waits for devices, and follows the other calls that order streams. */
#pragma once

#include "analysis/core/call.h"

/* @call, which is a sync or a blocking enqueue, has made the host wait. */
int tt_syncs_count(const struct tt_hit *hit, const struct tt_call *call);

/* What a thread did before its next sync says why that was there. */
void tt_syncs_note_enqueue(struct tt_thread *thread, enum tt_work work);
void tt_syncs_note_rest(struct tt_thread *thread);
