/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The rows of one process's readings, and how each moves. All zeros is empty. */
#pragma once

#include "analysis/ledger/series.h"
#include "trace/resident_items.h"

/* Most figures never move much, and those get no series. */
struct tt_lazy_series {
	int64_t first, last;
	struct tt_series *series;
};

struct tt_tracked_row {
	char *name;
	struct tt_resident_row_item end;
	uint64_t start_bytes;
	struct tt_lazy_series trend;
	struct tt_resident_row_item next; /* of the reading that is coming in */
	bool is_in_next;
};

struct tt_readings {
	struct tt_map rows; /* struct tt_tracked_row, by a hash of kind and name */
	struct tt_lazy_series resident[TT_RESIDENT_KIND_COUNT], mapped[TT_RESIDENT_KIND_COUNT];
	struct tt_series clock; /* the times of the readings */
	size_t row_series;
};

/* Drops what has come of a reading that was never whole. */
void tt_readings_begin(struct tt_readings *readings);
int tt_readings_add(struct tt_readings *readings, const struct tt_resident_row_item *item,
		    const char *name);
/* Makes those rows the end, and with @is_start the start too. Trends forget all before @since. */
int tt_readings_commit(struct tt_readings *readings, uint64_t time, bool is_start, uint64_t since);

/* Sums the rows that are below @least_bytes and never moved in one of others for each kind. */
int tt_readings_fold(struct tt_readings *readings, uint64_t least_bytes);

/* After an exec, the next reading begins all trends anew. */
void tt_readings_restart(struct tt_readings *readings);
void tt_readings_clear(struct tt_readings *readings);

/* As tt_series_rise(). */
int64_t tt_lazy_series_rise(const struct tt_lazy_series *trend, struct tt_interval span);

/* From the last reading before @time, or else the first, to the last of all. */
int64_t tt_lazy_series_gain(const struct tt_lazy_series *trend, uint64_t time);
