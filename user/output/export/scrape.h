/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The syntax of Prometheus's text format, for those who write it. */
#pragma once

#include <stdio.h>

#include "analysis/metrics_snapshot.h"

struct tt_scrape {
	FILE *stream;
	const struct tt_metrics_snapshot *snapshot;
	const struct tt_metric *metric;
	const struct tt_process_metrics *process; /* NULL for a metric of the whole session */
	bool introduced;			  /* the metric has its HELP and TYPE */
};

/* One that is a field of the report gets its name, its help and its total from the schema. */
struct tt_metric {
	const char *name, *help;
	const char *section, *path;
	const char *type; /* NULL if the name tells */
	void (*write)(struct tt_scrape *page);
	size_t offset;	/* of the figure, in whichever struct the function reads */
	uint32_t total; /* the field of the summary without which it has no samples, as a bit */
	enum tt_named_kind kind;
};

/* A sample is begun, given any labels of its own, and ended. */
void tt_scrape_begin(struct tt_scrape *page, const char *suffix);

/* @value may be the target's text. */
void tt_scrape_label(struct tt_scrape *page, const char *name, const char *value);

/* The metric's name tells the unit. All times come here in nanoseconds. */
void tt_scrape_end(struct tt_scrape *page, uint64_t figure);
void tt_scrape_end_count(struct tt_scrape *page, uint64_t count);

void tt_scrape_put_seconds(FILE *stream, uint64_t nanoseconds);
