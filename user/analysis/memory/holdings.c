/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/memory/holdings.h"

#include "base/hash.h"

#define LEAST_MOVE (1 << 20)
#define MOST_ROW_SERIES 24

/* No machine has as much, and the sums of a damaged trace cannot overflow. */
#define MOST_BYTES (UINT64_C(1) << 48)

static void forget_course(struct tt_course *course)
{
	free(course->series);
	*course = (struct tt_course){ 0 };
}

static void remove_row(struct tt_holdings *holdings, struct tt_held *row)
{
	holdings->row_series -= !!row->course.series;
	forget_course(&row->course);
	free(row->name);
	tt_map_remove(&holdings->rows, row);
}

void tt_holdings_begin(struct tt_holdings *holdings)
{
	tt_map_each(struct tt_held, row, &holdings->rows) {
		row->is_in_next = false;
		if (!row->end.process && !row->start_bytes)
			remove_row(holdings, row);
	}
}

static uint64_t key_of(uint64_t kind, const char *name)
{
	uint64_t key = tt_mix(1, kind << 8);

	while (*name)
		key = tt_mix(key, (uint8_t)*name++);
	return key;
}

int tt_holdings_add(struct tt_holdings *holdings, const struct tt_resident_row_item *item,
		    const char *name)
{
	struct tt_held *row;

	if (item->kind >= TT_RESIDENT_KIND_COUNT ||
	    (item->bytes | item->unique_bytes | item->copied_bytes | item->swap_bytes |
	     item->hugetlb_bytes | item->mapped_bytes >> 10) >= MOST_BYTES)
		return -EBADMSG;
	row = tt_map_obtain(&holdings->rows, key_of(item->kind, name), sizeof(*row));
	if (!row || (!row->name && !(row->name = strdup(name))))
		return -ENOMEM;
	row->next = *item;
	row->next.mapped_bytes = TT_MIN(item->mapped_bytes, MOST_BYTES);
	row->end.kind = item->kind;
	row->is_in_next = true;
	return 0;
}

/* @clock lacks this reading yet. Until a figure moves, it has been flat at each of those times. */
static int extend(struct tt_course *course, const struct tt_series *clock, struct tt_interval span,
		  int64_t bytes, bool may_get_series)
{
	if (!clock->count)
		course->first = bytes;
	if (!course->series && may_get_series && llabs(bytes - course->first) >= LEAST_MOVE) {
		course->series = malloc(sizeof(*course->series));
		if (!course->series)
			return -ENOMEM;
		*course->series = *clock;
		for (size_t i = 0; i < clock->count; i++)
			course->series->points[i].bytes = course->series->points[i].high =
				i + 1 < clock->count ? course->first : course->last;
	}
	course->last = bytes;
	if (course->series) {
		tt_series_add(course->series, span.end_ns, bytes);
		tt_series_forget(course->series, span.start_ns);
	}
	return 0;
}

int tt_holdings_commit(struct tt_holdings *holdings, uint64_t time, bool is_start, uint64_t since)
{
	int64_t resident[TT_RESIDENT_KIND_COUNT] = { 0 }, mapped[TT_RESIDENT_KIND_COUNT] = { 0 };
	struct tt_interval span = { since, time };
	int result = 0;

	tt_map_each(struct tt_held, row, &holdings->rows) {
		bool had_series = row->course.series;

		row->end = row->is_in_next ? row->next
					   : (struct tt_resident_row_item){ .kind = row->end.kind };
		if (is_start)
			row->start_bytes = row->end.bytes;
		resident[row->end.kind] += (int64_t)row->end.bytes;
		mapped[row->end.kind] += (int64_t)row->end.mapped_bytes;
		result = result
				 ?: extend(&row->course, &holdings->clock, span,
					   (int64_t)row->end.bytes,
					   holdings->row_series < MOST_ROW_SERIES);
		holdings->row_series += row->course.series && !had_series;
	}
	for (size_t kind = 0; !result && kind < TT_RESIDENT_KIND_COUNT; kind++)
		result = extend(&holdings->resident[kind], &holdings->clock, span, resident[kind],
				true)
				 ?: extend(&holdings->mapped[kind], &holdings->clock, span,
					   mapped[kind], true);
	tt_series_add(&holdings->clock, time, 0);
	tt_series_forget(&holdings->clock, since);
	return result;
}

void tt_holdings_restart(struct tt_holdings *holdings)
{
	tt_map_each(struct tt_held, row, &holdings->rows)
		forget_course(&row->course);
	for (size_t kind = 0; kind < TT_RESIDENT_KIND_COUNT; kind++) {
		forget_course(&holdings->resident[kind]);
		forget_course(&holdings->mapped[kind]);
	}
	holdings->clock = (struct tt_series){ 0 };
	holdings->row_series = 0;
}

void tt_holdings_clear(struct tt_holdings *holdings)
{
	tt_holdings_restart(holdings);
	tt_map_each(struct tt_held, row, &holdings->rows)
		remove_row(holdings, row);
	tt_map_clear(&holdings->rows);
}

int64_t tt_course_rise(const struct tt_course *course, struct tt_interval span)
{
	const struct tt_series *series = course->series;

	if (!series)
		return 0;
	span.end_ns = TT_MIN(span.end_ns, series->last.time);
	return span.end_ns > TT_MAX(span.start_ns, series->points[0].time)
		       ? tt_series_rise(series, span)
		       : 0;
}

int64_t tt_course_gain(const struct tt_course *course, uint64_t time)
{
	const struct tt_series *series = course->series;
	size_t index = 0;

	if (!series)
		return course->last - course->first;
	while (index + 1 < series->count && series->points[index + 1].time <= time)
		index++;
	return course->last - series->points[index].bytes;
}
