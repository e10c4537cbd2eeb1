/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/levels.h"

#define BILLION 1e9
#define OP_FIELDS (TT_BIT(TT_FIELD_WALLCLOCK) | TT_BIT(TT_FIELD_OP_SELF))

static int add_period(struct tt_budget_row *row, const struct tt_level_item *level, uint64_t end)
{
	struct tt_cut_row cut = { level->time, TT_MAX(end, level->time),
				  level->level == TT_LEVEL_PAUSED };
	uint64_t length = cut.end_ns - cut.start_ns;

	row->span_ns += length;
	row->seen_ns += cut.paused ? 0 : length;
	if (level->level == TT_LEVEL_FULL) {
		row->ops_seen_ns += length;
		return 0;
	}
	row->pauses += cut.paused;
	if (row->cuts.count < TT_MAX_ROWS)
		return tt_vector_push(&row->cuts, cut);
	row->unlisted_cuts++;
	return 0;
}

int tt_levels_set(struct tt_levels *levels, const struct tt_level_item *level)
{
	if (levels->running && add_period(&levels->row, &levels->level, level->time))
		return -ENOMEM;
	levels->running = level->level != TT_LEVEL_OVER;
	levels->level = *level;
	levels->had_ops |= level->level == TT_LEVEL_FULL;
	if (level->level == TT_LEVEL_PAUSED)
		levels->thinned = TT_ALL_FIELDS;
	if (level->level == TT_LEVEL_NO_OPS)
		levels->thinned |= OP_FIELDS;
	if (level->level <= TT_LEVEL_NO_OPS)
		levels->ops_from = level->level == TT_LEVEL_FULL ? level->time : UINT64_MAX;
	return 0;
}

struct tt_coverage tt_levels_coverage(const struct tt_levels *levels, enum tt_field field)
{
	struct tt_coverage coverage = { .status = TT_PARTIAL };

	if (!(levels->thinned & TT_BIT(field))) {
		coverage.status = TT_EXACT;
	} else if (field == TT_FIELD_OP_SELF && !levels->had_ops) {
		coverage.status = TT_UNAVAILABLE;
		coverage.reason =
			"ops did not fit in --max-overhead; raise it, or record for longer";
	} else if (levels->thinned == TT_ALL_FIELDS) {
		coverage.reason = TT_PAUSES;
	} else {
		coverage.reason = "ops were shed for a time, to hold --max-overhead";
	}
	return coverage;
}

/* A pack's advice knows nothing of the capture, and a budget refuses this option. */
static void withdraw_advice(struct tt_coverage *kernels)
{
	if (strstr(kernels->reason, "--device-timing"))
		kernels->reason = "these kernels are not timed under --max-overhead, which cannot "
				  "tell what their collector would cost";
}

void tt_levels_report(const struct tt_levels *levels, uint64_t now, struct tt_report *report)
{
	struct tt_budget_row *row = &report->budget;
	uint64_t span = 0;

	*row = levels->row;
	row->allowed = levels->level.allowed / BILLION;
	row->ends_without_ops = tt_levels_lack_ops(levels);
	if (levels->level.allowed)
		withdraw_advice(&report->coverage[TT_FIELD_KERNEL]);
	memset(&row->cuts, 0, sizeof(row->cuts));
	tt_vector_each(cut, &levels->row.cuts)
		tt_report_push(report, &row->cuts, *cut);
	report->out_of_memory |= levels->running && add_period(row, &levels->level, now);
	tt_vector_each(capture, &report->captures)
		span += capture->end_ns - capture->start_ns;
	report->quality.span_ns = levels->level.allowed ? row->span_ns : span;
}
