/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * How many lines a part takes depends on the target's names and on the width, so the screen is
 * fitted by trial: it starts from the least that must be said, which always fits, and each wish is
 * granted if the screen still fits with it.
 */
#include "output/text/first_screen.h"

struct layout {
	size_t heading_lines; /* of each item there, and on the time */
	struct tt_finding_room findings;
	size_t rows, second_rows; /* of the table that says more, and of the other */
	size_t model_lines, memory_lines;
	size_t blanks; /* how many of the parts have a blank line before them */
};

#define WISH(member, amount)                            \
	{                                               \
		offsetof(struct layout, member), amount \
	}

static const struct layout least = {
	.heading_lines = 1,
	.memory_lines = 1,
	.findings = { .full = 1, .lines = 1, .frames = 1 },
};

/* The most important come first. */
static const struct {
	size_t offset, amount;
} wishes[] = {
	/* clang-format off */
	WISH(heading_lines, 2), WISH(findings.lines, 3), WISH(heading_lines, 0),
	WISH(findings.lines, 5), WISH(findings.brief, 1), WISH(model_lines, 1),
	WISH(model_lines, 2), WISH(memory_lines, 2), WISH(rows, 2), WISH(findings.lines, 0),
	WISH(findings.brief, 2), WISH(findings.brief, 3), WISH(model_lines, 3),
	WISH(memory_lines, 3), WISH(findings.full, 2), WISH(rows, 3), WISH(model_lines, 4),
	WISH(memory_lines, 4), WISH(model_lines, 6), WISH(blanks, 1), WISH(blanks, 2),
	WISH(blanks, 3), WISH(findings.frames, 2), WISH(findings.brief, 6), WISH(findings.full, 3),
	WISH(blanks, 4), WISH(second_rows, 2), WISH(rows, 4), WISH(findings.frames, 4),
	WISH(rows, 5), WISH(second_rows, 3), WISH(rows, 6), WISH(second_rows, 5), WISH(rows, 8),
	/* clang-format on */
};

/* Ops say little about a process that spends most of its time elsewhere. */
static bool ops_lead(const struct tt_report *report, const tt_hot_sites *sites)
{
	uint64_t busy_ns = 0, model_ns = 0, probed_ns = 0;

	if (!report->ops.count && !report->sampled_ops.count)
		return false;
	tt_vector_each(site, sites) {
		if (!tt_hot_site_is_at_fault(site))
			continue;
		busy_ns += site->ns;
		model_ns += site->state == TT_STATE_GIL ? 0 : site->model_ns;
	}
	tt_vector_each(op, &report->ops)
		probed_ns += tt_op_net_ns(op);
	/* The samples know nothing of ops that only a pack's probes can name. */
	return TT_MAX(model_ns, probed_ns) >= busy_ns / 2;
}

static struct tt_shown write_screen(struct tt_page *page, const struct tt_report *report,
				    const tt_hot_sites *sites, const struct layout *layout)
{
	bool ops_first = ops_lead(report, sites);
	struct tt_shown shown;

	page->most_lines = layout->heading_lines;
	tt_write_heading(page, report);
	shown.heading = !page->clipped;
	page->dense = layout->blanks < 2;
	shown.findings = tt_write_worst_findings(page, report, layout->findings);
	page->most_lines = layout->heading_lines;
	page->dense = layout->blanks < 1;
	page->dense |= tt_write_model_lines(page, report, layout->model_lines);
	tt_write_time_lines(page, report);
	page->dense = layout->blanks < 3;
	if (ops_first)
		tt_write_top_ops(page, report, layout->rows);
	tt_write_top_hot_sites(page, report, sites, ops_first ? layout->second_rows : layout->rows);
	if (!ops_first)
		tt_write_top_ops(page, report, layout->second_rows);
	page->dense = layout->blanks < 4;
	tt_write_memory_lines(page, report, layout->memory_lines);
	return shown;
}

static ssize_t count_lines(void *lines, const char *text, size_t length)
{
	for (size_t at = 0; at < length; at++)
		*(size_t *)lines += text[at] == '\n';
	return (ssize_t)length;
}

static bool fits(struct tt_page page, const struct tt_report *report, const tt_hot_sites *sites,
		 const struct layout *layout)
{
	size_t lines = 0;

	page.stream = fopencookie(&lines, "w", (cookie_io_functions_t){ .write = count_lines });
	if (!page.stream)
		return false;
	write_screen(&page, report, sites, layout);
	fclose(page.stream);
	return lines <= TT_SCREEN_LINES;
}

struct tt_shown tt_write_first_screen(struct tt_page *page, const struct tt_report *report,
				      const tt_hot_sites *sites)
{
	struct tt_page screen = *page;
	struct layout layout = least;
	struct tt_shown shown;

	/* What goes into a pipe may well come out on a narrow terminal. */
	screen.terminal_width = page->terminal_width ?: TT_SCREEN_WIDTH;
	for (size_t index = 0; index < TT_ARRAY_SIZE(wishes); index++) {
		struct layout wished = layout;

		*(size_t *)((char *)&wished + wishes[index].offset) = wishes[index].amount;
		if (fits(screen, report, sites, &wished))
			layout = wished;
	}
	shown = write_screen(&screen, report, sites, &layout);
	page->started = true;
	page->out_of_memory = screen.out_of_memory;
	return shown;
}
