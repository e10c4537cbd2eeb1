/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The outputs that are made while a trace is read: the timeline and the folded stacks. */
#pragma once

#include "cli/options/outputs.h"
#include "output/export/folded.h"

/*
 * Reads @trace, and writes those of them that @outputs has. Says what went wrong, and returns an
 * exit status. From a damaged trace, they and the page are committed, and nothing else.
 */
int tt_pictures_replay(const char *trace, enum tt_weight weight, struct tt_outputs *outputs,
		       struct tt_report **report);
