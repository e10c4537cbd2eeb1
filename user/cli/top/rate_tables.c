/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/top/rate_tables.h"

#include <math.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/top/screen.h"
#include "output/text/cells.h"
#include "output/writer/shorten.h"

#define MAX_COLUMNS 7
#define COLUMN_WIDTH 11
#define NAME_WIDTH 24
#define STEP_WIDTH 34
#define SITE_WIDTH 44
#define STATE_WIDTH 9
#define LARGEST 1e18

struct column {
	const char *title;
	enum tt_measure measure;
	enum tt_notation notation;
};

/* The columns go by weight: the first is the default order, and a narrow screen loses the last. */
static const struct layout {
	const char *title;
	enum tt_field count, amount; /* whose coverage these have, unless they go by tier */
	struct column columns[MAX_COLUMNS + 1];
} layouts[TT_RATES_LIST_COUNT] = {
	[TT_RATES_MEMORY] = { "TIER", .columns = {
		{ "LIVE", TT_MEASURE_LIVE, TT_AS_BYTES },
		{ "GROWTH/s", TT_MEASURE_GROWTH, TT_AS_CHANGE },
		{ "ALLOCS/s", TT_MEASURE_COUNT, TT_AS_RATE },
		{ "FREES/s", TT_MEASURE_FREES, TT_AS_RATE },
		{ "ALLOCATOR", TT_MEASURE_ALLOCATOR, TT_AS_BYTES },
		{ "BYTES/s", TT_MEASURE_AMOUNT, TT_AS_BYTES },
		{ "BLOCKS", TT_MEASURE_BLOCKS, TT_AS_COUNT },
	} },
	[TT_RATES_OPS] = { "OP", TT_FIELD_OP_SELF, TT_FIELD_OP_SELF, {
		{ "SELF", TT_MEASURE_AMOUNT, TT_AS_LOAD },
		{ "CALLS/s", TT_MEASURE_COUNT, TT_AS_RATE },
		{ "EACH", TT_MEASURE_EACH, TT_AS_DURATION },
		{ "CALLS", TT_MEASURE_TOTAL, TT_AS_COUNT },
	} },
	[TT_RATES_SITES] = { "ALLOCATED IN", .columns = {
		{ "LIVE", TT_MEASURE_LIVE, TT_AS_BYTES },
		{ "GROWTH/s", TT_MEASURE_GROWTH, TT_AS_CHANGE },
		{ "ALLOCS/s", TT_MEASURE_COUNT, TT_AS_RATE },
		{ "BYTES/s", TT_MEASURE_AMOUNT, TT_AS_BYTES },
		{ "BLOCKS", TT_MEASURE_BLOCKS, TT_AS_COUNT },
	} },
	[TT_RATES_KERNELS] = { "KERNEL", TT_FIELD_ENQUEUE_BEGINS, TT_FIELD_KERNEL, {
		{ "DEVICE", TT_MEASURE_AMOUNT, TT_AS_LOAD },
		{ "CALLS/s", TT_MEASURE_COUNT, TT_AS_RATE },
		{ "CALLS", TT_MEASURE_TOTAL, TT_AS_COUNT },
	} },
	[TT_RATES_SYNCS] = { "SYNC IN", TT_FIELD_HOST_SYNCS, TT_FIELD_HOST_SYNCS, {
		{ "BLOCKED", TT_MEASURE_AMOUNT, TT_AS_LOAD },
		{ "CALLS/s", TT_MEASURE_COUNT, TT_AS_RATE },
		{ "EACH", TT_MEASURE_EACH, TT_AS_DURATION },
		{ "CALLS", TT_MEASURE_TOTAL, TT_AS_COUNT },
	} },
	[TT_RATES_SAMPLED_OPS] = { "SAMPLED OP", .columns = {
		{ "SELF", TT_MEASURE_AMOUNT, TT_AS_LOAD },
		{ "+-ERROR", TT_MEASURE_ERROR, TT_AS_LOAD },
	} },
	[TT_RATES_HOT_SITES] = { "STATE    HOT SPOT", .columns = {
		{ "TIME", TT_MEASURE_AMOUNT, TT_AS_LOAD },
		{ "+-ERROR", TT_MEASURE_ERROR, TT_AS_LOAD },
	} },
	[TT_RATES_RESIDENT] = { "KIND, change since the attach", .columns = {
		{ "RESIDENT", TT_MEASURE_LIVE, TT_AS_BYTES },
		{ "CHANGE", TT_MEASURE_CHANGE, TT_AS_CHANGE },
		{ "SWAP", TT_MEASURE_SWAP, TT_AS_BYTES },
	} },
	[TT_RATES_HEAP] = { "HEAP ALLOCATED AT", .columns = {
		{ "GROWTH/s", TT_MEASURE_GROWTH, TT_AS_CHANGE },
		{ "LIVE", TT_MEASURE_LIVE, TT_AS_BYTES },
		{ "BLOCKS", TT_MEASURE_BLOCKS, TT_AS_COUNT },
	} },
	[TT_RATES_MAPPINGS] = { "MAPPED AT", .columns = {
		{ "GROWTH/s", TT_MEASURE_GROWTH, TT_AS_CHANGE },
		{ "MAPPED", TT_MEASURE_LIVE, TT_AS_BYTES },
		{ "COUNT", TT_MEASURE_BLOCKS, TT_AS_COUNT },
	} },
	[TT_RATES_STEPS] = { "STEP", .columns = {
		{ "TIME", TT_MEASURE_AMOUNT, TT_AS_LOAD },
		{ "STEPS/s", TT_MEASURE_COUNT, TT_AS_RATE },
		{ "EACH", TT_MEASURE_EACH, TT_AS_DURATION },
		{ "TOKENS/s", TT_MEASURE_FLOW, TT_AS_RATE },
		{ "STEPS", TT_MEASURE_TOTAL, TT_AS_COUNT },
	} },
	[TT_RATES_LAYERS] = { "LAYER", .columns = {
		{ "SELF", TT_MEASURE_AMOUNT, TT_AS_LOAD },
		{ "CALLS/s", TT_MEASURE_COUNT, TT_AS_RATE },
		{ "EACH", TT_MEASURE_EACH, TT_AS_DURATION },
		{ "CALLS", TT_MEASURE_TOTAL, TT_AS_COUNT },
	} },
	[TT_RATES_LABELS] = { "LABEL", .columns = {
		{ "TIME", TT_MEASURE_AMOUNT, TT_AS_LOAD },
		{ "RANGES/s", TT_MEASURE_COUNT, TT_AS_RATE },
		{ "EACH", TT_MEASURE_EACH, TT_AS_DURATION },
		{ "RANGES", TT_MEASURE_TOTAL, TT_AS_COUNT },
	} },
	[TT_RATES_COMPILATIONS] = { "COMPILED, since the attach", .columns = {
		{ "TIME", TT_MEASURE_SPENT, TT_AS_DURATION },
		{ "COUNT", TT_MEASURE_TOTAL, TT_AS_COUNT },
	} },
	[TT_RATES_COLLECTIVES] = { "COLLECTIVE", .columns = {
		{ "TIME", TT_MEASURE_AMOUNT, TT_AS_LOAD },
		{ "CALLS/s", TT_MEASURE_COUNT, TT_AS_RATE },
		{ "EACH", TT_MEASURE_EACH, TT_AS_DURATION },
		{ "BYTES/s", TT_MEASURE_FLOW, TT_AS_BYTES },
		{ "CALLS", TT_MEASURE_TOTAL, TT_AS_COUNT },
	} },
};

static struct tt_figure format(enum tt_notation notation, double value)
{
	uint64_t whole = (uint64_t)round(fmin(fabs(value), LARGEST));
	struct tt_figure figure;

	if (isnan(value))
		return (struct tt_figure){ "n/a" };
	switch (notation) {
	case TT_AS_BYTES:
		return tt_format_bytes(whole);
	case TT_AS_DURATION:
		return tt_format_duration(whole);
	case TT_AS_LOAD:
		return tt_format_share(whole, TT_SECOND);
	case TT_AS_CHANGE:
		snprintf(figure.text, sizeof(figure.text), "%.*s%.16s", !!whole,
			 value < 0 ? "-" : "+", tt_format_bytes(whole).text);
		return figure;
	default:
		break;
	}
	if (notation == TT_AS_RATE && value > 0 && value < 9.95)
		snprintf(figure.text, sizeof(figure.text), "%.1f", value);
	else if (whole >= 10000000)
		snprintf(figure.text, sizeof(figure.text), "%.*fM", value < 1e9, value / 1e6);
	else
		figure = tt_format_count(whole);
	return figure;
}

void tt_rate_draw(int width, enum tt_notation notation, double value, enum tt_status status)
{
	if (isnan(value))
		status = TT_UNAVAILABLE;
	tt_screen_print(tt_status_style(status), "%*s%*s", TT_MAX(width - 1, 0),
			format(notation, value).text, !!width, tt_status_mark(status));
}

static bool goes_by_tier(enum tt_rate_list list)
{
	return list == TT_RATES_MEMORY || list == TT_RATES_SITES;
}

static bool is_sampled(enum tt_rate_list list)
{
	return list == TT_RATES_SAMPLED_OPS || list == TT_RATES_HOT_SITES;
}

/* The coverage of other lists is that of the summary's fields, or of samples. */
static bool has_own_domain(enum tt_rate_list list)
{
	return list >= TT_RATES_RESIDENT;
}

static const struct tt_coverage *own_coverage(const struct tt_rate_tables *tables,
					      enum tt_rate_list list)
{
	static const enum tt_domain domains[TT_RATES_LIST_COUNT] = {
		[TT_RATES_RESIDENT] = TT_DOMAIN_RESIDENT,
		[TT_RATES_HEAP] = TT_DOMAIN_HEAP,
		[TT_RATES_MAPPINGS] = TT_DOMAIN_MAPPINGS,
		[TT_RATES_STEPS] = TT_DOMAIN_STEPS,
		[TT_RATES_LAYERS] = TT_DOMAIN_LAYERS,
		[TT_RATES_LABELS] = TT_DOMAIN_LABELS,
		[TT_RATES_COMPILATIONS] = TT_DOMAIN_COMPILATIONS,
		[TT_RATES_COLLECTIVES] = TT_DOMAIN_COLLECTIVES,
	};

	return &tables->report->domains[domains[list]];
}

static enum tt_field field_of(enum tt_rate_list list, const struct tt_rate_row *row,
			      enum tt_measure measure)
{
	const struct tt_tier_fields *tier = &tt_tier_fields[row->tier];

	if (!goes_by_tier(list))
		return measure == TT_MEASURE_AMOUNT ? layouts[list].amount : layouts[list].count;
	if (measure == TT_MEASURE_FREES)
		return tier->frees;
	return measure < TT_MEASURE_FREES ? tier->allocations : tier->pairing;
}

/* Nobody knows whose part of a heap is given back. */
static enum tt_status status_of(const struct tt_rate_tables *tables, enum tt_rate_list list,
				const struct tt_rate_row *row, enum tt_measure measure)
{
	enum tt_status status = tables->report->coverage[field_of(list, row, measure)].status;
	bool lacks_heap = list == TT_RATES_SITES && row->has_heap && measure >= TT_MEASURE_LIVE;

	if (has_own_domain(list))
		return own_coverage(tables, list)->status;
	if (is_sampled(list))
		return measure == TT_MEASURE_ERROR ? TT_EXACT : TT_INFERRED;
	if (row->values[TT_MEASURE_WAIT] > 0 &&
	    (measure == TT_MEASURE_AMOUNT || measure == TT_MEASURE_EACH))
		return TT_MAX(status, TT_INFERRED);
	return lacks_heap ? TT_MAX(status, TT_PARTIAL) : status;
}

static bool is_wanted(const struct column *column, const tt_rate_rows *rows)
{
	if (column->measure != TT_MEASURE_ALLOCATOR && column->measure != TT_MEASURE_FLOW)
		return true;
	tt_vector_each(row, rows)
		if (!isnan(row->values[column->measure]))
			return true;
	return false;
}

static size_t choose_columns(const struct tt_rate_tables *tables, enum tt_rate_list list,
			     struct column chosen[static MAX_COLUMNS])
{
	bool has_words = list == TT_RATES_MEMORY || list == TT_RATES_OPS || list > TT_RATES_STEPS;
	int name = has_words ? NAME_WIDTH : list == TT_RATES_STEPS ? STEP_WIDTH : SITE_WIDTH;
	int room = TT_MAX(tt_screen_columns() - name, COLUMN_WIDTH);
	size_t count = 0;

	for (const struct column *column = layouts[list].columns; column->title; column++)
		if ((int)(count + 1) * COLUMN_WIDTH <= room &&
		    is_wanted(column, &tables->rates.lists[list]))
			chosen[count++] = *column;
	return count;
}

/* The function goes first if @room is short, and then part of the op; the file and line stay. */
static void print_name(struct tt_rate_tables *tables, enum tt_rate_list list,
		       const struct tt_rate_row *row, size_t room)
{
	struct tt_figure place = goes_by_tier(list) ? tt_format_place(tables->report, row->place)
						    : (struct tt_figure){};
	bool has_tier = list == TT_RATES_SITES && row->tier != TT_TIER_REQUEST;
	const char *label = list == TT_RATES_MEMORY ? tt_tier_name(row->tier)
			    : list == TT_RATES_HEAP ? "(no stack)"
						    : tt_caption_op(row->name);
	tt_autofree char *site =
		tt_text_safe("%s", tt_frame_text(row->site.function ? &row->site : NULL).text);
	tt_autofree char *name = tt_text_safe("%s", row->site.function ? row->name : label);
	tt_autofree char *note =
		tt_text_safe("%s%s%s%s%s", has_tier || row->phase ? ", " : "",
			     has_tier	  ? tt_tier_name(row->tier)
			     : row->phase ? tt_phase_names[row->phase]
					  : "",
			     list == TT_RATES_MEMORY && row->has_heap ? " and heap" : "",
			     *place.text ? ", " : "", place.text);
	size_t least, wanted;

	if (!site || !name || !note)
		return;
	least = TT_MIN(room, tt_place_width(site) ?: NAME_WIDTH);
	wanted = !!*name + tt_text_width(name) + tt_text_width(note);
	tt_shorten(site, TT_MAX(least, room - TT_MIN(room, wanted)));
	room -= TT_MIN(room, tt_text_width(site) + !!*site);
	tt_shorten(name,
		   TT_MAX(TT_MIN(room, NAME_WIDTH), room - TT_MIN(room, tt_text_width(note))));
	tt_screen_print(TT_STYLE_PLAIN, " %s%s%s", site, *site && *name ? " " : "", name);
	tt_screen_print(TT_STYLE_FAINT, "%s", note);
}

static void print_hot_site(const struct tt_hot_site *hot, size_t room)
{
	tt_autofree char *site = tt_text_safe("%s", tt_format_hot_site(hot).text);
	tt_autofree char *within = tt_text_safe("%s", tt_format_within(hot).text);
	size_t wanted;

	if (!site || !within)
		return;
	room -= TT_MIN(room, STATE_WIDTH);
	wanted = *within ? strlen(" in ") + TT_MIN(tt_text_width(within), NAME_WIDTH) : 0;
	tt_shorten(site, TT_MAX(TT_MIN(room, tt_place_width(site) ?: NAME_WIDTH),
				room - TT_MIN(room, wanted)));
	tt_screen_print(TT_STYLE_PLAIN, " %-*s%s", STATE_WIDTH, tt_caption_hot_state(hot), site);
	room -= TT_MIN(room, tt_text_width(site) + strlen(" in "));
	tt_shorten(within, room);
	if (*within && room >= TT_MIN(wanted, COLUMN_WIDTH) - strlen(" in "))
		tt_screen_print(TT_STYLE_FAINT, " %s %s", hot->line ? "at" : "in", within);
}

/* Returns the measure to sort by, which has a mark. */
static enum tt_measure print_titles(struct tt_rate_tables *tables, enum tt_rate_list list,
				    const struct column *columns, size_t count)
{
	size_t order = list == TT_RATES_MEMORY ? SIZE_MAX : tables->order % (count + 1);

	for (size_t index = 0; index < count; index++)
		tt_screen_print(TT_STYLE_PLAIN, "%*s%s ",
				COLUMN_WIDTH - 1 - (int)strlen(columns[index].title),
				index == order ? ">" : "", columns[index].title);
	tt_screen_print(TT_STYLE_PLAIN, "%s%s", order == count ? ">" : " ", layouts[list].title);
	if (count && columns[0].notation == TT_AS_LOAD)
		tt_screen_print(TT_STYLE_PLAIN, ", %% of wall time");
	return order < count ? columns[order].measure : TT_MEASURE_NAME;
}

static void explain_absence(struct tt_rate_tables *tables, enum tt_rate_list list)
{
	enum tt_field field = goes_by_tier(list) ? TT_FIELD_ALLOCATIONS : layouts[list].count;
	const struct tt_coverage *coverage = &tables->report->coverage[field];

	if (!tt_screen_next_row())
		return;
	if (has_own_domain(list))
		coverage = own_coverage(tables, list);
	if (is_sampled(list))
		coverage = &tables->report->domains[TT_DOMAIN_SAMPLES];
	if (coverage->status == TT_UNAVAILABLE)
		tt_screen_print(TT_STYLE_FAINT, "  n/a: %s", coverage->reason);
	else if (list == TT_RATES_OPS && !tables->rates.ops_seen_ns)
		tt_screen_print(TT_STYLE_FAINT, "  n/a: shed, to hold --max-overhead");
	else
		tt_screen_print(TT_STYLE_FAINT, "  none seen yet");
}

void tt_rate_tables_draw(struct tt_rate_tables *tables, enum tt_rate_list list)
{
	tt_rate_rows *rows = &tables->rates.lists[list];
	struct column columns[MAX_COLUMNS];
	size_t count = choose_columns(tables, list, columns), first = 0, shown;

	if (!tt_screen_next_row())
		return;
	tt_rates_sort(rows, print_titles(tables, list, columns, count));
	shown = TT_MIN(rows->count, (size_t)tt_screen_rows_left());
	if (list != TT_RATES_MEMORY && list != TT_RATES_RESIDENT) {
		first = TT_MIN((size_t)tables->scrolled, rows->count - shown);
		tables->furthest = TT_MAX(tables->furthest, (int)(rows->count - shown));
	}
	if (shown && shown < rows->count)
		tt_screen_print(TT_STYLE_PLAIN, " (%zu-%zu of %zu)", first + 1, first + shown,
				rows->count);
	tt_screen_make_bar();
	if (!rows->count)
		explain_absence(tables, list);
	for (size_t at = first; at < first + shown && tt_screen_next_row(); at++) {
		const struct tt_rate_row *row = &rows->items[at];
		size_t room = TT_MAX(tt_screen_columns() - (int)count * COLUMN_WIDTH - 1, 0);

		for (const struct column *column = columns; column < columns + count; column++)
			tt_rate_draw(COLUMN_WIDTH, column->notation, row->values[column->measure],
				     status_of(tables, list, row, column->measure));
		if (row->hot)
			print_hot_site(row->hot, room);
		else
			print_name(tables, list, row, room);
	}
}
