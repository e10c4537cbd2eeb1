/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <math.h>

#include "compare/diff/verdict.h"
#include "compare/figures.h"
#include "output/text/diff.h"
#include "output/text/diff_memory.h"
#include "output/writer/table.h"

#define SHOWN_ROWS 15
#define SHOWN_NAMES 20
#define SHOWN_SITES 8
#define LEAST_SHOWN 0.005 /* of the whole time */
#define NOTABLE_CHANGE 0.1

static enum tt_unit unit_of(const struct tt_change *change)
{
	return change->selector.figure.field->unit;
}

static bool is_seen(const struct tt_pair *pair)
{
	return tt_pair_status(pair) != TT_UNAVAILABLE;
}

static bool is_same(const struct tt_pair *pair)
{
	return is_seen(pair) && pair->before.value == pair->after.value;
}

/* Without a @title it is the second half of "before -> after". */
static void add_result(struct tt_table *table, const char *title, enum tt_unit unit,
		       const struct tt_query_result *result)
{
	static const char *const marks[] = { [TT_INFERRED] = "~", [TT_PARTIAL] = "?" };
	enum tt_column_kind kind = title ? TT_COLUMN_NUMBER : TT_COLUMN_MARK;
	const char *lead = title ? "" : " -> ";

	if (result->status == TT_UNAVAILABLE)
		tt_table_styled(table, kind, title, TT_STYLE_FAINT, "%sn/a", lead);
	else
		tt_table_cell(table, kind, title, "%s%s%s", lead,
			      tt_format_amount(unit, result->value).text,
			      marks[result->status] ?: "");
}

static void add_transition(struct tt_table *table, const char *title, enum tt_unit unit,
			   const struct tt_pair *pair)
{
	add_result(table, title, unit, &pair->before);
	add_result(table, NULL, unit, &pair->after);
}

/* What else than the program could explain a change; NULL if nothing. */
static const char *doubt_of(const struct tt_change *change, enum tt_basis basis)
{
	return change->by_probes[basis] ? "probes?" : change->by_waits[basis] ? "waits?" : NULL;
}

static void add_relative(struct tt_table *table, const char *title, const struct tt_change *change,
			 enum tt_basis basis)
{
	const struct tt_pair *pair = &change->by[basis];
	double before = pair->before.value, after = pair->after.value;
	bool notable = fabs(tt_relative_change(before, after)) >= NOTABLE_CHANGE;

	if (doubt_of(change, basis))
		tt_table_styled(table, TT_COLUMN_NUMBER, title, TT_STYLE_FAINT, "%s",
				doubt_of(change, basis));
	else if (tt_change_compares(change, basis))
		tt_table_styled(table, TT_COLUMN_NUMBER, title,
				notable ? TT_STYLE_STRONG : TT_STYLE_FAINT, "%s",
				tt_format_change(before, after).text);
	else
		tt_table_skip(table, 1);
}

/* Three cells: before, after, and the change. */
static void add_pair(struct tt_table *table, const struct tt_change *change, enum tt_basis basis)
{
	enum tt_unit unit = unit_of(change);

	add_result(table, "before", unit, &change->by[basis].before);
	add_result(table, "after", unit, &change->by[basis].after);
	if (unit == TT_UNIT_VERDICT)
		tt_table_skip(table, 1);
	else
		add_relative(table, "change", change, basis);
}

static void add_side(struct tt_table *table, const char *label, const struct tt_side *side)
{
	tt_table_begin_row(table);
	tt_table_word(table, NULL, label);
	tt_table_name(table, NULL, side->path);
	tt_table_cell(table, TT_COLUMN_NUMBER, NULL, "%s window",
		      tt_format_amount(TT_UNIT_TIME, side->report->window_ns).text);
}

static void tell_unseen_time(struct tt_page *page, const char *label, const struct tt_side *side)
{
	double ops = side->report->ops_seen_share;

	if (side->report->is_cut)
		tt_page_item(page, TT_STYLE_ALARM, "  ",
			     "The trace file of %s is cut short. Its totals do not compare.",
			     label);
	if (ops < 1)
		tt_page_item(page, TT_STYLE_CAUTION, "  ",
			     "Under --max-overhead, %s saw %.1f%% of the time, and ops for %.1f%%. "
			     "Its totals do not compare.",
			     label, 100 * side->report->seen_share, 100 * ops);
}

/* Otherwise each figure of probes would stand beside an n/a. */
static bool were_both_probed(const struct tt_diff *diff)
{
	return !diff->before.report->only_sampled && !diff->after.report->only_sampled;
}

static void write_sides(struct tt_page *page, const struct tt_diff *diff)
{
	struct tt_table table = tt_table_on(page, "Compared", 0);

	add_side(&table, "before", &diff->before);
	add_side(&table, "after", &diff->after);
	tt_table_print(&table);
	tell_unseen_time(page, "before", &diff->before);
	tell_unseen_time(page, "after", &diff->after);
	if (diff->probing.mismatches)
		tt_page_item(page, TT_STYLE_CAUTION, "  ",
			     "The two are not comparable: %s. A change that this could explain is "
			     "left out, or marked 'probes?'. Record both alike to see it.",
			     tt_probing_describe(&diff->probing).text);
	if (were_both_probed(diff) && !diff->per_step && (diff->ops.count || diff->kernels.count))
		tt_page_item(
			page, TT_STYLE_FAINT, "  ",
			"Without steps on both sides, totals compare only if both did the same "
			"work. See the times per call.");
}

static void write_verdicts(struct tt_page *page, const struct tt_diff *diff)
{
	struct tt_memory_verdict memory = tt_memory_change_describe(&diff->memory);
	const struct tt_time_change *change = &diff->time;
	enum tt_style style =
		change->verdict == TT_VERDICT_UNKNOWN ? TT_STYLE_FAINT : TT_STYLE_STRONG;

	tt_page_blank(page);
	tt_page_item(page, change->verdict == TT_VERDICT_SLOWER ? TT_STYLE_CAUTION : style, "",
		     "%s", tt_verdict_describe(change).text);
	if (*memory.text)
		tt_page_item(page, TT_STYLE_STRONG, "", "%s", memory.text);
}

static void add_times(struct tt_table *table, const struct tt_time_change *change,
		      const struct tt_time_pair *pair)
{
	double growth = tt_time_growth(pair);

	tt_table_number(table, "before", tt_verdict_format(change, pair->before).text);
	tt_table_number(table, "after", tt_verdict_format(change, pair->after).text);
	tt_table_styled(table, TT_COLUMN_NUMBER, "change",
			pair->notable ? TT_STYLE_STRONG : TT_STYLE_FAINT, "%s",
			fabs(growth) > pair->error ? tt_verdict_format_growth(change, growth).text
						   : "within error");
	tt_table_number(table, "error",
			pair->error > 0 ? tt_verdict_format_gap(change, pair->error).text : "");
}

static void write_time(struct tt_page *page, const struct tt_time_change *change)
{
	struct tt_table table = { .page = page },
			sites = tt_table_on(page, "What grew most", SHOWN_SITES);

	if (change->verdict == TT_VERDICT_UNKNOWN)
		return;
	tt_page_heading(page, "Sampled time of %s, %s",
			change->of_callers ? "the threads that call the model" : "all threads",
			tt_verdict_basis(change));
	for (unsigned int place = 0; place < TT_ARRAY_SIZE(change->spent); place++) {
		const struct tt_time_pair *pair = &change->spent[place];

		if (place == TT_SPENT_IDLE || (pair->before <= LEAST_SHOWN * change->whole.before &&
					       pair->after <= LEAST_SHOWN * change->whole.after))
			continue;
		tt_table_begin_row(&table);
		tt_table_word(&table, NULL, tt_time_label(place));
		add_times(&table, change, pair);
	}
	tt_table_print(&table);
	tt_table_each(&sites, site, &change->sites) {
		tt_table_name(&sites, NULL, site->name);
		tt_table_word(&sites, NULL, tt_time_label(site->place));
		add_times(&sites, change, &site->time);
	}
	tt_table_print(&sites);
}

static void write_steps(struct tt_page *page, const struct tt_diff *diff)
{
	struct tt_table table = { .page = page };

	if (diff->step_count.before.no_row && diff->step_count.after.no_row)
		return;
	tt_page_heading(page, "Steps");
	tt_table_each(&table, change, &diff->steps) {
		const char *name = change->selector.figure.path;
		bool mean = tt_selector_allows(&change->selector, TT_PER_CALL);

		tt_table_cell(&table, TT_COLUMN_WORD, NULL, "%.*s", (int)strcspn(name, "_"),
			      mean ? "mean" : name);
		add_pair(&table, change, mean ? TT_PER_CALL : TT_IN_TOTAL);
	}
	tt_table_print(&table);
}

static void add_figure(struct tt_table *table, const char *phase, const char *label,
		       const tt_changes *changes, const char *path, enum tt_basis basis)
{
	tt_vector_each(change, changes) {
		if (strcmp(change->selector.figure.path, path) != 0 || !tt_table_begin_row(table))
			continue;
		tt_table_word(table, NULL, phase);
		tt_table_word(table, NULL, label);
		add_pair(table, change, basis);
	}
}

static void write_phases(struct tt_page *page, const struct tt_diff *diff)
{
	struct tt_table table = tt_table_on(page, "Steps by phase (~ inferred)", 0);

	for (enum tt_phase phase = TT_PHASE_PREFILL; phase < TT_PHASE_COUNT; phase++) {
		const tt_changes *changes = &diff->phases[phase];

		add_figure(&table, tt_phase_names[phase], "count", changes, "count", TT_IN_TOTAL);
		add_figure(&table, "", "p50", changes, "p50_ns", TT_IN_TOTAL);
		add_figure(&table, "", "p99", changes, "p99_ns", TT_IN_TOTAL);
		add_figure(&table, "", "tokens per step", changes, "tokens", TT_PER_CALL);
		add_figure(&table, "", "per token", changes, "token_ns", TT_IN_TOTAL);
	}
	add_figure(&table, "wall time", "prefill tokens/s", &diff->tokens, "prefill_per_s",
		   TT_IN_TOTAL);
	add_figure(&table, "", "decode tokens/s", &diff->tokens, "decode_per_s", TT_IN_TOTAL);
	tt_table_print(&table);
}

/* What neither side has, or saw, would only hide the rest. */
static bool is_worth_a_line(const struct tt_change *change)
{
	const struct tt_pair *total = &change->by[TT_IN_TOTAL];
	double normal = unit_of(change) == TT_UNIT_VERDICT;

	if (total->before.status == TT_UNAVAILABLE && total->after.status == TT_UNAVAILABLE)
		return false;
	return !is_same(total) || total->after.value != normal;
}

static double waits_in_ops(const struct tt_saved_report *report)
{
	double waits = 0;

	tt_each_row(op, report->root, "ops")
		waits +=
			fmax(tt_number_or_zero(op, "self_ns") - tt_number_or_zero(op, "net_ns"), 0);
	return waits;
}

static void tell_waits(struct tt_page *page, const struct tt_diff *diff)
{
	const struct tt_saved_report *old = diff->before.report, *new = diff->after.report;
	double before = waits_in_ops(old), after = waits_in_ops(new);

	if (diff->time.verdict != TT_VERDICT_UNKNOWN &&
	    (before > NOTABLE_CHANGE * tt_number_or_zero(old->root, "summary.total_op_self_ns") ||
	     after > NOTABLE_CHANGE * tt_number_or_zero(new->root, "summary.total_op_self_ns")))
		tt_page_item(page, TT_STYLE_FAINT, "  ",
			     "total_op_self_ns includes waits for a CPU or the GIL: ~%s before, "
			     "~%s after",
			     tt_format_amount(TT_UNIT_TIME, before).text,
			     tt_format_amount(TT_UNIT_TIME, after).text);
}

static void write_summary(struct tt_page *page, const struct tt_diff *diff)
{
	struct tt_table table = tt_table_on(page, "Summary, where not 0", 0);

	tt_vector_each(change, &diff->summary) {
		if (!is_worth_a_line(change))
			continue;
		tt_table_begin_row(&table);
		tt_table_name(&table, NULL, change->selector.figure.path);
		add_pair(&table, change, TT_IN_TOTAL);
		if (!is_seen(&change->by[TT_PER_STEP]))
			continue;
		add_transition(&table, "per step", unit_of(change), &change->by[TT_PER_STEP]);
		add_relative(&table, "change", change, TT_PER_STEP);
	}
	tt_table_print(&table);
	tell_waits(page, diff);
}

static const char *name_of(const struct tt_row_change *row)
{
	return *row->name ? row->name : "(no name)";
}

static void add_row(struct tt_table *table, const struct tt_row_change *row, bool per_step)
{
	enum tt_basis basis = per_step ? TT_PER_STEP : TT_IN_TOTAL;
	double difference = row->time.by[basis].after.value - row->time.by[basis].before.value;

	tt_table_name(table, NULL, name_of(row));
	tt_table_number(table, per_step ? "per step" : "in total",
			tt_change_compares(&row->time, basis)
				? tt_format_difference(TT_UNIT_TIME, difference).text
				: doubt_of(&row->time, basis) ?: "n/a");
	add_transition(table, per_step ? "calls/step" : "calls", TT_UNIT_COUNT,
		       &row->count.by[basis]);
	add_transition(table, "per call", TT_UNIT_TIME, &row->time.by[TT_PER_CALL]);
	if (row->presence == TT_APPEARED || row->presence == TT_VANISHED)
		tt_table_styled(table, TT_COLUMN_NUMBER, "change", TT_STYLE_CAUTION,
				row->presence == TT_APPEARED ? "new" : "gone");
	else
		add_relative(table, "change", &row->time, TT_PER_CALL);
	if (per_step && row->presence == TT_IN_BOTH)
		add_relative(table, "in total", &row->time, TT_IN_TOTAL);
}

static void list_names(struct tt_page *page, const char *label, const tt_row_changes *rows,
		       enum tt_presence presence)
{
	tt_autofree char *names = NULL;
	size_t count = 0;

	tt_vector_each(row, rows)
		if (row->presence == presence && count++ < SHOWN_NAMES)
			tt_page_join(page, &names, name_of(row));
	if (names)
		tt_page_item(page, TT_STYLE_PLAIN, label, "%s", names);
	tt_page_more(page, SHOWN_NAMES, count);
}

static bool has_changed(const struct tt_row_change *row)
{
	return row->time_weight > 0 || row->count_weight > 0 || row->presence != TT_IN_BOTH;
}

static bool has_doubt_of_waits(const struct tt_change *change)
{
	for (enum tt_basis basis = 0; basis < TT_BASIS_COUNT; basis++)
		if (change->by_waits[basis] && !change->by_probes[basis])
			return true;
	return false;
}

static void write_rows(struct tt_page *page, const struct tt_diff *diff, const char *title,
		       const char *time, const tt_row_changes *rows)
{
	struct tt_table table = tt_table_on(page, NULL, SHOWN_ROWS);
	bool by_waits = false;

	if (!rows->count)
		return;
	tt_page_heading(page, "%s, by change in %s%s", title, time,
			diff->per_step ? "" : ", in total or per call");
	tt_vector_each(row, rows) {
		if (!has_changed(row) || !tt_table_begin_row(&table))
			continue;
		add_row(&table, row, diff->per_step);
		by_waits |= has_doubt_of_waits(&row->time);
	}
	tt_table_print(&table);
	if (by_waits)
		tt_page_item(page, TT_STYLE_FAINT, "  ",
			     "waits?: within the error of the sampled waits that were taken out");
	if (!table.row_count)
		tt_page_item(page, TT_STYLE_FAINT, "  ", "no change%s",
			     diff->probing.mismatches ? " that the probes could not explain" : "");
	list_names(page, "  appeared: ", rows, TT_APPEARED);
	list_names(page, "  vanished: ", rows, TT_VANISHED);
}

/* Why a field is not exact. */
struct caveat {
	const char *where, *reason;
	enum tt_status status;
	enum tt_field field;
	bool told;
};

static size_t find_caveats(const struct tt_diff *diff, struct caveat *caveats)
{
	size_t count = 0;

	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++) {
		const struct tt_coverage *old = &diff->before.report->coverage[field];
		const struct tt_coverage *new = &diff->after.report->coverage[field];
		struct caveat before = { "before", old->reason, old->status, .field = field };
		struct caveat after = { "after", new->reason, new->status, .field = field };

		if (tt_fields[field].kind == TT_KIND_VERDICT)
			continue;
		if (before.status == after.status && !strcmp(before.reason, after.reason))
			before.where = "on both sides";
		else if (after.status != TT_EXACT)
			caveats[count++] = after;
		if (before.status != TT_EXACT)
			caveats[count++] = before;
	}
	return count;
}

/* Tells of the first of @caveats, and of all others like it. */
static void tell_caveat(struct tt_page *page, struct caveat *caveats, size_t count)
{
	static const char *const marks[] = { "", "  ~    ", "  ?    ", "  n/a  " };
	tt_autofree char *fields = NULL;

	for (struct caveat *caveat = caveats; caveat < caveats + count; caveat++) {
		if (caveat->status != caveats->status ||
		    strcmp(caveat->where, caveats->where) != 0 ||
		    strcmp(caveat->reason, caveats->reason) != 0)
			continue;
		tt_page_join(page, &fields, tt_fields[caveat->field].name);
		caveat->told = true;
	}
	tt_page_item(page, TT_STYLE_PLAIN, marks[caveats->status], "%s %s: %s",
		     tt_status_name(caveats->status), caveats->where, caveats->reason);
	tt_page_item(page, TT_STYLE_FAINT, "       ", "%s", fields ?: "");
}

static void write_caveats(struct tt_page *page, const struct tt_diff *diff)
{
	struct caveat caveats[2 * TT_FIELD_COUNT];
	size_t count = find_caveats(diff, caveats);

	if (count)
		tt_page_heading(page, "What could not be seen");
	for (size_t index = 0; index < count; index++)
		if (!caveats[index].told)
			tell_caveat(page, &caveats[index], count - index);
}

void tt_diff_write_text(struct tt_page *page, const struct tt_diff *diff)
{
	/* A warning that the two do not compare goes before an answer, or the lack of one. */
	bool answers = diff->time.verdict != TT_VERDICT_UNKNOWN && !diff->probing.mismatches;

	if (answers)
		write_verdicts(page, diff);
	write_sides(page, diff);
	if (!answers)
		write_verdicts(page, diff);
	write_time(page, &diff->time);
	if (were_both_probed(diff)) {
		write_steps(page, diff);
		write_phases(page, diff);
		write_rows(page, diff, "Labels", "total time", &diff->labels);
		write_rows(page, diff, "Layers", "self time", &diff->layers);
		write_rows(page, diff, "Ops",
			   diff->time.verdict ? "self time (less waits for a CPU or the GIL)"
					      : "self time",
			   &diff->ops);
		write_rows(page, diff, "Ops by their inputs", "self time", &diff->shapes);
		write_rows(page, diff, "Compiling", "total time", &diff->compilations);
		write_rows(page, diff, "Collectives", "time over all ranks", &diff->collectives);
		write_rows(page, diff, "Kernels", "time on the device", &diff->kernels);
	}
	tt_diff_write_memory(page, diff);
	if (were_both_probed(diff))
		write_summary(page, diff);
	write_caveats(page, diff);
}
