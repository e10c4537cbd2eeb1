/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/device/kernels.h"

#include <ctype.h>

#include "analysis/core/reducer.h"

#define UNNAMED "(unnamed)"

struct kernels {
	struct tt_names names;
	struct tt_map figures; /* struct tt_kernel_row by name, without its string */
	struct tt_copy_row copies[TT_DIRECTION_COUNT];
};

TT_ANALYSIS_STATE(kernels, struct kernels, kernels_of);

static bool looks_like_a_symbol(const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if (!isalnum((unsigned char)text[i]) && !strchr("_$.", text[i]))
			return false;
	return length >= 3 && !isdigit((unsigned char)*text);
}

int tt_kernels_name(struct tt_analysis *analysis, const char *text, size_t length, bool guessed,
		    struct tt_kernel_name *name)
{
	struct kernels *kernels = kernels_of(analysis);
	int symbol;

	*name = (struct tt_kernel_name){ 0 };
	length = strnlen(text, length);
	symbol = (int)tt_names_find(&kernels->names, text, length);
	if (!symbol && length && kernels->names.by_number.count < TT_MAX_KERNEL_NAMES &&
	    (!guessed || looks_like_a_symbol(text, length)))
		symbol = tt_names_add(&kernels->names, text, length);
	if (symbol > 0)
		*name = (struct tt_kernel_name){ symbol, guessed };
	return TT_MIN(symbol, 0);
}

const char *tt_kernels_text(const struct tt_analysis *analysis, struct tt_kernel_name name)
{
	return tt_names_text(&kernels_of(analysis)->names, name.number);
}

struct tt_copy_row *tt_kernels_copy_row(struct tt_analysis *analysis, enum tt_direction direction)
{
	return &kernels_of(analysis)->copies[direction];
}

struct tt_kernel_row *tt_kernels_row(struct tt_analysis *analysis, struct tt_kernel_name name)
{
	struct tt_kernel_row *row =
		tt_map_obtain(&kernels_of(analysis)->figures, name.number, sizeof(*row));

	if (row)
		row->guessed |= name.guessed;
	return row;
}

static void report_kernels(const struct tt_analysis *analysis, struct tt_report *report)
{
	const struct kernels *kernels = kernels_of(analysis);

	tt_map_each(const struct tt_kernel_row, figures, &kernels->figures) {
		uint32_t number = tt_map_key(figures);
		struct tt_kernel_row row = *figures;

		row.name = tt_report_string(report, number ? tt_names_text(&kernels->names, number)
							   : UNNAMED);
		tt_report_add(report, kernels, row);
	}
	tt_vector_sort(&report->kernels, tt_kernel_row_compare);
	for (enum tt_direction direction = 0; direction < TT_DIRECTION_COUNT; direction++) {
		struct tt_copy_row row = kernels->copies[direction];

		row.direction = direction;
		if ((row.count || row.timed))
			tt_report_add(report, copies, row);
	}
}

static void destroy(struct tt_analysis *analysis)
{
	tt_names_clear(&kernels_of(analysis)->names);
	tt_map_clear(&kernels_of(analysis)->figures);
}

const struct tt_reducer tt_kernels_reducer = {
	.report = report_kernels,
	.destroy = destroy,
};
