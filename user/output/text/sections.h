/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The sections of the text report that follow the first screen and the summary, in order. One with
 * nothing to say prints nothing.
 */
#pragma once

#include "model/report.h"
#include "output/writer/page.h"

/* clang-format off */
#define TT_FIRST_SECTIONS(X) \
	X(processes) X(moments) X(silence) X(open_waits) X(threads) \
	X(steps) X(tokens) X(slow_steps) X(labels) X(layers) X(compilations) X(collectives) \
	X(thread_states) X(thread_uses) X(cpus)

/* The hot spots stand between the two. */
#define TT_LAST_SECTIONS(X) \
	X(graphs) X(ops) X(sampled_ops) X(op_lines) X(nodes) X(shapes) \
	X(kernels) X(copies) X(streams) X(syncs) X(stalls) \
	X(resident) X(resident_processes) X(memory) X(allocators) X(ledger) X(live) \
	X(heap) X(mappings) X(python_objects) X(double_frees) X(failures) \
	X(last_events) X(unseen)

/* These are placed by name. */
#define TT_SUMMARY_SECTIONS(X) X(flaw) X(summary) X(totals) X(pairings) X(unseen_summary)
/* clang-format on */

#define TT_DECLARE_SECTION(name) \
	void tt_section_##name(struct tt_page *page, const struct tt_report *report);

TT_FIRST_SECTIONS(TT_DECLARE_SECTION)
TT_LAST_SECTIONS(TT_DECLARE_SECTION)
TT_SUMMARY_SECTIONS(TT_DECLARE_SECTION)

/* Why each of @fields, as bits, is not exact. A reason that several share is given once. */
void tt_print_reasons(struct tt_page *page, const struct tt_report *report, uint32_t fields);
