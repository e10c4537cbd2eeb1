/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Builds the whole report from an analysis: draws the findings, and demangles the names. */
#pragma once

#include "analysis/analysis.h"
#include "base/map.h"
#include "binary/names/demangler.h"

/* Each name takes a fork, which a report every second must not repeat. All zeros is empty. */
struct tt_demangle_cache {
	struct tt_names texts;
	struct tt_map names; /* the number of a name, by that of its symbol */
};

/* Demangling takes a sandbox, which is more than a reducer may use. @cache may be NULL. */
int tt_report_build(struct tt_analysis *analysis, struct tt_demangle_cache *cache,
		    struct tt_report **out);

/* Gives @symbol itself if it cannot be demangled, or not in the time that is left. */
const char *tt_demangle_cached(struct tt_demangle_cache *cache, struct tt_demangler *demangler,
			       const char *symbol);
void tt_demangle_cache_clear(struct tt_demangle_cache *cache);
