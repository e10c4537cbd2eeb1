/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <stdio.h>

#include "../output/sample.h"
#include "compare/query.h"
#include "output/json/report.h"
#include "reports.h"

static const char busy[] =
	"'summary': {'total_op_self_ns': 1500000000, 'total_host_syncs': 100, "
	"'alloc_free_balanced': false,"
	"  'request_pairing': {'live_at_end_bytes': 67108864, 'double_frees': 1}},"
	"'quality': {'lost_events': 0},"
	"'steps': [{'pack': 'a', 'count': 30, 'p99_ns': 5000}, {'pack': 'b', 'count': 10, "
	"'p99_ns': 9000}],"
	"'ops': [{'name': 'aten::addmm', 'count': 80, 'self_ns': 8000, 'p99_ns': 250}],"
	"'kernels': [{'name': 'k<a[2], 1.5>/x', 'count': 4, 'timed': 2, 'total_ns': 600},"
	"  {'name': 'untimed', 'count': 4, 'timed': 0, 'total_ns': 0}],"
	"'memory': [{'tier': 'request', 'memory': 'host', 'peak_bytes': 10, 'frees': 1},"
	"  {'tier': 'request', 'memory': 'device', 'peak_bytes': 30, 'frees': 2},"
	"  {'tier': 'segment', 'memory': 'device', 'peak_bytes': 90, 'frees': 4}],";

Test(rules, each_operator_at_its_edge)
{
	EXPECT(NULL, busy, false, { "total_host_syncs>99", TT_MATCHED, "it is 100" },
	       { "total_host_syncs>100", TT_PASSED, "" },
	       { "total_host_syncs>=100", TT_MATCHED, "" },
	       { "total_host_syncs>=101", TT_PASSED, "" },
	       { "total_host_syncs<101", TT_MATCHED, "" },
	       { "total_host_syncs<100", TT_PASSED, "" },
	       { "total_host_syncs<=100", TT_MATCHED, "" },
	       { "total_host_syncs<=99", TT_PASSED, "" },
	       { "total_host_syncs==100", TT_MATCHED, "" },
	       { "total_host_syncs==99", TT_PASSED, "" },
	       { "total_host_syncs!=99", TT_MATCHED, "" },
	       { "total_host_syncs!=100", TT_PASSED, "" });
}

Test(rules, as_people_type_them)
{
	EXPECT(NULL, busy, false, { " total_op_self_ns == 1.5s\r\n", TT_MATCHED, "1.50 s" },
	       { "total_op_self_ns==1500000000", TT_MATCHED, "" },
	       { ".summary.total_op_self_ns==1500 ms", TT_MATCHED, "" },
	       { "\ufeff\u201ctotal_op_self_ns\u00a0\u2265\u00a01.5s\u201d", TT_MATCHED, "" },
	       { "total_op_self_ns\u22601500000\u00b5s", TT_PASSED, "" },
	       { "request_pairing.live_at_end_bytes==64mb", TT_MATCHED, "64.0 MiB" },
	       { "request_pairing.live_at_end_bytes == 64 MiB", TT_MATCHED, "" },
	       { "alloc_free_balanced==False", TT_MATCHED, "it is false" },
	       { "alloc_free_balanced!=0", TT_PASSED, "" });
}

Test(rules, rows_are_chosen_and_combined)
{
	EXPECT(NULL, busy, false, { "ops[aten::addmm].p99_ns==250ns", TT_MATCHED, "" },
	       { "ops[\"aten::addmm\"].self_ns/call==100", TT_MATCHED, "" },
	       { "ops[aten::addmm].self_ns / step==200", TT_MATCHED, "" },
	       { "total_host_syncs/step==2.5", TT_MATCHED, "it is 2.5" },
	       { "steps.count==40", TT_MATCHED, "" }, { "steps.p99_ns==9us", TT_MATCHED, "" },
	       { "steps[a].p99_ns==5us", TT_MATCHED, "" },
	       { "kernels[k<a[2], 1.5>/x].count==4", TT_MATCHED, "" },
	       { "kernels[k<a[2], 1.5>/x].total_ns/call==300", TT_MATCHED, "partial" },
	       { "memory[request].frees==3", TT_MATCHED, "" },
	       { "memory[request].peak_bytes==30", TT_MATCHED, "" },
	       { "memory[request, host].peak_bytes==10", TT_MATCHED, "" },
	       { "past_limits.lost_arguments>0", TT_PASSED, "" });
}

Test(rules, only_a_count_takes_a_missing_row_for_zero)
{
	EXPECT(NULL, busy, false, { "ops[aten::item].count>0", TT_PASSED, "no row 'aten::item'" },
	       { "ops[aten::item].count<1", TT_MATCHED, "" },
	       { "ops[addmm].self_ns>1s", TT_UNDECIDED, "the nearest is 'aten::addmm'" },
	       { "ops[addmm].p99_ns>1s", TT_UNDECIDED, "the nearest is 'aten::addmm'" });
	EXPECT(NULL, "'ops': [{'name': '(other)', 'count': 1}],", false,
	       { "ops[aten::item].count>0", TT_UNDECIDED, "name is not known" });
}

static const char half_seen[] =
	"'coverage': {'total_frees': {'status': 'partial', 'reason': 'a full ring'},"
	"  'total_waits': {'status': 'inferred', 'reason': 'deduced'},"
	"  'total_allocations': {'status': 'exact'},"
	"  'segment_pairing': {'status': 'exact'},"
	"  'request_pairing': {'status': 'unavailable', 'reason': 'no free'}},"
	"'summary': {'total_frees': 5, 'total_waits': 1, 'total_allocations': 5, "
	"'total_host_syncs': 0,"
	"  'alloc_free_balanced': true, 'request_pairing': {'double_frees': 0}},"
	"'steps': [], 'live': [],";

Test(rules, never_pass_on_what_was_not_seen)
{
	EXPECT(NULL, half_seen, false, { "total_frees>9", TT_UNDECIDED, "a full ring" },
	       { "total_frees>4", TT_MATCHED, "partial" }, { "total_waits>9", TT_PASSED, "" });
	EXPECT(NULL, half_seen, true, { "total_frees>9", TT_PASSED, "partial" },
	       { "request_pairing.double_frees>0", TT_UNDECIDED, "no free" },
	       { "request_pairing.double_frees==0", TT_UNDECIDED, "no free" },
	       { "alloc_free_balanced==false", TT_UNDECIDED, "no free" },
	       { "live[request].bytes>0", TT_UNDECIDED, "no free" },
	       { "live[segment].bytes>0", TT_PASSED, "" },
	       { "total_host_syncs>0", TT_UNDECIDED, "coverage" },
	       { "quality.lost_events>0", TT_UNDECIDED, "does not have" },
	       { "steps.p99_ns>1s", TT_UNDECIDED, "none was seen" },
	       { "total_allocations/step>1", TT_UNDECIDED, "no step" });
	EXPECT(NULL, busy, true, { "kernels[untimed].total_ns>1s", TT_UNDECIDED, "measured" });
}

Test(rules, changes_in_saturated_windows)
{
	EXPECT(FAST, SLOW, false, { "total_op_self_ns>+10%", TT_PASSED, "total_op_self_ns/step" },
	       { "total_op_self_ns/step>+10%", TT_MATCHED,
		 "from 10.0 ms to 20.0 ms (+10.0 ms, +100.0%)" },
	       { "total_op_self_ns/step>+100%", TT_PASSED, "" },
	       { "total_op_self_ns/step>=+100%", TT_MATCHED, "" },
	       { "ops[mm].self_ns/call > + 5ms", TT_MATCHED, "" },
	       { "ops[mm].self_ns/call>+11ms", TT_PASSED, "" },
	       { "steps.count<\u221210 %", TT_MATCHED, "-50.0%" },
	       { "steps.count==50", TT_MATCHED, "" });
}

Test(rules, a_baseline_of_zero)
{
	EXPECT(FAST, SLOW, false, { "total_host_syncs>+1000%", TT_MATCHED, "from 0" },
	       { "total_host_syncs>+50", TT_PASSED, "" }, { "total_waits>+0%", TT_PASSED, "" },
	       { "ops[erf].self_ns>+10%", TT_MATCHED, "" },
	       { "ops[gelu].count==-100%", TT_MATCHED, "" },
	       { "ops[erf].self_ns/call>+10%", TT_UNDECIDED, "BEFORE" },
	       { "ops[efr].count>+10%", TT_UNDECIDED, "no row" });
}

Test(rules, a_change_needs_both_sides)
{
	static const char whole[] =
		"'summary': {'total_frees': 5, 'request_pairing': {'double_frees': 0}},";

	EXPECT(half_seen, whole, false, { "total_frees>+1", TT_UNDECIDED, "partial in BEFORE" },
	       { "total_frees>6", TT_PASSED, "" },
	       { "request_pairing.double_frees>+0", TT_UNDECIDED, "unavailable in BEFORE" });
	EXPECT(whole, half_seen, false, { "total_frees>+1", TT_UNDECIDED, "partial in AFTER" });
}

Test(rules, a_wrong_one_names_the_cause)
{
	static const char *const slips[][2] = {
		{ "", "no field" },
		{ "total_host_syncs", "in quotes" },
		{ "total_host_sync>1", "nearest is total_host_syncs" },
		{ "double_frees>0", "nearest is request_pairing.double_frees" },
		{ "lost_events>0", "nearest is quality.lost_events" },
		{ "ops[mm].p99>1ms", "nearest is ops.p99_ns" },
		{ "kernel[k].count>1", "nearest is kernels.count" },
		{ "ops[mm.count>1", "brackets" },
		{ "quality[x].events>1", "no name in brackets" },
		{ "live.bytes>1", "live[request]" },
		{ "copies[dtoh].count>1", "d2h" },
		{ "findings[leak].count>0", "site_growth" },
		{ "total_waits=>1", "unknown operator" },
		{ "total_waits=1", "unknown operator" },
		{ "total_waits>", "value is missing" },
		{ "total_waits>1 && total_frees>1", "its own --fail-on" },
		{ "total_waits>5ms", "not a count" },
		{ "total_waits>nan", "not a count" },
		{ "total_waits>1,000", "comma" },
		{ "total_waits>99999999999999999999999", "too large" },
		{ "total_waits\uff1e1", "U+FF1E" },
		{ "total_waits>\xff", "UTF-8" },
		{ "total_op_self_ns>64mb", "not a duration" },
		{ "total_op_self_ns>1.5", "needs a unit" },
		{ "live[request].bytes>5s", "not a size" },
		{ "total_op_self_ns>+10%", "only diff" },
		{ "total_op_self_ns/call>1s", "per call" },
		{ "steps.p99_ns/step>1s", "per step" },
		{ "total_waits/s>1", "/step" },
		{ "alloc_free_balanced>0", "true or false" },
	};
	struct tt_error error;
	struct tt_rule rule;

	for (size_t index = 0; index < TT_ARRAY_SIZE(slips); index++) {
		cr_assert_lt(tt_rule_parse(&rule, slips[index][0], false, &error), 0, "%s",
			     slips[index][0]);
		cr_expect(strstr(error.message, slips[index][1]), "%s: %s", slips[index][0],
			  error.message);
	}
	cr_assert_lt(tt_rule_parse(&rule, "total_waits>10%", true, &error), 0);
	cr_expect(strstr(error.message, "+10%"));
}

static void expect_known(const struct tt_schema_field *part, const cJSON *object,
			 const char *prefix)
{
	const cJSON *node;
	char name[128];

	cJSON_ArrayForEach(node, object) {
		snprintf(name, sizeof(name), "%s%s%s", prefix, *prefix ? "." : "", node->string);
		if (cJSON_IsObject(node))
			expect_known(part, node, name);
		else
			cr_expect(tt_schema_figure(part, name).field, "no rule can name %s", name);
	}
}

Test(rules, know_every_number_that_summary_and_quality_have)
{
	tt_cleanup(tt_report_free) struct tt_report *report = sample_report("op");
	tt_cleanup(tt_saved_report_clear) struct tt_saved_report saved = { 0 };
	tt_autofree char *text = NULL;
	struct tt_error error;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	tt_report_write_json(stream, report);
	fclose(stream);
	cr_assert_eq(tt_saved_report_parse(&saved, text, length, "sample", &error), 0);
	expect_known(tt_report_section("summary"), tt_member(saved.root, "summary"), "");
	expect_known(tt_report_section("quality"), tt_member(saved.root, "quality"), "");
}

Test(rules, extremes_signs_and_what_is_left_out)
{
	static const char report[] =
		"'summary': {}, 'recorder': {'last_ns': 5, 'shortened': true},"
		"'command': {'exit_status': 0}, 'unlisted_processes': 3, 'open_waits': [],"
		"'processes': [{'summary': {'alloc_free_balanced': true,"
		"  'request_pairing': {'double_frees': 1}}},"
		"  {'signal': 9, 'summary': {'alloc_free_balanced': false,"
		"  'request_pairing': {'double_frees': 2}}}],"
		"'live': [{'tier': 'request', 'oldest_age_ns': 9, 'newest_age_ns': 4},"
		"  {'tier': 'request', 'oldest_age_ns': 7, 'newest_age_ns': 2}],"
		"'ledger': [{'memory': 'host', 'outside': {'bytes_per_second': -2048}}],";

	EXPECT(NULL, report, false, { "recorder.shortened == true", TT_MATCHED, "" },
	       { "budget.seen_share < 1", TT_UNDECIDED, "does not have" },
	       { "command.signal > 0", TT_PASSED, "" },
	       { "unlisted_processes.count == 3", TT_MATCHED, "" },
	       { "open_waits.blocked_ns > 2s", TT_PASSED, "" },
	       { "processes.signal == 9", TT_MATCHED, "" },
	       { "processes.summary.request_pairing.double_frees == 3", TT_MATCHED, "" },
	       { "processes.summary.alloc_free_balanced == false", TT_MATCHED, "" },
	       { "live[request].oldest_age_ns == 9", TT_MATCHED, "" },
	       { "live[request].newest_age_ns == 2", TT_MATCHED, "" },
	       { "live[segment].oldest_age_ns > 1s", TT_PASSED, "" },
	       { "live[segment].least_bytes < 1K", TT_UNDECIDED, "none was seen" },
	       { "ledger[host].outside.bytes_per_second < 1K", TT_MATCHED, "it is -2" });
}

#define WITHOUT_OPS "'budget': {'span_ns': 100, 'seen_ns': 100, 'ops_seen_ns': 10},"
#define PAUSED "'budget': {'span_ns': 100, 'seen_ns': 10, 'ops_seen_ns': 10}, 'open_waits': [],"
#define SLICED "'budget': {'span_ns': 100, 'seen_ns': 10, 'ops_seen_ns': 10, 'pauses': 50},"

Test(rules, do_not_compare_what_a_budget_has_thinned)
{
	EXPECT(FAST WITHOUT_OPS, SLOW, true,
	       { "total_op_self_ns>+10%", TT_UNDECIDED, "totals do not compare" },
	       { "total_op_self_ns/step>+10%", TT_UNDECIDED, "ops were shed" },
	       { "ops[mm].self_ns/call>+10%", TT_MATCHED, "" },
	       { "total_host_syncs>+10", TT_MATCHED, "" });
	EXPECT(FAST PAUSED, SLOW, true, { "total_op_self_ns/step>+10%", TT_MATCHED, "" },
	       { "total_host_syncs>+10", TT_UNDECIDED, "totals do not compare" });
	EXPECT(FAST SLICED, SLOW, true,
	       { "total_op_self_ns/step>+10%", TT_UNDECIDED, "pauses cut" },
	       { "ops[mm].self_ns/call>+10%", TT_MATCHED, "" });
	EXPECT(NULL, FAST PAUSED, false, { "open_waits.count>0", TT_UNDECIDED, "--max-overhead" });
}
