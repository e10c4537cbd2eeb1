/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "replay/report_builder.h"

#include "findings/findings.h"

static int compare_names(const void *left, const void *right)
{
	const struct tt_kernel_row *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static void add_kernel(struct tt_kernel_row *sum, const struct tt_kernel_row *part)
{
	sum->guessed |= part->guessed;
	sum->count += part->count;
	sum->timed += part->timed;
	sum->total_ns += part->total_ns;
}

/* Overloads lose their parameters, and so come to share a row. */
static void merge_overloads(struct tt_report *report)
{
	tt_vector_sort(&report->kernels, compare_names);
	tt_vector_merge(&report->kernels, compare_names, add_kernel);
	tt_vector_sort(&report->kernels, tt_kernel_row_compare);
}

const char *tt_demangle_cached(struct tt_demangle_cache *cache, struct tt_demangler *demangler,
			       const char *symbol)
{
	int number = tt_names_add(&cache->texts, symbol, strlen(symbol));
	int *name = number < 0 ? NULL : tt_map_obtain(&cache->names, number, sizeof(*name));
	struct tt_name_buffer written;

	if (!name)
		return symbol;
	if (*name <= 0 && tt_demangle_confined(demangler, symbol, &written))
		*name = tt_names_add(&cache->texts, written.text, written.length);
	else if (*name <= 0 && !tt_demangler_is_spent(demangler))
		*name = number;
	return *name > 0 ? tt_names_text(&cache->texts, *name) : symbol;
}

int tt_report_build(struct tt_analysis *analysis, struct tt_demangle_cache *cache,
		    struct tt_report **out)
{
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;
	tt_cleanup(tt_demangle_cache_clear) struct tt_demangle_cache own = { 0 };
	struct tt_demangler demangler = { 0 };
	int result = tt_analysis_report(analysis, &report) ?: tt_findings_draw(report);

	if (result)
		return result;
	tt_vector_each(row, &report->kernels)
		if (tt_is_mangled(row->name))
			row->name = tt_report_string(
				report, tt_demangle_cached(cache ?: &own, &demangler, row->name));
	merge_overloads(report);
	*out = TT_TAKE(report);
	return 0;
}

void tt_demangle_cache_clear(struct tt_demangle_cache *cache)
{
	tt_names_clear(&cache->texts);
	tt_map_clear(&cache->names);
}
