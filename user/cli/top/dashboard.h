/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What top shows, and the keys that change it. */
#pragma once

#include "cli/top/journal.h"
#include "cli/top/screen.h"
#include "compare/rates.h"

enum tt_view {
	TT_VIEW_OVERVIEW,
	TT_VIEW_OPS,
	TT_VIEW_SITES,
	TT_VIEW_DEVICE,
	TT_VIEW_NOTES,
	TT_VIEW_OUTPUT, /* only with a launched command */
	TT_VIEW_COUNT
};

struct tt_dashboard {
	struct tt_screen *screen;
	struct tt_journal *journal;
	char subject[512];
	char ending[128]; /* why the figures stand still; empty while they do not */
	uint64_t elapsed_ns;
	const struct tt_report *report; /* NULL until there are rates */
	const struct tt_report *latest; /* for the findings: the same, until the targets are gone */
	struct tt_rates rates;

	enum tt_view view;
	unsigned int order; /* each list takes it modulo its number of orders */
	int scrolled;

	/* Of the frame in hand. */
	int row, end, columns;
	int furthest; /* that anything in it could be scrolled */
};

void tt_dashboard_press(struct tt_dashboard *board, int key);
void tt_dashboard_draw(struct tt_dashboard *board);

/* Goes to the start of the next row, if there is one before @board->end. */
bool tt_dashboard_next_row(struct tt_dashboard *board);

/* dashboard_lists.c */
enum tt_notation {
	TT_AS_COUNT,
	TT_AS_RATE,
	TT_AS_BYTES,
	TT_AS_CHANGE, /* of bytes */
	TT_AS_DURATION,
	TT_AS_LOAD, /* nanoseconds a second */
};

/* With the mark of @status, at the right of @width columns. */
void tt_dashboard_figure(struct tt_dashboard *board, int width, enum tt_notation notation,
			 double value, enum tt_status status);

/* A bar of titles, and as many rows as fit before @board->end. */
void tt_dashboard_list(struct tt_dashboard *board, enum tt_rate_list list);
