/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The lists of rates that are about steps, layers, labels, compiling and collectives. */
#include <math.h>

#include "compare/rates/rates.h"
#include "model/ops/collectives.h"
#include "model/ops/compilations.h"
#include "model/ops/labels.h"
#include "model/ops/layers.h"

/* A compilation takes longer than an interval, so these have no rates. */
static int add_compilations(tt_rate_rows *rows, const struct tt_rate_side *side)
{
	tt_vector_each(function, &side->report->compilations) {
		const char *name = tt_compilation_name(function);
		struct tt_rate_row row =
			tt_rate_counted(side, name, function->count, function->total_ns);

		if (function->sampled)
			row.values[TT_MEASURE_TOTAL] = NAN;
		if (side->present && tt_vector_push(rows, row))
			return -ENOMEM;
	}
	return 0;
}

int tt_rates_add_model(struct tt_rates *rates, const struct tt_rate_side *side)
{
	const struct tt_report *report = side->report;
	int result = add_compilations(&rates->lists[TT_RATES_COMPILATIONS], side);

	tt_vector_each(steps, &report->phases) {
		struct tt_rate_row row = tt_rate_counted(
			side, *steps->kind.name ? steps->kind.name : steps->kind.pack, steps->count,
			steps->total_ns);

		row.phase = steps->kind.phase;
		row.values[TT_MEASURE_FLOW] = row.phase ? side->sign * (double)steps->tokens : NAN;
		result = result ?: tt_vector_push(&rates->lists[TT_RATES_STEPS], row);
	}
	tt_vector_each(layer, &report->layers) {
		struct tt_rate_row row =
			tt_rate_counted(side, layer->name, layer->count, layer->self_ns);

		result = result ?: tt_vector_push(&rates->lists[TT_RATES_LAYERS], row);
	}
	tt_vector_each(label, &report->labels) {
		struct tt_rate_row row = tt_rate_counted(side, *label->name ? label->name : "\"\"",
							 label->count, label->total_ns);

		row.values[TT_MEASURE_UNTIMED] = side->sign * (double)(label->count - label->timed);
		result = result ?: tt_vector_push(&rates->lists[TT_RATES_LABELS], row);
	}
	tt_vector_each(calls, &report->collectives) {
		struct tt_rate_row row =
			tt_rate_counted(side, calls->name, calls->count, calls->total_ns);

		row.values[TT_MEASURE_UNTIMED] = side->sign * (double)(calls->count - calls->timed);
		row.values[TT_MEASURE_FLOW] =
			calls->unsized ? NAN : side->sign * (double)calls->bytes;
		result = result ?: tt_vector_push(&rates->lists[TT_RATES_COLLECTIVES], row);
	}
	return result;
}
