/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What top shows, and the keys that change it. */
#pragma once

#include "cli/top/command_output.h"
#include "cli/top/rate_tables.h"
#include "cli/top/warnings.h"

/* In the order of their keys, which users learn: a new one goes last. */
enum tt_view {
	TT_VIEW_OVERVIEW,
	TT_VIEW_OPS,
	TT_VIEW_SITES,
	TT_VIEW_DEVICE,
	TT_VIEW_NOTES,
	TT_VIEW_OUTPUT, /* only with a launched command */
	TT_VIEW_HOT_SITES,
	TT_VIEW_MEMORY,
	TT_VIEW_MODEL, /* only once one of its lists has a row */
	TT_VIEW_COUNT
};

struct tt_dashboard {
	struct tt_warnings *warnings;
	struct tt_command_output *output;
	char subject[512];
	char ending[128]; /* why the figures stand still; empty while they do not */
	uint64_t elapsed_ns;
	struct tt_rate_tables tables;
	const struct tt_report
		*latest; /* for the findings: the tables', until the targets are gone */
	enum tt_view view;
};

void tt_dashboard_press(struct tt_dashboard *board, int key);
void tt_dashboard_draw(struct tt_dashboard *board);
