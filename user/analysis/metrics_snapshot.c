/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/metrics_snapshot.h"

const char *tt_metrics_snapshot_string(struct tt_metrics_snapshot *snapshot, const char *text)
{
	int number = tt_names_add(&snapshot->strings, text, strlen(text));

	return tt_names_text(&snapshot->strings, number < 0 ? 0 : number);
}

void tt_metrics_snapshot_clear(struct tt_metrics_snapshot *snapshot)
{
	tt_vector_each(metrics, &snapshot->processes) {
		for (size_t kind = 0; kind < TT_NAMED_KIND_COUNT; kind++)
			tt_vector_clear(&metrics->named[kind]);
		tt_vector_clear(&metrics->tokens);
		tt_vector_clear(&metrics->sampled_ops);
		tt_vector_clear(&metrics->steps);
		tt_vector_clear(&metrics->live);
		tt_vector_clear(&metrics->allocators);
	}
	tt_vector_clear(&snapshot->processes);
	tt_vector_clear(&snapshot->packs);
	tt_names_clear(&snapshot->strings);
	*snapshot = (struct tt_metrics_snapshot){ 0 };
}
