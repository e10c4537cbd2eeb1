/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sections of the text report, in order. One with nothing to say prints nothing. */
#pragma once

#include "model/report.h"
#include "output/writer/page.h"

/* clang-format off */
#define TT_SECTIONS(X) \
	X(flaw) X(window) X(overhead) X(recorder) X(processes) X(command) X(marks) \
	X(silence) X(findings) X(open_waits) X(threads) \
	X(totals) X(pairings) \
	X(steps) X(graphs) X(ops) X(nodes) \
	X(kernels) X(copies) X(streams) X(syncs) X(stalls) \
	X(memory) X(allocators) X(ledger) X(live) X(double_frees) X(failures) \
	X(last_events) X(unseen)
/* clang-format on */

#define TT_DECLARE_SECTION(name) \
	void tt_section_##name(struct tt_page *page, const struct tt_report *report);

TT_SECTIONS(TT_DECLARE_SECTION)
