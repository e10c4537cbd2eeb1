/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The files that a command's options name for its results, and the text on stdout. */
#pragma once

#include "cli/options/rules.h"
#include "output/writer/file.h"
#include "output/writer/page.h"

/* What an option may ask for, beside the text. */
enum tt_output {
	TT_OUTPUT_JSON,
	TT_OUTPUT_TIMELINE,
	TT_OUTPUT_FOLDED,
	TT_OUTPUT_HTML,
	TT_OUTPUT_PPROF,
	TT_OUTPUT_COUNT
};

/* Where a command's result goes: the text to stdout, unless a file goes there. Any may be NULL. */
struct tt_outputs {
	struct tt_file *files[TT_OUTPUT_COUNT];
	struct tt_file *text;
	struct tt_page page; /* on the text */
};

/* As the user writes it. */
const char *tt_output_option(enum tt_output output);

/* These say what went wrong, and return an exit status. Any path may be NULL. */
int tt_outputs_open_each(struct tt_outputs *outputs, const char *const paths[TT_OUTPUT_COUNT]);
int tt_outputs_open(struct tt_outputs *outputs, const char *json_path);
int tt_outputs_commit(struct tt_outputs *outputs);

/* Writes @report and commits the outputs, then judges it by @rules, unless that is NULL. */
int tt_outputs_deliver(struct tt_outputs *outputs, const struct tt_report *report,
		       const struct tt_rule_options *rules);

void tt_outputs_close(struct tt_outputs *outputs);
