/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "cli/options/outputs.h"
#include "cli/options/rules.h"

/* Writes @report to the outputs, then judges it. Says what went wrong; returns an exit status. */
int tt_deliver(const struct tt_report *report, struct tt_outputs *outputs,
	       const struct tt_rule_options *rules);
