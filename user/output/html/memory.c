/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/html/memory.h"
#include "base/clock.h"
#include "output/captions.h"
#include "output/html/frames.h"
#include "output/json/report.h"

#define SHOWN_PROCESSES 8
#define SHOWN_CURVES 56
#define SHOWN_PATHS 500	  /* of each flame graph */
#define SHOWN_FRAMES 2000 /* different ones; the path that passes this is the last */

/* The curves of one process. */
struct process_curves {
	const struct tt_curve_row *curves;
	size_t count;
	uint64_t peak; /* of its tiers and its live heap, or the rise of its RSS */
};

static int compare_peaks(const void *left, const void *right)
{
	const struct process_curves *a = left, *b = right;

	return TT_COMPARE(b->peak, a->peak) ?: TT_COMPARE(a->curves, b->curves);
}

/* Arrays, and microseconds from the start of the window, to keep the page small. */
static void write_point(struct tt_json *json, const struct tt_curve_point *point, uint64_t origin)
{
	tt_json_array(json, NULL);
	tt_json_number(json, NULL, (TT_MAX(point->start_ns, origin) - origin) / TT_MICROSECOND);
	tt_json_number(json, NULL, (TT_MAX(point->end_ns, origin) - origin) / TT_MICROSECOND);
	tt_json_number(json, NULL, point->bytes);
	tt_json_number(json, NULL, point->low);
	tt_json_number(json, NULL, point->high);
	tt_json_number(json, NULL, point->after_gap | point->has_gap << 1);
	tt_json_end_array(json);
}

static void write_curve(struct tt_json *json, const struct tt_curve_row *curve,
			const struct tt_report *report)
{
	static const char *const lines[TT_LINE_COUNT] = {
		[TT_LINE_TENSORS] = "request",
		[TT_LINE_POOL] = "segment",
		[TT_LINE_RSS] = "rss",
		[TT_LINE_HEAP] = "heap",
	};

	tt_json_object(json, NULL);
	tt_json_number(json, "pid", curve->pid);
	tt_json_string(json, "name", tt_caption_process(report, curve->pid));
	tt_report_write_json_fields(json, report, tt_place_fields, &curve->place);
	tt_json_string(json, "line", curve->kind ? "kind" : lines[curve->line]);
	if (curve->kind)
		tt_json_string(json, "kind", curve->kind);
	tt_json_bool(json, "absolute", curve->absolute);
	tt_json_bool(json, "heap", curve->has_heap);
	tt_json_array(json, "points");
	tt_vector_each(point, &curve->points)
		write_point(json, point,
			    report->captures.count ? report->captures.items->start_ns : 0);
	tt_json_end_array(json);
	tt_json_end_object(json);
}

int tt_html_write_curves(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_autofree struct process_curves *groups =
		calloc(report->curves.count + 1, sizeof(*groups));
	size_t count = 0, shown = 0, room = SHOWN_CURVES;

	if (!groups)
		return -ENOMEM;
	tt_vector_each(curve, &report->curves) {
		struct process_curves *group;

		if (!count || curve[-1].pid != curve->pid)
			groups[count++].curves = curve;
		group = &groups[count - 1];
		group->count++;
		tt_vector_each(point, &curve->points) {
			uint64_t base = curve->line == TT_LINE_RSS ? curve->points.items->low : 0;

			group->peak = TT_MAX(group->peak, point->high - TT_MIN(base, point->high));
		}
	}
	qsort(groups, count, sizeof(*groups), compare_peaks);
	tt_json_object(json, key);
	tt_json_array(json, "curves");
	for (; shown < TT_MIN(count, SHOWN_PROCESSES); shown++) {
		const struct process_curves *group = &groups[shown];

		if (shown && group->count > room)
			break;
		for (size_t index = 0; index < group->count && room; index++, room--)
			write_curve(json, &group->curves[index], report);
	}
	tt_json_end_array(json);
	tt_json_number(json, "processes_left_out", count - shown);
	tt_json_number(json, "curves_left_out", report->curves.count - (SHOWN_CURVES - room));
	tt_json_end_object(json);
	return 0;
}

/* Takes the largest paths first. */
struct flame {
	struct tt_json *json;
	const struct tt_report *report;
	struct tt_names frames;
	size_t shown, left_out;
	uint64_t rest_bytes, rest_allocs;
	int result;
};

static struct flame begin_flame(struct tt_json *json, const char *key,
				const struct tt_report *report)
{
	tt_json_object(json, key);
	tt_json_array(json, "paths");
	return (struct flame){ .json = json, .report = report };
}

/* If the path is shown, it is left open for more members. */
static bool begin_path(struct flame *flame, uint32_t pid, struct tt_stack stack, uint64_t allocs,
		       uint64_t bytes)
{
	struct tt_json *json = flame->json;

	if (flame->shown++ >= SHOWN_PATHS || flame->frames.by_number.count >= SHOWN_FRAMES) {
		flame->rest_bytes += bytes;
		flame->rest_allocs += allocs;
		flame->left_out++;
		return false;
	}
	tt_json_object(json, NULL);
	tt_json_number(json, "pid", pid);
	tt_json_string(json, "name", tt_caption_process(flame->report, pid));
	tt_json_number(json, "bytes", bytes);
	tt_json_number(json, "allocs", allocs);
	flame->result = flame->result ?: tt_html_write_stack(json, "frames", stack, &flame->frames);
	return !flame->result;
}

static int end_flame(struct flame *flame)
{
	struct tt_json *json = flame->json;

	tt_json_end_array(json);
	tt_html_write_frames(json, "frames", &flame->frames);
	tt_json_object(json, "rest");
	tt_json_number(json, "paths", flame->left_out);
	tt_json_number(json, "bytes", flame->rest_bytes);
	tt_json_number(json, "allocs", flame->rest_allocs);
	tt_json_end_object(json);
	tt_json_end_object(json);
	tt_names_clear(&flame->frames);
	return flame->result;
}

static int write_tier(struct tt_json *json, enum tt_tier tier, const struct tt_report *report)
{
	struct flame flame = begin_flame(json, tt_tier_name(tier), report);

	tt_vector_each(path, &report->live_paths) {
		if (flame.result || path->tier != tier ||
		    !begin_path(&flame, path->pid, path->stack, path->allocs, path->bytes))
			continue;
		tt_report_write_json_fields(json, report, tt_place_fields, &path->place);
		tt_json_string(json, "op", path->op);
		tt_json_end_object(json);
	}
	return end_flame(&flame);
}

static int write_heap(struct tt_json *json, const struct tt_report *report)
{
	struct flame flame = begin_flame(json, "heap", report);

	tt_vector_each(path, &report->heap_paths)
		if (!flame.result && path->bytes &&
		    begin_path(&flame, path->pid, path->stack, path->allocs, path->bytes))
			tt_json_end_object(json);
	return end_flame(&flame);
}

int tt_html_write_flames(struct tt_json *json, const char *key, const struct tt_report *report)
{
	int result = 0;

	tt_json_object(json, key);
	for (enum tt_tier tier = 0; tier < TT_TIER_COUNT; tier++)
		result = result ?: write_tier(json, tier, report);
	result = result ?: write_heap(json, report);
	tt_json_end_object(json);
	return result;
}
