/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A model's steps, their tokens, and what was different in the slowest, as text. */
#include "base/text.h"
#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_KINDS 8
#define SHOWN_STEPS 3
#define SHOWN_PARTS 3
#define NOTABLE 10 /* a tenth */

static const char *phase_word(enum tt_phase phase)
{
	return phase == TT_PHASE_OTHER ? "" : tt_phase_names[phase];
}

void tt_section_steps(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Steps", SHOWN_KINDS);

	tt_table_each(&table, row, &report->phases) {
		tt_table_name(&table, "runtime", row->kind.pack);
		tt_table_name(&table, "module", row->kind.name);
		tt_table_word(&table, "phase", phase_word(row->kind.phase));
		tt_table_count(&table, "count", row->count);
		tt_table_time(&table, "total", row->total_ns);
		tt_table_time(&table, "p50", row->p50_ns);
		tt_table_time(&table, "p99", row->p99_ns);
		tt_table_time(&table, "worst", row->worst_ns);
		tt_table_pid(&table, report, row->kind.pid);
	}
	tt_table_print(&table);
}

static void print_wall_rates(struct tt_page *page, const struct tt_report *report,
			     const struct tt_token_row *row)
{
	char whose[32] = "", rest[96] = "";

	if (!row->prefill && !row->decode)
		return;
	if (report->tokens.count > 1)
		snprintf(whose, sizeof(whose), " in process %u", row->pid);
	if (row->undivided)
		snprintf(rest, sizeof(rest), ", and %s token%s that may be either",
			 tt_format_count(row->undivided).text, tt_plural(row->undivided));
	tt_page_item(page, TT_STYLE_PLAIN, "  ",
		     "By wall time%s, over %s: %s prefill and %s decode tokens/s%s", whose,
		     tt_format_duration(row->span_ns).text, tt_format_rate(row->prefill_per_s).text,
		     tt_format_rate(row->decode_per_s).text, rest);
}

void tt_section_tokens(struct tt_page *page, const struct tt_report *report)
{
	struct tt_table table = tt_table_on(page, "Tokens, by the time in steps", SHOWN_KINDS);

	if (!report->tokens.count)
		return;
	tt_vector_each(row, &report->phases) {
		if (!row->tokens || !tt_table_begin_row(&table))
			continue;
		tt_table_name(&table, "module", row->kind.name);
		tt_table_word(&table, "phase", phase_word(row->kind.phase));
		tt_table_count(&table, "tokens", row->tokens);
		tt_table_number(&table, "per step",
				tt_format_rate((double)row->tokens / (double)row->count).text);
		tt_table_time(&table, "per token", row->token_ns);
		tt_table_number(&table, "tokens/s", tt_format_rate(row->tokens_per_s).text);
		tt_table_pid(&table, report, row->kind.pid);
	}
	tt_table_print(&table);
	for (size_t i = 0; i < TT_MIN(report->tokens.count, (size_t)SHOWN_KINDS); i++)
		print_wall_rates(page, report, &report->tokens.items[i]);
	tt_print_coverage(page, &report->domains[TT_DOMAIN_TOKENS]);
}

static uint64_t extra_of(const struct tt_slow_step_row *row)
{
	return row->own.duration_ns - row->usual.duration_ns;
}

/* The only step of its kind is slow only if something held it up. */
static bool is_notable(const struct tt_slow_step_row *row)
{
	if (row->usual.duration_ns)
		return extra_of(row) >= row->usual.duration_ns / NOTABLE;
	tt_vector_each(difference, &row->differences)
		if ((difference->part == TT_PART_PAUSE || difference->part == TT_PART_COMPILE) &&
		    difference->ns >= extra_of(row) / NOTABLE)
			return true;
	return false;
}

static void print_difference(struct tt_page *page, const struct tt_report *report,
			     const struct tt_difference_row *row)
{
	static const char *const words[TT_PART_COUNT] = {
		[TT_PART_OUTSIDE] = "outside ops",
		[TT_PART_OP] = "in ",
		[TT_PART_PAUSE] = "paused for ",
		[TT_PART_COMPILE] = "compiling",
		[TT_PART_SYNC] = "in syncs",
		[TT_PART_ENQUEUE] = "in launches and copies",
		[TT_PART_COLLECTIVE] = "in collectives",
		[TT_PART_LAYER] = "in the layer ",
	};
	bool unseen = row->part == TT_PART_OUTSIDE && !report->ops.count;
	char calls[96] = "";

	if (row->count != row->usual_count)
		snprintf(calls, sizeof(calls), " (%s call%s, usually %s)",
			 tt_format_count(row->count).text, tt_plural(row->count),
			 tt_format_count(row->usual_count).text);
	tt_page_item(page, TT_STYLE_PLAIN, row->part == TT_PART_LAYER ? "    by layer, " : "    ",
		     "+%s %s%s%s", tt_format_duration(row->ns - row->usual_ns).text,
		     unseen ? "in code without probes" : words[row->part], row->name, calls);
}

static void print_wait(struct tt_page *page, const struct tt_slow_step_row *row, uint64_t ns,
		       uint64_t usual_ns, const char *what)
{
	if (ns > usual_ns && ns - usual_ns >= extra_of(row) / NOTABLE)
		tt_page_item(page, TT_STYLE_PLAIN, "    of all that, ", "~%s waiting for %s",
			     tt_format_duration(TT_MIN(ns - usual_ns, extra_of(row))).text, what);
}

static void print_slow_step(struct tt_page *page, const struct tt_report *report,
			    const struct tt_slow_step_row *row)
{
	const char *name = *row->kind.name ? row->kind.name : row->kind.pack;
	size_t room[2] = { SHOWN_PARTS, 1 };
	char usual[160] = ", the only one";

	if (row->usual.duration_ns)
		snprintf(usual, sizeof(usual), ", usually %s",
			 tt_format_duration(row->usual.duration_ns).text);
	if (row->usual.tokens && row->own.tokens != row->usual.tokens)
		tt_text_append(usual, "; %s token%s, usually %s",
			       tt_format_count(row->own.tokens).text, tt_plural(row->own.tokens),
			       tt_format_count(row->usual.tokens).text);
	tt_page_item(page, TT_STYLE_PLAIN, "  ", "%s%s%s at %s, thread %u: %s%s", name,
		     row->kind.phase ? " " : "", phase_word(row->kind.phase),
		     tt_format_moment(report, row->start_ns).text, row->tid,
		     tt_format_duration(row->own.duration_ns).text, usual);
	tt_vector_each(difference, &row->differences) {
		size_t *left = &room[difference->part == TT_PART_LAYER];

		if (!*left || difference->ns - difference->usual_ns < extra_of(row) / NOTABLE)
			continue;
		--*left;
		print_difference(page, report, difference);
	}
	print_wait(page, row, row->own.cpu_wait_ns, row->usual.cpu_wait_ns, "a CPU");
	print_wait(page, row, row->own.gil_ns, row->usual.gil_ns, "the GIL");
}

void tt_section_slow_steps(struct tt_page *page, const struct tt_report *report)
{
	size_t shown = 0;

	tt_vector_each(row, &report->slow_steps) {
		if (shown == SHOWN_STEPS || !is_notable(row))
			continue;
		if (!shown++)
			tt_page_heading(page, "Slowest steps, against a usual one of their kind");
		print_slow_step(page, report, row);
	}
}
