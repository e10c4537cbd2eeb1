/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A curve has one point for each slot of time. When it is full, the slots become twice as wide. */
#include "analysis/ledger/history.h"

#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/heap/heap.h"
#include "analysis/memory/memory.h"

#define LEAST_MOVE (1 << 20) /* of a kind of resident memory, for its curve to be reported */

struct curve {
	struct tt_curve_row row;
	unsigned int shift; /* a slot is 2^shift nanoseconds */
	bool running;	    /* it has a point since the last break */
	bool known;	    /* it has a reading since then */
	uint64_t bytes;	    /* the last reading */
	uint64_t high;	    /* the highest since the last point */
	uint64_t window;    /* of a kind's last reading */
};

struct history {
	struct tt_map curves; /* by line and place */
	uint64_t start, end;  /* of the samples since the last break */
	bool open;
};

TT_PROCESS_STATE(history, struct history, history_of);

static struct curve *obtain(struct history *history, struct tt_place place, enum tt_line line)
{
	struct curve *curve = tt_map_obtain(
		&history->curves, (uint64_t)line << 48 | tt_place_key(place), sizeof(*curve));

	if (curve) {
		curve->row.place = place;
		curve->row.line = line;
	}
	return curve;
}

static void take_reading(struct curve *curve, uint64_t bytes)
{
	curve->known = true;
	curve->bytes = bytes;
	curve->high = TT_MAX(curve->high, bytes);
}

/* Merges @next into @point if they share a slot. */
static bool absorb(const struct curve *curve, struct tt_curve_point *point,
		   const struct tt_curve_point *next)
{
	uint64_t origin = curve->row.points.items[0].start_ns;

	if ((point->start_ns - origin) >> curve->shift != (next->start_ns - origin) >> curve->shift)
		return false;
	point->end_ns = next->end_ns;
	point->bytes = next->bytes;
	point->low = TT_MIN(point->low, next->low);
	point->high = TT_MAX(point->high, next->high);
	point->has_gap |= next->has_gap || next->after_gap;
	return true;
}

static void widen_slots(struct curve *curve)
{
	struct tt_curve_point *points = curve->row.points.items;
	size_t kept = 1;

	curve->shift++;
	for (size_t index = 1; index < curve->row.points.count; index++)
		if (!absorb(curve, &points[kept - 1], &points[index]))
			points[kept++] = points[index];
	curve->row.points.count = kept;
}

static int add_point(struct curve *curve, uint64_t time, uint64_t bytes, uint64_t high)
{
	struct tt_curve_point point = { time, time, bytes, bytes, high, !curve->running, false };

	curve->running = true;
	while (curve->row.points.count == TT_CURVE_POINTS)
		widen_slots(curve);
	if (curve->row.points.count && absorb(curve, tt_vector_last(&curve->row.points), &point))
		return 0;
	return tt_vector_push(&curve->row.points, point);
}

int tt_history_put_total(struct tt_process *process, struct tt_place place, enum tt_line line,
			 int64_t bytes)
{
	struct curve *curve = obtain(history_of(process), place, line);

	if (!curve)
		return -ENOMEM;
	if (!curve->row.absolute) {
		curve->row.points.count = 0;
		*curve = (struct curve){ .row = curve->row };
		curve->row.absolute = true;
		curve->row.has_heap = false;
	}
	take_reading(curve, bytes);
	return 0;
}

int tt_history_put_kind(struct tt_process *process, enum tt_resident_kind kind, uint64_t time,
			int64_t bytes)
{
	/* Past the ledger's lines, no other curve has the key. */
	struct curve *curve = obtain(history_of(process), TT_HOST_PLACE, TT_LINE_COUNT + kind);
	uint64_t window = process->analysis->window_start;

	if (!curve)
		return -ENOMEM;
	if (bytes || curve->bytes)
		tt_observe_reading(process, TT_METER_KINDS + kind, TT_HOST_PLACE, time, bytes);
	curve->row.line = TT_LINE_RSS;
	curve->row.kind = tt_resident_kind_names[kind];
	curve->row.absolute = true;
	curve->bytes = bytes;
	curve->running = curve->row.points.count && curve->window == window;
	curve->window = window;
	if (curve->row.points.count)
		time = TT_MAX(time, tt_vector_last(&curve->row.points)->end_ns);
	return add_point(curve, TT_MAX(time, window), bytes, bytes);
}

static int read_usage(struct history *history, struct tt_usage *usage, enum tt_line line)
{
	struct curve *curve = obtain(history, usage->place, line);

	if (!curve)
		return -ENOMEM;
	if (curve->row.absolute)
		return 0;
	take_reading(curve, usage->unsampled_peak_bytes);
	take_reading(curve, tt_usage_with_heap(usage));
	curve->row.has_heap = usage->grew_heap;
	usage->unsampled_peak_bytes = 0;
	if (curve->running || !history->open)
		return 0;
	/* A figure that turns up late had not moved before. */
	return add_point(curve, history->start, 0, 0) ?: add_point(curve, history->end, 0, 0);
}

static int extend_curves(struct tt_process *process, uint64_t time)
{
	struct history *history = history_of(process);

	tt_each_usage(usage, process)
		if (tt_coverage_is_paired(process, usage->tier) &&
		    read_usage(history, usage, tt_line_of_tier(usage->tier)))
			return -ENOMEM;
	if (tt_heap_is_paired(process) &&
	    read_usage(history, &tt_heap_of(process)->own, TT_LINE_HEAP))
		return -ENOMEM;
	history->end = TT_MAX(history->end, time);
	history->start = history->open ? history->start : history->end;
	history->open = true;
	tt_map_each(struct curve, curve, &history->curves) {
		if (curve->known && add_point(curve, history->end, curve->bytes, curve->high))
			return -ENOMEM;
		curve->high = curve->bytes;
	}
	return 0;
}

int tt_history_put_sample(struct tt_process *process, uint64_t time, int64_t resident_bytes)
{
	struct curve *resident = obtain(history_of(process), TT_HOST_PLACE, TT_LINE_RSS);
	int result;

	if (!resident)
		return -ENOMEM;
	resident->row.absolute = resident->known = true;
	resident->bytes = resident->high = resident_bytes;
	result = extend_curves(process, time);
	/* Unlike an allocator's total, it changes unannounced. */
	resident->known = false;
	return result;
}

/* Takes the last figures from the usages, and breaks the curves. */
static int end(struct tt_process *process, enum tt_end why)
{
	struct history *history = history_of(process);
	int result = history->open ? extend_curves(process, process->last_hit) : 0;

	(void)why;
	history->open = false;
	tt_map_each(struct curve, curve, &history->curves)
		if (!curve->row.kind)
			*curve = (struct curve){ .row = curve->row, .shift = curve->shift };
	return result;
}

static bool has_moved(const struct tt_curve_row *row)
{
	uint64_t low = UINT64_MAX, high = 0;

	tt_vector_each(point, &row->points) {
		low = TT_MIN(low, point->low);
		high = TT_MAX(high, point->high);
	}
	return high > low && high - low >= LEAST_MOVE;
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	tt_map_each(const struct curve, curve, &history_of(process)->curves) {
		const struct tt_curve_row *kept = &curve->row;
		struct tt_curve_row row = { process->pid,   kept->place,    kept->line,
					    kept->absolute, kept->has_heap, .kind = kept->kind };

		if (!kept->points.count || (kept->kind && !has_moved(kept)))
			continue;
		tt_report_add(report, curves, row);
		tt_vector_each(point, &kept->points)
			if (!report->out_of_memory)
				tt_report_push(report, &tt_vector_last(&report->curves)->points,
					       *point);
	}
}

static void destroy_process(struct tt_process *process)
{
	tt_map_each(struct curve, curve, &history_of(process)->curves)
		tt_vector_clear(&curve->row.points);
	tt_map_clear(&history_of(process)->curves);
}

const struct tt_reducer tt_history_reducer = {
	.end = end,
	.report_process = report_process,
	.destroy_process = destroy_process,
};
