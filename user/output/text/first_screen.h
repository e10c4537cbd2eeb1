/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The first screen of the text, which answers in 25 lines, and the parts that it is made of. */
#pragma once

#include "model/hot_sites.h"
#include "output/writer/page.h"

#define TT_SCREEN_LINES 25
#define TT_SCREEN_WIDTH 80 /* unless the terminal is known */

/* What the first screen had room for in full. The rest is owed further down. */
struct tt_shown {
	bool heading;
	size_t findings; /* the worst ones, with those that are alike counted as one */
};

struct tt_shown tt_write_first_screen(struct tt_page *page, const struct tt_report *report,
				      const tt_hot_sites *sites);

void tt_write_heading(struct tt_page *page, const struct tt_report *report);
void tt_write_processes(struct tt_page *page, const struct tt_report *report);
void tt_write_silence(struct tt_page *page, const struct tt_report *report);

struct tt_finding_room {
	size_t full, brief; /* how many findings get each form */
	size_t lines;	    /* of a message or a remedy; 0 for no limit */
	size_t frames;
};

/* Returns how many it has given in full. */
size_t tt_write_worst_findings(struct tt_page *page, const struct tt_report *report,
			       struct tt_finding_room room);
void tt_write_other_findings(struct tt_page *page, const struct tt_report *report, size_t shown);

/* Returns whether it wrote any. */
bool tt_write_model_lines(struct tt_page *page, const struct tt_report *report, size_t most);
void tt_write_time_lines(struct tt_page *page, const struct tt_report *report);
void tt_write_top_ops(struct tt_page *page, const struct tt_report *report, size_t rows);
void tt_write_top_hot_sites(struct tt_page *page, const struct tt_report *report,
			    const tt_hot_sites *sites, size_t rows);
void tt_write_hot_sites(struct tt_page *page, const struct tt_report *report,
			const tt_hot_sites *sites);
void tt_write_memory_lines(struct tt_page *page, const struct tt_report *report, size_t most);
