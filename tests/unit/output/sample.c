/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "sample.h"

#include <criterion/criterion.h>
#include <regex.h>

#include "base/clock.h"
#include "base/text.h"

#define START (1000 * TT_SECOND)
#define ADD(vector, ...) \
	cr_assert_eq(tt_vector_push(vector, (__typeof__(*(vector)->items)){ __VA_ARGS__ }), 0)

static const struct tt_profile_summary summary = {
	.total_wallclock_ns = 4980 * TT_MILLISECOND,
	.total_op_self_ns = 4 * TT_SECOND,
	.total_allocations = 48211,
	.total_frees = 48190,
	.total_segment_allocations = 312,
	.total_segment_frees = 310,
	.request_pairing = { 26, 3 << 19, 7, 1, 5, 2 },
	.segment_pairing = { .live_at_end_allocs = 2, .live_at_end_bytes = 64 << 20 },
	.segment_alloc_free_balanced = true,
};

static void fill_coverage(struct tt_report *report)
{
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++) {
		bool device = field == TT_FIELD_KERNEL || field == TT_FIELD_MEMCPY ||
			      (field >= TT_FIELD_ENQUEUE_BEGINS && field <= TT_FIELD_NOTIFICATIONS);

		report->coverage[field].status = device ? TT_UNAVAILABLE : TT_EXACT;
		report->coverage[field].reason = device ? "no device is traced" : "";
	}
	report->coverage[TT_FIELD_OP_SELF] = (struct tt_coverage){ TT_PARTIAL, "events were lost" };
	report->coverage[TT_FIELD_SEGMENT_FREES] =
		(struct tt_coverage){ TT_INFERRED, "deduced from the mappings; may be too high" };
}

static void fill_lists(struct tt_report *report, const char *name)
{
	const struct tt_place host = { TT_MEMORY_HOST, -1 };

	ADD(&report->ops, "matmul", 1440, 0, 3 * TT_SECOND, 3100 * TT_MILLISECOND, 1200000, 9800000,
	    .probe_ns = 2 * TT_SECOND);
	ADD(&report->ops, name, 360, 2, TT_SECOND, TT_SECOND, 950, 12000, .probe_ns = 0);
	ADD(&report->live, 7, TT_TIER_SEGMENT, 2, 64 << 20, "", .place = host,
	    .least_bytes = 1 << 20, .most_bytes = 63 << 20, .oldest_age_ns = 4 * TT_SECOND,
	    .newest_age_ns = 3 * TT_SECOND);
	ADD(&report->live, 7, TT_TIER_REQUEST, 26, 3 << 19, name, .place = host);
	ADD(&report->double_frees, .pid = 7, .id = 0xffff8000dead0000, .allocated.op = "",
	    .freed = { START + TT_SECOND, 8, .op = name },
	    .freed_again = { START + 2 * TT_SECOND, 9, .op = "" });
	ADD(&report->failed_allocations, 7, TT_TIER_REQUEST, 3, UINT64_MAX, host, .op = "");
	ADD(&report->blind_intervals, 7, START + TT_SECOND, START + 1040 * TT_MILLISECOND, name);
	ADD(&report->gaps, 7, name, TT_BIT(TT_EVENT_FREE));
	ADD(&report->findings, "double_free", name, .advice = "look");
}

struct tt_report *sample_report(const char *name)
{
	struct tt_report *report = calloc(1, sizeof(*report));

	cr_assert_not_null(report);
	report->summary = summary;
	report->quality = (struct tt_quality){
		.events = 250000,
		.lost_events = 12,
		.unproven_frees = 4,
		.replaced_allocs = 6,
		.estimated_overhead_ns = 125 * TT_MILLISECOND,
		.load_ns = 125 * TT_MILLISECOND,
		.span_ns = 5 * TT_SECOND,
	};
	report->command = (struct tt_command_outcome){ .ended = true, .exit_status = 3 };
	ADD(&report->captures, START, START + 5 * TT_SECOND);
	ADD(&report->processes, .pid = 7, .name = name, .summary = summary, .exited = true);
	ADD(&report->processes.items[0].packs, "toy");
	fill_coverage(report);
	fill_lists(report, name);
	return report;
}

void expect_tidy(const char *text)
{
	for (const char *line = text, *end; *line; line = end + 1) {
		tt_autofree char *copy = NULL;
		tt_autofree char *safe = NULL;

		end = strchr(line, '\n');
		cr_assert_not_null(end);
		copy = strndup(line, end - line);
		safe = tt_text_safe("%s", copy);
		cr_expect_str_eq(copy, safe);
		cr_expect_leq(tt_text_width(copy), 100, "too wide: %s", safe);
		cr_expect(end == line || end[-1] != ' ', "ends in a space: %s", safe);
	}
}

void expect_line(const char *text, const char *expression)
{
	regex_t regex;

	cr_assert_eq(regcomp(&regex, expression, REG_EXTENDED | REG_NEWLINE | REG_NOSUB), 0);
	cr_expect_eq(regexec(&regex, text, 0, NULL, 0), 0, "no '%s' in:\n%s", expression, text);
	regfree(&regex);
}

void sample_add_device_memory(struct tt_report *report)
{
	struct tt_place device = { TT_MEMORY_DEVICE, 1 }, pinned = { TT_MEMORY_PINNED, -1 };

	ADD(&report->memory, 7, TT_TIER_REQUEST, device, 5, 3, 5 << 20, 2, 2 << 20, 4 << 20, 0);
	ADD(&report->memory, 7, TT_TIER_SEGMENT, pinned, 1, 1, 1 << 20, 0, 0, 1 << 20, 0);
	ADD(&report->allocators, 7, device, { true, 2 << 20, 4 << 20 }, { false, 0, 0 });
	report->live.items[0].place = pinned;
	report->double_frees.items[0].place = device;
	report->failed_allocations.items[0].place = device;
}
