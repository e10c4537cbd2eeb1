/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/ledger/readings.h"

#include "base/hash.h"

#define LEAST_MOVE (1 << 20)
#define MOST_ROW_SERIES 24

/* No machine has as much, and the sums of a damaged trace cannot overflow. */
#define MOST_BYTES (UINT64_C(1) << 48)

static void forget_trend(struct tt_lazy_series *trend)
{
	free(trend->series);
	*trend = (struct tt_lazy_series){ 0 };
}

static void remove_row(struct tt_readings *readings, struct tt_tracked_row *row)
{
	readings->row_series -= !!row->trend.series;
	forget_trend(&row->trend);
	free(row->name);
	tt_map_remove(&readings->rows, row);
}

void tt_readings_begin(struct tt_readings *readings)
{
	tt_map_each(struct tt_tracked_row, row, &readings->rows) {
		row->is_in_next = false;
		if (!row->end.process && !row->start_bytes)
			remove_row(readings, row);
	}
}

static uint64_t key_of(uint64_t kind, const char *name)
{
	uint64_t key = tt_mix(1, kind << 8);

	while (*name)
		key = tt_mix(key, (uint8_t)*name++);
	return key;
}

static struct tt_tracked_row *obtain_row(struct tt_readings *readings, uint32_t kind,
					 const char *name)
{
	struct tt_tracked_row *row =
		tt_map_obtain(&readings->rows, key_of(kind, name), sizeof(*row));

	if (!row || (!row->name && !(row->name = strdup(name))))
		return NULL;
	row->end.kind = kind;
	return row;
}

int tt_readings_add(struct tt_readings *readings, const struct tt_resident_row_item *item,
		    const char *name)
{
	struct tt_tracked_row *row;

	if (item->kind >= TT_RESIDENT_KIND_COUNT ||
	    (item->sizes.resident | item->sizes.unique | item->sizes.copied | item->sizes.swap |
	     item->sizes.hugetlb | item->sizes.mapped >> 10) >= MOST_BYTES)
		return -EBADMSG;
	row = obtain_row(readings, item->kind, name);
	if (!row)
		return -ENOMEM;
	row->next = *item;
	row->next.sizes.mapped = TT_MIN(item->sizes.mapped, MOST_BYTES);
	row->is_in_next = true;
	return 0;
}

/* @clock lacks this reading yet. Until a figure moves, it has been flat at each of those times. */
static int extend(struct tt_lazy_series *trend, const struct tt_series *clock,
		  struct tt_interval span, int64_t bytes, bool may_get_series)
{
	if (!clock->count)
		trend->first = bytes;
	if (!trend->series && may_get_series && llabs(bytes - trend->first) >= LEAST_MOVE) {
		trend->series = malloc(sizeof(*trend->series));
		if (!trend->series)
			return -ENOMEM;
		*trend->series = *clock;
		for (size_t i = 0; i < clock->count; i++)
			trend->series->points[i].bytes = trend->series->points[i].high =
				i + 1 < clock->count ? trend->first : trend->last;
	}
	trend->last = bytes;
	if (trend->series) {
		tt_series_add(trend->series, span.end_ns, bytes);
		tt_series_forget(trend->series, span.start_ns);
	}
	return 0;
}

int tt_readings_commit(struct tt_readings *readings, uint64_t time, bool is_start, uint64_t since)
{
	int64_t resident[TT_RESIDENT_KIND_COUNT] = { 0 }, mapped[TT_RESIDENT_KIND_COUNT] = { 0 };
	struct tt_interval span = { since, time };
	int result = 0;

	tt_map_each(struct tt_tracked_row, row, &readings->rows) {
		bool had_series = row->trend.series;

		row->end = row->is_in_next ? row->next
					   : (struct tt_resident_row_item){ .kind = row->end.kind };
		if (is_start)
			row->start_bytes = row->end.sizes.resident;
		resident[row->end.kind] += (int64_t)row->end.sizes.resident;
		mapped[row->end.kind] += (int64_t)row->end.sizes.mapped;
		result = result
				 ?: extend(&row->trend, &readings->clock, span,
					   (int64_t)row->end.sizes.resident,
					   readings->row_series < MOST_ROW_SERIES);
		readings->row_series += row->trend.series && !had_series;
	}
	for (size_t kind = 0; !result && kind < TT_RESIDENT_KIND_COUNT; kind++)
		result = extend(&readings->resident[kind], &readings->clock, span, resident[kind],
				true)
				 ?: extend(&readings->mapped[kind], &readings->clock, span,
					   mapped[kind], true);
	tt_series_add(&readings->clock, time, 0);
	tt_series_forget(&readings->clock, since);
	return result;
}

int tt_readings_fold(struct tt_readings *readings, uint64_t least_bytes)
{
	tt_map_each(struct tt_tracked_row, row, &readings->rows) {
		const struct tt_resident_row_item *end = &row->end;
		struct tt_tracked_row *others;

		if (row->trend.series || !strcmp(row->name, TT_OTHER_ROWS) ||
		    TT_MAX(row->start_bytes, tt_resident_sizes_held(&end->sizes)) >= least_bytes)
			continue;
		others = obtain_row(readings, end->kind, TT_OTHER_ROWS);
		if (!others)
			return -ENOMEM;
		others->start_bytes += row->start_bytes;
		tt_resident_sizes_add(&others->end.sizes, &end->sizes);
		remove_row(readings, row);
	}
	return 0;
}

void tt_readings_restart(struct tt_readings *readings)
{
	tt_map_each(struct tt_tracked_row, row, &readings->rows)
		forget_trend(&row->trend);
	for (size_t kind = 0; kind < TT_RESIDENT_KIND_COUNT; kind++) {
		forget_trend(&readings->resident[kind]);
		forget_trend(&readings->mapped[kind]);
	}
	readings->clock = (struct tt_series){ 0 };
	readings->row_series = 0;
}

void tt_readings_clear(struct tt_readings *readings)
{
	tt_readings_restart(readings);
	tt_map_each(struct tt_tracked_row, row, &readings->rows)
		remove_row(readings, row);
	tt_map_clear(&readings->rows);
}

int64_t tt_lazy_series_rise(const struct tt_lazy_series *trend, struct tt_interval span)
{
	const struct tt_series *series = trend->series;

	if (!series)
		return 0;
	span.end_ns = TT_MIN(span.end_ns, series->last.time);
	return span.end_ns > TT_MAX(span.start_ns, series->points[0].time)
		       ? tt_series_rise(series, span)
		       : 0;
}

int64_t tt_lazy_series_gain(const struct tt_lazy_series *trend, uint64_t time)
{
	const struct tt_series *series = trend->series;
	size_t index = 0;

	if (!series)
		return trend->last - trend->first;
	while (index + 1 < series->count && series->points[index + 1].time <= time)
		index++;
	return trend->last - series->points[index].bytes;
}
