/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The flight recorder: it keeps the recent past, and watches an analysis of all for a trigger. */
#pragma once

#include "analysis/analysis.h"

struct tt_recorder;

/* Both are borrowed. @watch is given every item, and must get none once the recorder is freed. */
int tt_recorder_new(const struct tt_session_options *options, struct tt_analysis *watch,
		    struct tt_recorder **out);

struct tt_sink tt_recorder_sink(struct tt_recorder *recorder);

/* With the records up to @now put: 1 if a trigger has fired, else 0 or a negative errno. */
int tt_recorder_check(struct tt_recorder *recorder, uint64_t now);

int tt_recorder_replay(struct tt_recorder *recorder, struct tt_sink sink);
int tt_recorder_report(struct tt_recorder *recorder, struct tt_report **report);

void tt_recorder_free(struct tt_recorder **recorder);
