/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What could not be seen, and why, as text. */
#include "output/text/cells.h"
#include "output/text/sections.h"

#define SHOWN_ROWS 5
#define HEADING "What could not be seen"
#define MARGIN "               "

/* As bits. A verdict is as good as its pairing, and goes without saying. */
static uint32_t inexact_fields(const struct tt_report *report)
{
	uint32_t fields = 0;

	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		if (tt_fields[field].kind != TT_KIND_VERDICT &&
		    report->coverage[field].status != TT_EXACT)
			fields |= TT_BIT(field);
	return fields;
}

static bool has_flaws(const struct tt_report *report)
{
	const struct tt_quality *quality = &report->quality;

	return quality->lost_events || quality->unproven_frees || quality->replaced_allocs ||
	       report->blind_intervals.count || report->gaps.count || report->stack_notes.count;
}

/* Prints the reason of @first with all of @wanted that share it, and returns those as bits. */
static uint32_t print_reason(struct tt_page *page, const struct tt_report *report,
			     enum tt_field first, uint32_t wanted)
{
	static const char *const labels[] = {
		[TT_INFERRED] = "  ~ inferred   ",
		[TT_PARTIAL] = "  * partial    ",
		[TT_UNAVAILABLE] = "  n/a          ",
	};
	const struct tt_coverage *coverage = &report->coverage[first];
	tt_autofree char *names = NULL;
	uint32_t fields = 0;

	for (enum tt_field field = first; field < TT_FIELD_COUNT; field++) {
		const struct tt_coverage *other = &report->coverage[field];

		if (wanted & TT_BIT(field) && other->status == coverage->status &&
		    !strcmp(other->reason, coverage->reason)) {
			tt_page_join(page, &names, tt_fields[field].name);
			fields |= TT_BIT(field);
		}
	}
	tt_page_item(page, TT_STYLE_PLAIN, labels[coverage->status], "%s", coverage->reason);
	tt_page_item(page, TT_STYLE_FAINT, MARGIN, "(%s)", names ?: "");
	return fields;
}

void tt_print_reasons(struct tt_page *page, const struct tt_report *report, uint32_t fields)
{
	for (enum tt_status status = TT_INFERRED; status <= TT_UNAVAILABLE; status++)
		for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
			if (fields & TT_BIT(field) && report->coverage[field].status == status)
				fields &= ~print_reason(page, report, field, fields);
}

static void print_quality(struct tt_page *page, const struct tt_report *report)
{
	const struct tt_quality *quality = &report->quality;
	uint64_t lost = quality->lost_events;

	if (lost)
		tt_page_item(page, TT_STYLE_CAUTION, "  lost         ",
			     "%s event%s (%s); try a larger --ring-size%s",
			     tt_format_count(lost).text, tt_plural(lost),
			     tt_format_share(lost, lost + quality->events).text,
			     report->op_level == TT_OPS_NONE ? "" : ", or fewer --ops");
	if (quality->unproven_frees)
		tt_page_item(page, TT_STYLE_PLAIN, "  unproven     ",
			     "%s repeated free%s, counted in freed_pre_window: an allocation in "
			     "between may have been missed",
			     tt_format_count(quality->unproven_frees).text,
			     tt_plural(quality->unproven_frees));
	if (quality->replaced_allocs)
		tt_page_item(page, TT_STYLE_PLAIN, "  replaced     ",
			     "%s live block%s allocated again, with no free seen",
			     tt_format_count(quality->replaced_allocs).text,
			     tt_plural(quality->replaced_allocs));
}

static void print_blind_intervals(struct tt_page *page, const struct tt_report *report)
{
	size_t shown = TT_MIN(report->blind_intervals.count, SHOWN_ROWS);

	for (size_t index = 0; index < shown; index++) {
		const struct tt_blind_row *row = &report->blind_intervals.items[index];

		tt_page_item(page, TT_STYLE_PLAIN, "  blind        ", "pid %u, at %s for %s: %s",
			     row->pid, tt_format_moment(report, row->start_ns).text,
			     tt_format_duration(row->end_ns - row->start_ns).text, row->reason);
	}
	tt_page_more(page, shown, report->blind_intervals.count);
}

/* The " in FILE: why" of "FUNCTION in FILE: why", or all of any other reason. */
static const char *cause_of(const struct tt_gap_row *gap)
{
	const char *place = strstr(gap->reason, " in ");

	return place && strstr(place, ": ") ? place : gap->reason;
}

/* Workers of one program have the same gaps. */
static bool repeats(const struct tt_report *report, const struct tt_gap_row *gap)
{
	for (const struct tt_gap_row *earlier = report->gaps.items; earlier < gap; earlier++)
		if (!strcmp(earlier->reason, gap->reason))
			return true;
	return false;
}

/* The distinct gaps with the cause of @gap, among the first @count. */
static size_t count_alike(const struct tt_report *report, const struct tt_gap_row *gap,
			  size_t count)
{
	size_t alike = 0;

	for (size_t index = 0; index < count; index++) {
		const struct tt_gap_row *other = &report->gaps.items[index];

		alike += !strcmp(cause_of(other), cause_of(gap)) && !repeats(report, other);
	}
	return alike;
}

static void print_gap(struct tt_page *page, const struct tt_report *report,
		      const struct tt_gap_row *gap)
{
	size_t others = count_alike(report, gap, report->gaps.count) - 1;
	const char *cause = cause_of(gap);

	if (others)
		tt_page_item(page, TT_STYLE_PLAIN, "  unprobed     ", "%.*s (and %zu more)%s",
			     (int)(cause - gap->reason), gap->reason, others, cause);
	else
		tt_page_item(page, TT_STYLE_PLAIN, "  unprobed     ", "%s", gap->reason);
}

static void print_gaps(struct tt_page *page, const struct tt_report *report)
{
	size_t causes = 0;

	tt_vector_each(gap, &report->gaps)
		if (!repeats(report, gap) && !count_alike(report, gap, gap - report->gaps.items) &&
		    causes++ < SHOWN_ROWS)
			print_gap(page, report, gap);
	tt_page_more(page, SHOWN_ROWS, causes);
}

static void print_stack_notes(struct tt_page *page, const struct tt_report *report)
{
	for (size_t index = 0; index < TT_MIN(report->stack_notes.count, SHOWN_ROWS); index++)
		tt_page_item(page, TT_STYLE_PLAIN, "  stacks       ", "%s",
			     report->stack_notes.items[index]);
	tt_page_more(page, SHOWN_ROWS, report->stack_notes.count);
}

static void print_flaws(struct tt_page *page, const struct tt_report *report)
{
	print_quality(page, report);
	print_blind_intervals(page, report);
	print_gaps(page, report);
	print_stack_notes(page, report);
}

void tt_section_unseen_summary(struct tt_page *page, const struct tt_report *report)
{
	if (!inexact_fields(report) && !has_flaws(report))
		return;
	tt_page_heading(page, HEADING);
	tt_print_reasons(page, report, inexact_fields(report));
	print_flaws(page, report);
}

/* Prints the heading before the first item of all. */
static void begin_item(struct tt_page *page, bool *begun)
{
	if (!*begun)
		tt_page_heading(page, HEADING);
	*begun = true;
}

static void print_limits(struct tt_page *page, const struct tt_report *report, bool *begun)
{
	const struct tt_past_limits *past = &report->past_limits;
	const struct {
		uint64_t count;
		const char *what;
	} limits[] = {
		{ report->unlisted_processes,
		  "children exited unprobed: too soon, or with no runtime" },
		{ past->folded_processes, "exited processes are summed under pid 0" },
		{ past->unfollowed_blocks, "blocks were not paired" },
		{ past->lost_arguments, "arguments were lost" },
		{ past->unlisted_blind_intervals, "blind intervals are not listed" },
		{ past->unlisted_gaps, "gaps are not listed" },
		{ past->skipped_stacks, "events got no stack, so a site's figures may be too low" },
	};

	for (size_t index = 0; index < TT_ARRAY_SIZE(limits); index++) {
		if (!limits[index].count)
			continue;
		begin_item(page, begun);
		tt_page_item(page, TT_STYLE_PLAIN, "  limit        ", "%s %s",
			     tt_format_count(limits[index].count).text, limits[index].what);
	}
}

/* Without --heap, the checks of the findings say what that would add. */
static void print_memory(struct tt_page *page, const struct tt_report *report, bool *begun)
{
	const struct {
		const char *label;
		enum tt_domain domain;
		bool wanted;
	} parts[] = {
		{ "  resident     ", TT_DOMAIN_RESIDENT, report->resident.count },
		{ "  heap         ", TT_DOMAIN_HEAP, report->quality.took_heap },
		{ "  mappings     ", TT_DOMAIN_MAPPINGS, report->quality.took_heap },
		{ "  shapes       ", TT_DOMAIN_SHAPES, report->quality.took_shapes },
	};

	for (size_t index = 0; index < TT_ARRAY_SIZE(parts); index++) {
		const struct tt_coverage *coverage = &report->domains[parts[index].domain];

		if (!parts[index].wanted || coverage->status == TT_EXACT)
			continue;
		begin_item(page, begun);
		tt_page_item(page, TT_STYLE_PLAIN, parts[index].label, "%s: %s",
			     tt_status_name(coverage->status), coverage->reason);
	}
}

/* Gives each reason once, with all the kinds of finding that it kept from being looked for. */
static void print_unchecked(struct tt_page *page, const struct tt_report *report, bool *begun)
{
	tt_vector_each(check, &report->checks) {
		tt_autofree char *kinds = NULL;
		bool first = true;

		tt_vector_each(other, &report->checks) {
			if (!*other->unseen || strcmp(other->unseen, check->unseen))
				continue;
			first &= other >= check;
			tt_page_join(page, &kinds, other->kind);
		}
		if (!kinds || !first)
			continue;
		begin_item(page, begun);
		tt_page_item(page, TT_STYLE_PLAIN, "  findings     ", "%s: %s", kinds,
			     check->unseen);
	}
}

void tt_section_unseen(struct tt_page *page, const struct tt_report *report)
{
	bool begun = false;

	if (tt_has_summary(report) && inexact_fields(report)) {
		begin_item(page, &begun);
		tt_print_reasons(page, report, inexact_fields(report));
	}
	if (has_flaws(report)) {
		begin_item(page, &begun);
		print_flaws(page, report);
	}
	print_memory(page, report, &begun);
	print_limits(page, report, &begun);
	if (!report->incomplete)
		print_unchecked(page, report, &begun);
}
