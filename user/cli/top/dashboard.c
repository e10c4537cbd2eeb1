/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/top/dashboard.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/top/screen.h"
#include "cli/top/totals.h"
#include "output/alike.h"
#include "output/text/cells.h"

#define SHOWN_FINDINGS 2
#define PAGE 10
#define HANGING 2
#define LEAST_ROWS 3 /* of each list in the overview, before it takes in more lists */

static const char *const view_names[TT_VIEW_COUNT] = {
	"all", "ops", "sites", "device", "notes", "output", "hot", "mem", "model",
};

/* Those that have rows. */
static int model_lists(const struct tt_rates *rates, enum tt_rate_list lists[TT_RATES_LIST_COUNT])
{
	int count = 0;

	for (enum tt_rate_list list = TT_RATES_STEPS; list <= TT_RATES_COLLECTIVES; list++)
		if (rates->lists[list].count)
			lists[count++] = list;
	return count;
}

static bool has_view(const struct tt_dashboard *board, int view)
{
	enum tt_rate_list lists[TT_RATES_LIST_COUNT];

	if (view == TT_VIEW_MODEL)
		return board->view == TT_VIEW_MODEL || model_lists(&board->tables.rates, lists);
	return view != TT_VIEW_OUTPUT || board->output->fd >= 0;
}

static int next_view(const struct tt_dashboard *board, int step)
{
	int view = (int)board->view;

	do
		view = (view + step + TT_VIEW_COUNT) % TT_VIEW_COUNT;
	while (!has_view(board, view));
	return view;
}

static void go_to(struct tt_dashboard *board, int view)
{
	board->view = view;
	board->tables.order = board->tables.scrolled = 0;
}

void tt_dashboard_press(struct tt_dashboard *board, int key)
{
	struct tt_rate_tables *tables = &board->tables;

	if (key >= '1' && key < '1' + TT_VIEW_COUNT && has_view(board, key - '1'))
		go_to(board, key - '1');
	else if (key == '\t' || key == KEY_RIGHT)
		go_to(board, next_view(board, 1));
	else if (key == KEY_BTAB || key == KEY_LEFT)
		go_to(board, next_view(board, -1));
	else if (key == 's')
		tables->order++;
	else if (key == KEY_DOWN || key == KEY_NPAGE)
		tables->scrolled =
			TT_MIN(tables->scrolled + (key == KEY_DOWN ? 1 : PAGE), tables->furthest);
	else if (key == KEY_UP || key == KEY_PPAGE)
		tables->scrolled = TT_MAX(tables->scrolled - (key == KEY_UP ? 1 : PAGE), 0);
}

static void draw_title(struct tt_dashboard *board)
{
	uint64_t seconds = board->elapsed_ns / TT_SECOND;

	if (tt_screen_next_row())
		tt_screen_print(TT_STYLE_STRONG, "tensortap  %u:%02u:%02u  %s",
				(unsigned int)(seconds / 3600), (unsigned int)(seconds / 60 % 60),
				(unsigned int)(seconds % 60), board->subject);
	if (*board->ending && tt_screen_next_row())
		tt_screen_print(TT_STYLE_ALARM, "%s", board->ending);
}

/* To go before a finding's message, which may be cut. */
static struct tt_figure workers_of(size_t count)
{
	return count > 1 ? tt_format_real("(%zu processes) ", count) : tt_format_real("%s", "");
}

static void draw_worst_findings(const struct tt_report *report)
{
	size_t count = 0, shown = 0;

	tt_vector_each(finding, &report->findings)
		count += !!tt_finding_stands_for(report, finding);
	tt_vector_each(finding, &report->findings) {
		size_t processes = tt_finding_stands_for(report, finding);

		if (!processes || shown++ >= SHOWN_FINDINGS)
			continue;
		if (tt_screen_next_row())
			tt_screen_print(TT_STYLE_ALARM, "Finding %zu/%-3zu %s%s", shown, count,
					workers_of(processes).text, finding->message);
		if (shown == 1 && finding->stack.count && tt_screen_next_row())
			tt_screen_print(TT_STYLE_PLAIN, "              at %s; more in view %d",
					tt_stack_text(finding->stack).text, TT_VIEW_NOTES + 1);
	}
}

static void draw_alerts(struct tt_dashboard *board)
{
	tt_autofree char *warning = tt_warnings_get(board->warnings, 0);

	if (board->latest)
		draw_worst_findings(board->latest);
	if (warning && tt_screen_next_row())
		tt_screen_print(TT_STYLE_CAUTION, "Warning       %s", warning);
}

/* Each gets an equal part of the rows that are left, and what the later ones have no use for. */
static void draw_lists(struct tt_rate_tables *tables, const enum tt_rate_list *lists, int count)
{
	for (int index = 0; index < count; index++) {
		int part = tt_screen_rows_left() / (count - index), kept = 0;

		for (int later = index + 1; later < count; later++)
			kept += TT_MIN(1 + (int)TT_MAX(tables->rates.lists[lists[later]].count, 1),
				       part);
		tt_screen_reserve(kept);
		tt_rate_tables_draw(tables, lists[index]);
		tt_screen_reserve(0);
	}
}

static enum tt_rate_list list_of_ops(const struct tt_rate_tables *tables)
{
	return tt_prefers_sampled_ops(tables->report) ? TT_RATES_SAMPLED_OPS : TT_RATES_OPS;
}

/* It leaves out what cannot be seen. The view of that name has the reason. */
static void draw_overview(struct tt_rate_tables *tables)
{
	bool memory = tt_rate_tables_have(tables, TT_FIELD_ALLOCATIONS) ||
		      tt_rate_tables_have(tables, TT_FIELD_SEGMENT_ALLOCATIONS);
	enum tt_rate_list lists[TT_RATES_LIST_COUNT];
	int count = 0;

	if (memory)
		tt_rate_tables_draw(tables, TT_RATES_MEMORY);
	if (tt_rate_tables_have(tables, TT_FIELD_OP_SELF) || tables->report->sampled_ops.count)
		lists[count++] = list_of_ops(tables);
	if (tables->rates.sampled_ns || !(memory || count))
		lists[count++] = TT_RATES_HOT_SITES;
	if (memory)
		lists[count++] = TT_RATES_SITES;
	if (tables->report->quality.took_heap)
		lists[count++] = TT_RATES_HEAP;
	for (enum tt_rate_list list = TT_RATES_LAYERS; list <= TT_RATES_LABELS; list++)
		if (tables->rates.lists[list].count &&
		    tt_screen_rows_left() >= (count + 1) * LEAST_ROWS)
			lists[count++] = list;
	draw_lists(tables, lists, count);
}

/* Wraps. *@line counts the lines so far, of which the first ones are scrolled out of sight. */
TT_PRINTF(4, 5)
static void draw_note(struct tt_dashboard *board, int *line, enum tt_style style,
		      const char *format, ...)
{
	size_t width = TT_MAX(tt_screen_columns() - HANGING, 2);
	tt_autofree char *text = TT_SAFE_ARGUMENTS(format);

	for (const char *rest = text ?: ""; *rest; rest += strspn(rest, " ")) {
		size_t length = tt_text_fit_words(rest, width);

		if ((*line)++ >= board->tables.scrolled && tt_screen_next_row())
			tt_screen_print(style, "%*s%.*s", rest == text ? 0 : HANGING, "",
					(int)length, rest);
		rest += length;
	}
}

static void draw_domain_note(struct tt_dashboard *board, int *line, enum tt_domain domain)
{
	const struct tt_coverage *coverage = &board->tables.report->domains[domain];

	if (coverage->status != TT_EXACT)
		draw_note(board, line, tt_status_style(coverage->status), "%s is %s: %s",
			  tt_domain_name(domain), tt_status_name(coverage->status),
			  coverage->reason);
}

static void draw_report_notes(struct tt_dashboard *board, int *line)
{
	static const enum tt_domain model_domains[] = {
		TT_DOMAIN_STEPS,  TT_DOMAIN_TOKENS,	  TT_DOMAIN_LAYERS,
		TT_DOMAIN_LABELS, TT_DOMAIN_COMPILATIONS, TT_DOMAIN_COLLECTIVES,
	};
	const struct tt_report *report = board->tables.report;

	tt_vector_each(finding, &board->latest->findings) {
		size_t processes = tt_finding_stands_for(board->latest, finding);

		if (!processes)
			continue;
		draw_note(board, line, TT_STYLE_ALARM, "%s: %s%s", finding->kind,
			  workers_of(processes).text, finding->message);
		if (finding->stack.count)
			draw_note(board, line, TT_STYLE_PLAIN, "  at %s",
				  tt_stack_text(finding->stack).text);
		draw_note(board, line, TT_STYLE_PLAIN, "  %s", finding->advice);
	}
	draw_note(board, line, TT_STYLE_STRONG,
		  "Marks: ~ inferred or sampled, * partial, n/a unavailable");
	tt_vector_each(check, &report->checks)
		if (*check->unseen)
			draw_note(board, line, TT_STYLE_FAINT, "%s is not checked: %s", check->kind,
				  check->unseen);
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++) {
		const struct tt_coverage *coverage = &report->coverage[field];

		if (coverage->status != TT_EXACT && tt_fields[field].kind != TT_KIND_VERDICT)
			draw_note(board, line, tt_status_style(coverage->status), "%s is %s: %s",
				  tt_fields[field].name, tt_status_name(coverage->status),
				  coverage->reason);
	}
	tt_vector_each(row, &board->tables.rates.lists[TT_RATES_MEMORY])
		if (row->has_heap)
			draw_note(board, line, TT_STYLE_PLAIN,
				  "heap: the net growth by sbrk is live in its tier, but in no "
				  "block and at no site");
	for (enum tt_domain domain = TT_DOMAIN_RESIDENT; domain <= TT_DOMAIN_MAPPINGS; domain++)
		draw_domain_note(board, line, domain);
	for (size_t index = 0; index < TT_ARRAY_SIZE(model_domains); index++)
		if (report->domains[model_domains[index]].status != TT_UNAVAILABLE)
			draw_domain_note(board, line, model_domains[index]);
	tt_vector_each(note, &report->stack_notes)
		draw_note(board, line, TT_STYLE_PLAIN, "stacks: %s", *note);
}

static void draw_notes(struct tt_dashboard *board)
{
	int line = 0, room = tt_screen_rows_left();
	char *warning;

	for (size_t age = 0; (warning = tt_warnings_get(board->warnings, age)); age++) {
		draw_note(board, &line, TT_STYLE_CAUTION, "warning: %s", warning);
		free(warning);
	}
	if (board->tables.report)
		draw_report_notes(board, &line);
	board->tables.furthest = TT_MAX(line - room, 0);
}

static void draw_output(struct tt_dashboard *board)
{
	char *rest = tt_command_output_tail(board->output);
	int hidden = *rest && rest[strlen(rest) - 1] != '\n';

	if (!tt_screen_next_row())
		return;
	tt_screen_print(TT_STYLE_PLAIN, "The end of %s", board->output->path);
	tt_screen_make_bar();
	for (const char *at = rest; *at; at++)
		hidden += *at == '\n';
	hidden -= tt_screen_rows_left();
	while (rest && *rest) {
		char *line = strsep(&rest, "\n"), *last = "", *part;

		/* A progress bar rewrites its line. */
		while ((part = strsep(&line, "\r")))
			last = *part ? part : last;
		if (hidden-- <= 0 && tt_screen_next_row())
			tt_screen_print(TT_STYLE_PLAIN, "%s", last);
	}
}

static void draw_view(struct tt_dashboard *board)
{
	static const enum tt_rate_list device[] = { TT_RATES_KERNELS, TT_RATES_SYNCS };
	static const enum tt_rate_list heap[] = { TT_RATES_HEAP, TT_RATES_MAPPINGS };
	struct tt_rate_tables *tables = &board->tables;
	enum tt_rate_list model[TT_RATES_LIST_COUNT];

	if (board->view == TT_VIEW_NOTES) {
		draw_notes(board);
		return;
	}
	draw_alerts(board);
	if (board->view == TT_VIEW_OUTPUT) {
		draw_output(board);
		return;
	}
	if (!board->tables.report)
		return;
	switch (board->view) {
	case TT_VIEW_OPS:
		tt_rate_tables_draw(tables, list_of_ops(tables));
		break;
	case TT_VIEW_SITES:
		tt_rate_tables_draw(tables, TT_RATES_MEMORY);
		tt_rate_tables_draw(tables, TT_RATES_SITES);
		break;
	case TT_VIEW_DEVICE:
		draw_lists(tables, device, TT_ARRAY_SIZE(device));
		break;
	case TT_VIEW_MEMORY:
		tt_rate_tables_draw(tables, TT_RATES_RESIDENT);
		draw_lists(tables, heap, tables->rates.lists[TT_RATES_MAPPINGS].count ? 2 : 1);
		break;
	case TT_VIEW_MODEL:
		draw_lists(tables, model, model_lists(&tables->rates, model));
		break;
	case TT_VIEW_HOT_SITES:
		tt_rate_tables_draw(tables, TT_RATES_HOT_SITES);
		break;
	default:
		draw_overview(tables);
	}
}

static void draw_keys(struct tt_dashboard *board)
{
	static const char hint[] = " arrows scroll";
	int wanted = 0;
	bool tight;

	tt_screen_print(TT_STYLE_PLAIN, "q quit  s sort ");
	for (int view = 0; view < TT_VIEW_COUNT; view++)
		wanted += has_view(board, view) ? (int)strlen(view_names[view]) + 4 : 0;
	tight = wanted > tt_screen_columns_left();
	for (int view = 0; view < TT_VIEW_COUNT; view++) {
		bool shown = view == (int)board->view;

		if (!has_view(board, view))
			continue;
		tt_screen_print(shown ? TT_STYLE_STRONG : TT_STYLE_PLAIN,
				shown	? "[%d %s]"
				: tight ? "%d %s "
					: " %d %s ",
				view + 1, view_names[view]);
	}
	if (tt_screen_columns_left() >= (int)strlen(hint))
		tt_screen_print(TT_STYLE_PLAIN, hint);
}

void tt_dashboard_draw(struct tt_dashboard *board)
{
	tt_screen_begin();
	board->tables.furthest = 0;
	draw_title(board);
	if (board->tables.report)
		tt_totals_draw(&board->tables);
	draw_view(board);
	board->tables.scrolled = TT_MIN(board->tables.scrolled, board->tables.furthest);
	tt_screen_go_to_footer();
	draw_keys(board);
	tt_screen_show();
}
