/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/named_metrics.h"

#include "model/placeholders.h"

struct sums {
	struct tt_map rows[TT_NAMED_KIND_COUNT]; /* by the address of the name */
};

TT_PROCESS_STATE(named_metrics, struct sums, sums_of);

static void add_part(struct tt_named_metrics *sum, const struct tt_named_metrics *part)
{
	sum->name = part->name;
	sum->count += part->count;
	sum->ns += part->ns;
	sum->bytes += part->bytes;
}

int tt_named_metrics_add(const struct tt_process *process, enum tt_named_kind kind,
			 struct tt_named_metrics part)
{
	struct tt_map *rows = &sums_of(process)->rows[kind];
	struct tt_named_metrics *row = tt_map_find(rows, (uintptr_t)part.name);
	size_t most = kind == TT_NAMED_OP ? TT_METRICS_OPS : TT_METRICS_NAMES;

	if (!row && tt_map_count(rows) >= most)
		part.name = TT_OTHER_NAME;
	row = row ?: tt_map_obtain(rows, (uintptr_t)part.name, sizeof(*row));
	if (!row)
		return -ENOMEM;
	add_part(row, &part);
	return 0;
}

static int compare_names(const void *left, const void *right)
{
	const struct tt_named_metrics *a = left, *b = right;

	return strcmp(a->name, b->name);
}

/* A target may use a name of ours, and a scrape must have no twins. */
static int snapshot(const struct tt_process *process, struct tt_process_metrics *metrics)
{
	for (size_t kind = 0; kind < TT_NAMED_KIND_COUNT; kind++) {
		tt_map_each(const struct tt_named_metrics, row, &sums_of(process)->rows[kind])
			if (tt_vector_push(&metrics->named[kind], *row))
				return -ENOMEM;
		tt_vector_sort(&metrics->named[kind], compare_names);
		tt_vector_merge(&metrics->named[kind], compare_names, add_part);
	}
	return 0;
}

static void destroy_process(struct tt_process *process)
{
	for (size_t kind = 0; kind < TT_NAMED_KIND_COUNT; kind++)
		tt_map_clear(&sums_of(process)->rows[kind]);
}

const struct tt_reducer tt_named_metrics_reducer = {
	.snapshot = snapshot,
	.destroy_process = destroy_process,
};
