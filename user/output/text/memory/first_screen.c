/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What the first screen says of memory. */
#include <math.h>

#include "base/text.h"
#include "model/memory/sums.h"
#include "output/captions.h"
#include "output/text/cells.h"
#include "output/text/first_screen.h"

#define SHOWN_KINDS 3
#define SHOWN_GROWING 2
#define NEGLIGIBLE 50 /* a kind with less than that part of the total is not named */

struct line {
	char text[512];
};

struct sum {
	size_t rows;
	int64_t end, change;
	bool too_high; /* it lacks frees */
};

static struct sum sum_lines(const struct tt_report *report, enum tt_line index, bool host)
{
	struct sum sum = { 0 };

	tt_vector_each(row, &report->ledger) {
		const struct tt_ledger_line *line = &row->lines[index];

		if (!tt_ledger_knows(row, line) || (row->place.memory == TT_MEMORY_HOST) != host)
			continue;
		sum.rows++;
		sum.end += line->end;
		sum.change += line->end - line->start;
		sum.too_high |= line->basis == TT_LEDGER_RELATIVE && line->unsized_frees;
	}
	return sum;
}

/* Workers that have exited are no part of the end, which may have only their shell. */
static bool most_has_gone(const struct tt_report *report)
{
	return report->resident_readings.count > 1 &&
	       report->resident_total.peak_bytes / 2 > report->resident_total.end_bytes;
}

static void add_size(struct line *line, const struct tt_report *report)
{
	const struct tt_resident_total *total = &report->resident_total;
	struct sum rss = sum_lines(report, TT_LINE_RSS, true);

	if (report->resident_readings.count > 1 && total->end_bytes)
		tt_text_append(
			line->text, ", %s (%s) in all", tt_format_bytes(total->end_bytes).text,
			tt_format_byte_change((int64_t)(total->end_bytes - total->start_bytes))
				.text);
	else if (rss.rows)
		tt_text_append(line->text, ", RSS %s (%s)%s", tt_format_bytes(rss.end).text,
			       tt_format_byte_change(rss.change).text,
			       rss.rows > 1 ? " in all" : "");
	if (most_has_gone(report))
		tt_text_append(line->text, ", at most %s", tt_format_bytes(total->peak_bytes).text);
}

static struct line describe_size(const struct tt_report *report)
{
	struct line parts = { "" }, line = { "" };

	add_size(&parts, report);
	for (int host = 1; host >= 0; host--) {
		struct sum tensors = sum_lines(report, TT_LINE_TENSORS, host);
		struct sum sum = tensors.rows ? tensors : sum_lines(report, TT_LINE_POOL, host);

		if (sum.rows)
			tt_text_append(parts.text, ", %s%s changed by %s%s", host ? "" : "device ",
				       tensors.rows ? "tensors" : "pool",
				       tt_format_byte_change(sum.change).text,
				       sum.too_high ? " or less" : "");
	}
	if (*parts.text)
		tt_text_append(line.text, "at the end:%.400s", parts.text + strlen(","));
	return line;
}

static struct line describe_kinds(const struct tt_report *report)
{
	const struct tt_resident_total *total = &report->resident_total;
	struct tt_resident_sum kinds[TT_RESIDENT_KIND_COUNT];
	uint64_t limit = 0, hugetlb = 0, whole = total->end_bytes;
	uint32_t pid = 0;
	struct line line = { "" };
	size_t shown = 0;

	tt_vector_each(row, &report->resident_readings)
		if (most_has_gone(report) && row->end_rss_bytes > whole) {
			whole = row->end_rss_bytes;
			pid = row->pid;
		}
	if (pid)
		tt_text_append(line.text, "last in pid %u: ", pid);
	tt_sum_resident_kinds(kinds, report, pid);
	for (const struct tt_resident_sum *kind = kinds; kind < kinds + TT_RESIDENT_KIND_COUNT;
	     kind++) {
		hugetlb += kind->row.hugetlb_bytes;
		if (shown < SHOWN_KINDS && kind->row.unique_bytes > whole / NEGLIGIBLE)
			tt_text_append(line.text, "%s%s %s", shown++ ? ", " : "",
				       tt_resident_kind_names[kind->row.kind],
				       tt_format_bytes(kind->row.unique_bytes).text);
	}
	tt_vector_each(row, &report->resident_readings)
		limit = limit && row->limit_bytes ? TT_MIN(limit, row->limit_bytes)
						  : limit ?: row->limit_bytes;
	if (shown && total->swap_bytes)
		tt_text_append(line.text, "; swap %s", tt_format_bytes(total->swap_bytes).text);
	if (shown && hugetlb)
		tt_text_append(line.text, "; hugetlb %s", tt_format_bytes(hugetlb).text);
	if (shown && limit)
		tt_text_append(line.text, "; limit %s", tt_format_bytes(limit).text);
	return line;
}

static struct line describe_growth(const struct tt_report *report)
{
	const struct tt_ledger_row *soonest = NULL;
	double rates[TT_RESIDENT_KIND_COUNT] = { 0 }, least = 0;
	struct line line = { "" };

	tt_vector_each(row, &report->ledger) {
		uint64_t until = row->outlook.until_limit_ns;

		for (size_t kind = 0; row->settled_ns && kind < TT_RESIDENT_KIND_COUNT; kind++)
			rates[kind] += (double)row->outlook.kind_growth[kind] * TT_SECOND /
				       (double)row->settled_ns;
		if (until && (!soonest || until < soonest->outlook.until_limit_ns))
			soonest = row;
	}
	for (size_t shown = 0; shown < SHOWN_GROWING; shown++) {
		size_t chief = 0;

		for (size_t kind = 0; kind < TT_RESIDENT_KIND_COUNT; kind++)
			chief = rates[kind] > rates[chief] ? kind : chief;
		if (rates[chief] <= least)
			break;
		tt_text_append(line.text, "%s%s +%s/s",
			       shown ? ", " : "growing: ", tt_resident_kind_names[chief],
			       tt_format_bytes((uint64_t)fmin(rates[chief], 0x1p63)).text);
		least = rates[chief] / 4;
		rates[chief] = 0;
	}
	if (soonest)
		tt_text_append(line.text, "%s%s in about %s", *line.text ? "; " : "",
			       soonest->outlook.host_binds ? "the host is full" : "at the limit",
			       tt_format_duration(soonest->outlook.until_limit_ns).text);
	return line;
}

static struct line describe_heap(struct tt_page *page, const struct tt_report *report)
{
	size_t known = 0, unknown = 0;
	tt_heap_sums sites = { 0 };
	struct line line = { "" };
	uint64_t bytes = 0;

	tt_vector_each(row, &report->heaps) {
		known += row->known;
		unknown += !row->known && !*row->allocator;
		bytes += row->known ? row->live_bytes : 0;
	}
	if (!known && report->quality.took_heap)
		tt_text_append(line.text, "the heap was not seen%s (see the end)",
			       unknown ? ": its allocator is not known" : "");
	if (!known)
		return line;
	tt_text_append(line.text, "new live heap %s%s", tt_format_bytes(bytes).text,
		       report->domains[TT_DOMAIN_HEAP].status == TT_PARTIAL ? " (partial)" : "");
	page->out_of_memory |= tt_sum_heap_sites(&sites, report) != 0;
	if (sites.count && sites.items->stack.count && sites.items->bytes > bytes / 2)
		tt_text_append(line.text, ", most at %s", tt_stack_text(sites.items->stack).text);
	tt_vector_clear(&sites);
	return line;
}

void tt_write_memory_lines(struct tt_page *page, const struct tt_report *report, size_t most)
{
	/* In the order of the screen. Those of a higher rank are the first to go. */
	const struct {
		size_t rank;
		struct line line;
	} lines[] = {
		{ 0, describe_size(report) },
		{ 3, describe_kinds(report) },
		{ 1, describe_growth(report) },
		{ 2, describe_heap(page, report) },
	};
	bool begun = false;

	for (size_t index = 0; index < TT_ARRAY_SIZE(lines); index++) {
		size_t before = 0;

		for (size_t other = 0; other < TT_ARRAY_SIZE(lines); other++)
			before += *lines[other].line.text && lines[other].rank < lines[index].rank;
		if (!*lines[index].line.text || before >= most)
			continue;
		if (!begun)
			tt_page_blank(page);
		tt_page_item(page, TT_STYLE_PLAIN, begun ? "          " : "Memory    ", "%s",
			     lines[index].line.text);
		begun = true;
	}
}
