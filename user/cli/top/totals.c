/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/top/totals.h"

#include <math.h>

#include "base/clock.h"
#include "cli/top/screen.h"
#include "model/ops/compilations.h"
#include "output/text/cells.h"

#define NEGLIGIBLE (5.0 * TT_MILLISECOND) /* in a second */

static void draw_figure(const char *label, enum tt_notation notation, double value,
			enum tt_status status)
{
	tt_screen_print(TT_STYLE_FAINT, "%s ", label);
	tt_rate_draw(0, notation, value, status);
	tt_screen_print(TT_STYLE_PLAIN, "  ");
}

static void draw_field(struct tt_rate_tables *tables, const char *label, enum tt_field field)
{
	draw_figure(label, tt_fields[field].kind == TT_KIND_COUNT ? TT_AS_RATE : TT_AS_LOAD,
		    tables->rates.fields[field], tables->report->coverage[field].status);
}

static void draw_rss(struct tt_rate_tables *tables)
{
	draw_figure("RSS", TT_AS_BYTES, tables->rates.resident_bytes,
		    tables->report->capturing ? TT_EXACT : TT_PARTIAL);
}

static void draw_quality(struct tt_rate_tables *tables)
{
	const struct tt_rates *rates = &tables->rates;
	const struct tt_report *report = tables->report;

	if (!tt_screen_next_row())
		return;
	tt_screen_print(TT_STYLE_PLAIN, "Last %-9s", tt_format_duration(rates->span_ns).text);
	draw_figure("overhead", TT_AS_LOAD, rates->overhead * TT_SECOND, TT_INFERRED);
	if (tt_has_summary(report) || !rates->sampled_ns) {
		draw_figure("events/s", TT_AS_RATE, rates->events, TT_EXACT);
		draw_figure("lost", TT_AS_COUNT, rates->lost_events, TT_EXACT);
	}
	if (!tt_has_summary(report))
		draw_rss(tables);
	if (report->sampling.lost_samples)
		tt_screen_print(TT_STYLE_CAUTION, "%s samples lost  ",
				tt_format_count(report->sampling.lost_samples).text);
	if (report->quality.lost_events)
		tt_screen_print(TT_STYLE_ALARM, "%s lost in all",
				tt_format_count(report->quality.lost_events).text);
	if (report->budget.allowed && tt_screen_next_row())
		tt_screen_print(rates->ops_seen_ns < rates->span_ns ? TT_STYLE_CAUTION
								    : TT_STYLE_PLAIN,
				"Budget        %g%%: rates are of the %s seen, ops of %s%s",
				100 * report->budget.allowed,
				tt_format_share(rates->seen_ns, rates->span_ns).text,
				tt_format_share(rates->ops_seen_ns, rates->span_ns).text,
				report->capturing ? "" : "; paused now");
}

static void draw_compiling(const struct tt_report *report)
{
	uint64_t ns = 0;

	tt_vector_each(row, &report->compilations)
		ns += row->total_ns;
	if (ns)
		draw_figure("compiled for", TT_AS_DURATION, (double)ns,
			    report->domains[TT_DOMAIN_COMPILATIONS].status);
}

static void draw_model(const struct tt_rate_tables *tables)
{
	const struct tt_report *report = tables->report;
	const struct tt_rates *rates = &tables->rates;
	enum tt_status status = report->domains[TT_DOMAIN_TOKENS].status;
	bool divided = false;

	if (!(report->tokens.count || report->compilations.count) || !tt_screen_next_row())
		return;
	tt_screen_print(TT_STYLE_PLAIN, "Model         ");
	tt_vector_each(row, &report->tokens)
		divided |= row->prefill || row->decode;
	if (divided) {
		draw_figure("tokens/s: decode", TT_AS_RATE, rates->decode, status);
		draw_figure("prefill", TT_AS_RATE, rates->prefill, status);
	}
	if (rates->undivided > 0 || (report->tokens.count && !divided))
		draw_figure(divided ? "either" : "tokens/s", TT_AS_RATE, rates->undivided, status);
	draw_compiling(report);
}

static void draw_host_and_device(struct tt_rate_tables *tables)
{
	const struct tt_rates *rates = &tables->rates;
	enum tt_status ops = tables->report->coverage[TT_FIELD_OP_SELF].status;
	double waits = fmax(rates->op_waits, 0);

	if (!tt_has_summary(tables->report) || !tt_screen_next_row())
		return;
	tt_screen_print(TT_STYLE_PLAIN, "Host          ");
	draw_figure("ops/s", TT_AS_RATE, rates->ops, ops);
	draw_figure("in ops", TT_AS_LOAD, rates->fields[TT_FIELD_OP_SELF] - waits,
		    waits ? TT_MAX(ops, TT_INFERRED) : ops);
	draw_figure("steps/s", TT_AS_RATE, rates->steps,
		    tables->report->domains[TT_DOMAIN_STEPS].status);
	draw_rss(tables);
	if (!(tt_rate_tables_have(tables, TT_FIELD_ENQUEUE_BEGINS) ||
	      tt_rate_tables_have(tables, TT_FIELD_HOST_SYNCS) ||
	      tt_rate_tables_have(tables, TT_FIELD_KERNEL)) ||
	    !tt_screen_next_row())
		return;
	tt_screen_print(TT_STYLE_PLAIN, "Device        ");
	draw_field(tables, "enqueues/s", TT_FIELD_ENQUEUE_BEGINS);
	draw_field(tables, "syncs/s", TT_FIELD_HOST_SYNCS);
	draw_field(tables, "kernels", TT_FIELD_KERNEL);
	draw_field(tables, "copies", TT_FIELD_MEMCPY);
}

static void draw_spent(const struct tt_rates *rates, enum tt_spent first, enum tt_spent end)
{
	for (enum tt_spent kind = first; kind < end; kind++)
		if (rates->spent[kind] >= NEGLIGIBLE)
			draw_figure(tt_spent_names[kind], TT_AS_LOAD, rates->spent[kind],
				    tt_spent_is_running(kind) || kind == TT_SPENT_BLOCKED
					    ? TT_INFERRED
					    : TT_EXACT);
}

static void draw_whole(void)
{
	static const char whole[] = "of wall time";

	if (tt_screen_columns_left() >= (int)strlen(whole))
		tt_screen_print(TT_STYLE_FAINT, whole);
}

static void draw_time(const struct tt_rates *rates)
{
	double running = 0;

	if (!rates->sampled_ns || !tt_screen_next_row())
		return;
	for (enum tt_spent kind = 0; tt_spent_is_running(kind); kind++)
		running += rates->spent[kind];
	tt_screen_print(TT_STYLE_PLAIN, "Threads, %-5s",
			tt_format_real("%.0f s", rates->sampled_ns / (double)TT_SECOND).text);
	draw_figure("running", TT_AS_LOAD, running, TT_EXACT);
	draw_spent(rates, TT_SPENT_RUNNABLE, TT_SPENT_IDLE);
	draw_whole();
	/* With no op or model to set it against, "other" says nothing. */
	if (running - rates->spent[TT_SPENT_OTHER] - rates->spent[TT_SPENT_UNKNOWN] < NEGLIGIBLE ||
	    !tt_screen_next_row())
		return;
	tt_screen_print(TT_STYLE_PLAIN, "Running       ");
	draw_spent(rates, 0, TT_SPENT_RUNNABLE);
	draw_whole();
}

/* As many kinds as the line has room for, the largest first. */
static void draw_resident(struct tt_rate_tables *tables)
{
	tt_rate_rows *kinds = &tables->rates.lists[TT_RATES_RESIDENT];
	uint64_t until = 0;

	if (!kinds->count || !tt_screen_next_row())
		return;
	tt_screen_print(TT_STYLE_PLAIN, "Resident      ");
	tt_vector_each(row, &tables->report->ledger)
		if (row->outlook.until_limit_ns)
			until = TT_MIN(until ?: UINT64_MAX, row->outlook.until_limit_ns);
	if (until)
		tt_screen_print(TT_STYLE_CAUTION, "full in about %s  ",
				tt_format_duration(until).text);
	tt_rates_sort(kinds, TT_MEASURE_LIVE);
	tt_vector_each(kind, kinds)
		if (kind->values[TT_MEASURE_LIVE] >= kinds->items->values[TT_MEASURE_LIVE] / 100 &&
		    tt_screen_columns_left() >= (int)(strlen(kind->name) + strlen(" 1.00 MiB")))
			draw_figure(kind->name, TT_AS_BYTES, kind->values[TT_MEASURE_LIVE],
				    TT_EXACT);
}

void tt_totals_draw(struct tt_rate_tables *tables)
{
	draw_quality(tables);
	draw_time(&tables->rates);
	draw_model(tables);
	draw_host_and_device(tables);
	draw_resident(tables);
}
