/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The model on the first screen, in a line for each subject. The tables further down have more. */
#include "output/text/first_screen.h"

#include "base/text.h"
#include "model/ops/collectives.h"
#include "model/ops/compilations.h"
#include "model/ops/labels.h"
#include "model/ops/layers.h"
#include "output/text/cells.h"
#include "output/writer/shorten.h"

#define NAME_WIDTH 28
#define MOST_ITEMS 5

/* A list that ends where the page does. Its text is safe. */
struct line {
	struct tt_page *page;
	const char *label;
	char text[1024];
	size_t items;
	bool full;
};

struct name {
	char text[8 * NAME_WIDTH];
};

static struct name shortened(const char *text)
{
	tt_autofree char *safe = tt_text_safe("%s", *text ? text : "\"\"");
	struct name name = { "" };

	if (safe) {
		tt_shorten(safe, NAME_WIDTH);
		tt_text_append(name.text, "%s", safe);
	}
	return name;
}

TT_PRINTF(3, 4)
static void add(struct line *line, const char *joint, const char *format, ...)
{
	tt_autofree char *item = TT_SAFE_ARGUMENTS(format);
	size_t used = strlen(line->label) + tt_text_width(line->text) + strlen(joint);

	line->page->out_of_memory |= !item;
	line->full |= !item || line->items == MOST_ITEMS ||
		      (line->items && used + tt_text_width(item) > tt_page_width(line->page));
	if (!line->full)
		tt_text_append(line->text, "%s%s", line->items++ ? joint : "", item);
}

static struct name times(uint64_t count)
{
	struct name words = { "" };

	tt_text_append(words.text, "%s time%s", tt_format_count(count).text, tt_plural(count));
	return words;
}

/* Where calls were missed, a sum is only a part of the truth. */
static const char *mark(const struct tt_report *report, enum tt_domain domain)
{
	return report->domains[domain].status == TT_PARTIAL ? "(partial) " : "";
}

/* Percentiles of several rows cannot be joined, so this is the kind of step with the most time. */
static void tell_steps(struct line *line, const struct tt_report *report)
{
	const struct tt_phase_row *first = report->phases.items;

	if (!report->phases.count)
		return;
	add(line, "", "%s%s%s%s: %s", mark(report, TT_DOMAIN_STEPS),
	    shortened(*first->kind.name ? first->kind.name : first->kind.pack).text,
	    first->kind.phase ? " " : "",
	    first->kind.phase ? tt_phase_names[first->kind.phase] : "", times(first->count).text);
	if (report->steps.count > 1 && report->processes.count > 1)
		add(line, " ", "in pid %u", first->kind.pid);
	add(line, ", ", "p50 %s", tt_format_duration(first->p50_ns).text);
	add(line, ", ", "p99 %s", tt_format_duration(first->p99_ns).text);
	if (report->phases.count == 1)
		return;
	if (report->phases.count == 2 && first[1].kind.phase &&
	    first[1].kind.pid == first->kind.pid && !strcmp(first[1].kind.name, first->kind.name))
		add(line, "; ", "%s: %s", tt_phase_names[first[1].kind.phase],
		    tt_format_count(first[1].count).text);
	else
		add(line, "; ", "others below");
}

static void tell_tokens(struct line *line, const struct tt_report *report)
{
	static const char *const phases[] = { "decode", "prefill", "undivided" };
	double rates[TT_ARRAY_SIZE(phases)] = { 0 };

	tt_vector_each(row, &report->tokens) {
		rates[0] += row->decode_per_s;
		rates[1] += row->prefill_per_s;
		rates[2] += (double)row->undivided * 1e9 / (double)(row->span_ns ?: 1);
	}
	for (size_t index = 0; index < TT_ARRAY_SIZE(phases); index++)
		if (rates[index] > 0)
			add(line, ", ", "%s%s/s %s",
			    line->items ? "" : mark(report, TT_DOMAIN_TOKENS),
			    tt_format_rate(rates[index]).text, phases[index]);
	if (line->items)
		add(line, ", ", "by wall time%s", report->tokens.count > 1 ? ", summed" : "");
}

static void tell_layers(struct line *line, const struct tt_report *report)
{
	uint64_t all_ns = 0;

	tt_vector_each(row, &report->layers)
		all_ns += row->self_ns;
	/* A model of one class is named by its steps. */
	if (report->layers.count < 2 || !all_ns)
		return;
	for (size_t index = 0; index < report->layers.count && !line->full; index++) {
		const struct tt_layer_row *row = &report->layers.items[index];

		if (index && row->self_ns < all_ns / 100)
			break;
		add(line, ", ", "%s%s%.0f%% %s", index ? "" : mark(report, TT_DOMAIN_LAYERS),
		    index ? "" : "self time: ", 100.0 * (double)row->self_ns / (double)all_ns,
		    shortened(row->name).text);
	}
}

static void tell_labels(struct line *line, const struct tt_report *report)
{
	for (size_t index = 0; index < report->labels.count && !line->full; index++) {
		const struct tt_label_row *row = &report->labels.items[index];

		if (row->timed)
			add(line, "; ", "%s%s: %s, p50 %s",
			    line->items ? "" : mark(report, TT_DOMAIN_LABELS),
			    shortened(row->name).text, times(row->count).text,
			    tt_format_duration(row->p50_ns).text);
	}
}

static void tell_compiling(struct line *line, const struct tt_report *report)
{
	const struct tt_compilation_row *first = report->compilations.items;
	uint64_t count = 0, total_ns = 0;
	bool sampled = false;

	tt_vector_each(row, &report->compilations) {
		count += row->count + row->cut;
		total_ns += row->total_ns;
		sampled |= row->sampled;
	}
	if (!total_ns)
		return;
	add(line, "", "%s%s%s", mark(report, TT_DOMAIN_COMPILATIONS), sampled ? "~" : "",
	    tt_format_duration(total_ns).text);
	if (count)
		add(line, ", ", "%s%s compilation%s", sampled ? "at least " : "",
		    tt_format_count(count).text, tt_plural(count));
	if (*first->function)
		add(line, ", ", "%s %s", report->compilations.count > 1 ? "most for" : "for",
		    shortened(first->function).text);
}

static void tell_ranks(struct line *line, const struct tt_report *report)
{
	tt_vector_each(row, &report->ranks)
		if (!line->full && tt_rank_is_straggler(report, row))
			add(line, "; ", "the others waited %s for rank %u of %u (pid %u)",
			    tt_format_duration(row->awaited_ns).text, row->place.rank,
			    row->place.size, row->pid);
}

bool tt_write_model_lines(struct tt_page *page, const struct tt_report *report, size_t most)
{
	/* The most important come first. */
	static const struct {
		const char *label;
		void (*tell)(struct line *line, const struct tt_report *report);
	} subjects[] = {
		{ "Steps     ", tell_steps },	  { "Tokens    ", tell_tokens },
		{ "Ranks     ", tell_ranks },	  { "Layers    ", tell_layers },
		{ "Compiling ", tell_compiling }, { "Labels    ", tell_labels },
	};
	size_t shown = 0;

	for (size_t index = 0; index < TT_ARRAY_SIZE(subjects) && shown < most; index++) {
		struct line line = { page, .label = subjects[index].label };

		subjects[index].tell(&line, report);
		if (!line.items)
			continue;
		if (!shown++)
			tt_page_blank(page);
		tt_page_item(page, TT_STYLE_PLAIN, line.label, "%s", line.text);
	}
	return shown;
}
