/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Figures that could be too low, in reports whose totals look sound, and that have no domains. */
#include <criterion/criterion.h>
#include <stdio.h>

#include "model/report.h"
#include "reports.h"

#define RATED(field, status) "'" field "': {'status': '" status "', 'reason': 'why " field "'}"
#define EXACT(field) RATED(field, "exact")
#define PARTIAL(field) RATED(field, "partial")
#define UNDECIDED(report, rule, words) EXPECT(NULL, report, false, { rule, TT_UNDECIDED, words })
#define PASSES(report, rule) EXPECT(NULL, report, false, { rule, TT_PASSED, "" })
#define MATCHES(report, rule) EXPECT(NULL, report, false, { rule, TT_MATCHED, "" })

#define OPS "'ops': [{'name': 'mm', 'count': 1, 'self_ns': 1}], 'live': [], 'syncs': [],"
#define COMPUTE "'op_choice': {'level': 'compute', 'left_out': ['view', 'is_*']},"

Test(rule_coverage, an_op_that_was_left_out)
{
	EXPECT(NULL, OPS COMPUTE, true, { "ops[view].count>0", TT_UNDECIDED, "--ops all" },
	       { "ops[is_leaf].count>0", TT_UNDECIDED, "not probed" },
	       { "live[request,view].allocs>0", TT_UNDECIDED, "not probed" },
	       { "syncs[view].count>0", TT_UNDECIDED, "not probed" },
	       { "ops[item].count>0", TT_PASSED, "no row" }, { "ops.count>1", TT_PASSED, "" });
	UNDECIDED(COMPUTE "'nodes': [{'name': 'a', 'count': 1}],", "nodes[b].count>0", "left_out");
	EXPECT(NULL, OPS "'coverage': {" EXACT("request_pairing") "},", true,
	       { "live[request,mm].allocs>0", TT_UNDECIDED, "unavailable" },
	       { "live[request].allocs>0", TT_PASSED, "" });
	EXPECT(OPS "'op_choice': {'level': 'all'},", OPS COMPUTE, false,
	       { "ops.count>+10%", TT_UNDECIDED, "--ops was not" },
	       { "ops[mm].self_ns>+10%", TT_UNDECIDED, "--ops was not" },
	       { "ops[mm].count>+10%", TT_PASSED, "" });
}

Test(rule_coverage, rows_that_stand_for_many)
{
	UNDECIDED("'kernels': [{'name': 'a', 'count': 1}, {'name': '(unnamed)', 'count': 9}],",
		  "kernels[a].count>5", "name is not known");
	UNDECIDED("'copies': [{'direction': 'unknown', 'count': 1}],", "copies[d2h].count>0",
		  "name is not known");
	UNDECIDED("'syncs': [{'op': '(other)', 'count': 1}],", "syncs[item].count>0",
		  "name is not known");
}

#define STEPS "'steps': [{'pack': 'a', 'count': 10, 'p99_ns': 5}],"
#define LIKE_LLAMA                                                                         \
	STEPS                                                                              \
	"'summary': {'total_op_self_ns': 50}, 'coverage': {" PARTIAL(                      \
		"total_wallclock_ns") "," EXACT("total_op_self_ns") "," EXACT("total_"     \
									      "host_"      \
									      "syncs") "}" \
										       ","

Test(rule_coverage, steps_miss_only_what_hides_calls)
{
	PASSES(LIKE_LLAMA, "steps.p99_ns>1s");
	PASSES(LIKE_LLAMA, "total_op_self_ns/step>5");
	UNDECIDED(LIKE_LLAMA, "steps[b].count>0", "no row");
	UNDECIDED(LIKE_LLAMA "'blind_intervals': [{}],", "steps.p99_ns>1s", "partial");
	UNDECIDED(STEPS "'coverage': {" PARTIAL("total_allocations") "},", "steps.count>10", "why");
	UNDECIDED(STEPS "'coverage': {" PARTIAL("total_waits") "},", "steps.count>10", "why");
	UNDECIDED(STEPS "'quality': {'lost_events': 1},", "steps.count>10", "lost");
	UNDECIDED(STEPS "'gaps': [{'reason': 'no exit', 'events': ['step']}],", "steps.count>10",
		  "no exit");
}

Test(rule_coverage, work_on_a_device)
{
	EXPECT(NULL, "'quality': {'opaque_graphs': 1}, 'kernels': [], 'copies': [],", false,
	       { "kernels[a].count>0", TT_UNDECIDED, "unavailable" },
	       { "kernels.count>0", TT_UNDECIDED, "graph" },
	       { "copies[d2h].bytes>0", TT_UNDECIDED, "graph" });
	UNDECIDED("'kernels': [{'count': 1, 'timed': 1}], 'coverage': {" EXACT(
			  "total_enqueue_begins") "," PARTIAL("total_kernel_ns") "},",
		  "kernels.count>1", "why total_kernel_ns");
	UNDECIDED("'summary': {'total_kernel_ns': 9}, 'streams': [{'device_ns': 0}],",
		  "streams.device_ns>5", "did not name");
	EXPECT(NULL, LIKE_LLAMA "'gaps': [{'events': ['sync']}], 'syncs': [], 'open_waits': [],",
	       false, { "syncs.blocked_ns>1s", TT_UNDECIDED, "why total_wallclock_ns" },
	       { "open_waits.count>0", TT_UNDECIDED, "why total_wallclock_ns" },
	       { "syncs.count>0", TT_PASSED, "" });
}

#define LEDGER                                                                             \
	"'ledger': [{'pid': 1, 'memory': 'host', 'start_ns': 30, 'rss': {'peak_bytes': 1," \
	"  'end_bytes': 1}}], 'allocators': [{'memory': 'host'}],"

Test(rule_coverage, memory)
{
	EXPECT(NULL, LEDGER "'captures': [{'end_ns': 40}],", false,
	       { "ledger[host].rss.peak_bytes>1G", TT_PASSED, "" },
	       { "ledger[device].pool.peak_bytes>1G", TT_UNDECIDED, "no row" },
	       { "allocators[device].reserved_bytes>1G", TT_UNDECIDED, "no allocator" });
	EXPECT(NULL, LEDGER "'captures': [{'end_ns': 20}, {'end_ns': 40}],", false,
	       { "ledger[host].rss.peak_bytes>1G", TT_UNDECIDED, "only the last" },
	       { "ledger[host].rss.end_bytes>1G", TT_PASSED, "" });
	UNDECIDED(LEDGER "'processes': [{'pid': 2, 'packs': ['a']}],", "ledger.rss.peak_bytes>1G",
		  "has no ledger");
	UNDECIDED("'failed_allocations': [{'tier': 'request', 'largest_bytes': 0}],",
		  "failed_allocations[request].largest_bytes>1G", "size is not known");
	UNDECIDED("'coverage': {}, 'quality': {'unproven_frees': 0},", "quality.unproven_frees>0",
		  "no frees");
}

Test(rule_coverage, an_open_capture)
{
	EXPECT(NULL,
	       "'capturing': true, 'summary': {'request_pairing': {'live_at_end_allocs': 2}},"
	       "'live': [{'tier': 'request', 'allocs': 1, 'bytes': 1}], 'open_waits': [],"
	       "'threads': [], 'stalls': [], 'quality': {'replaced_allocs': 0},",
	       false, { "live[request].bytes>1M", TT_UNDECIDED, "during a capture" },
	       { "open_waits.count>0", TT_UNDECIDED, "during a capture" },
	       { "threads.count>0", TT_UNDECIDED, "during a capture" },
	       { "stalls.count>0", TT_UNDECIDED, "during a capture" },
	       { "quality.replaced_allocs>0", TT_UNDECIDED, "during a capture" });
	UNDECIDED("'captures': [], 'coverage': {},", "total_frees>0", "nothing was captured");
}

#define SHELL                                                                          \
	"'processes': [{'name': 'sh', 'exited': true, 'unavailable': ['total_frees']," \
	"  'summary': {'total_frees': 0}}, {'name': 'python', 'summary': {'total_frees': 0}}],"

Test(rule_coverage, processes)
{
	EXPECT(NULL, SHELL, false, { "processes[python].summary.total_frees>0", TT_PASSED, "" },
	       { "processes[pythn].summary.total_frees>0", TT_UNDECIDED, "nearest is 'python'" },
	       { "processes[sh].summary.total_frees>0", TT_UNDECIDED, "in this process" },
	       { "processes[sh].signal>0", TT_UNDECIDED, "how a process ended" },
	       { "processes[python].signal>0", TT_PASSED, "" },
	       { "processes[perl].count>0", TT_PASSED, "no row" });
	UNDECIDED(SHELL "'unlisted_processes': 1,", "processes[perl].count>0", "unprobed");
	EXPECT(NULL, SHELL "'past_limits': {'folded_processes': 1}, 'streams': [],", false,
	       { "processes.count>2", TT_UNDECIDED, "of their own" },
	       { "streams.begins>0", TT_UNDECIDED, "of their own" });
}

Test(rule_coverage, unlisted_rows_count)
{
	EXPECT(NULL,
	       "'stalls': [{'cause_ns': 5}], 'unlisted_stalls': {'count': 2, 'cause_ns': 3},"
	       "'gaps': [{}], 'blind_intervals': [{}],"
	       "'past_limits': {'unlisted_gaps': 4, 'unlisted_blind_intervals': 5},",
	       false, { "stalls.count==3", TT_MATCHED, "" },
	       { "stalls.cause_ns==8", TT_MATCHED, "" }, { "gaps.count==5", TT_MATCHED, "" },
	       { "blind_intervals.count==6", TT_MATCHED, "" });
}

Test(rule_coverage, a_full_list)
{
	char report[4096] = "'open_waits': [", *end = strchr(report, '\0');

	for (int row = 1; row < TT_MAX_ROWS; row++)
		end = stpcpy(end, "{},");
	stpcpy(end, "{}],");
	UNDECIDED(report, "open_waits.count>2000", "full");
}

Test(rule_coverage, stalls_and_waits)
{
	EXPECT(NULL, "'coverage': {}, 'stalls': [], 'open_waits': [], 'threads': [],", true,
	       { "stalls.count>0", TT_UNDECIDED, "unavailable" },
	       { "open_waits.count>0", TT_UNDECIDED, "unavailable" },
	       { "threads.count>0", TT_UNDECIDED, "no process has a runtime" });
	UNDECIDED(LIKE_LLAMA "'stalls': [],", "stalls.count>0", "partial");
	UNDECIDED("'stalls': [], 'op_choice': {'level': 'none'},", "stalls.count>0", "--ops none");
	UNDECIDED("'stalls': [], 'gaps': [{'reason': 'gc', 'events': ['pause']}],",
		  "stalls.cause_ns>0", "gc");
	UNDECIDED("'open_waits': [], 'threads': [{'tid': 1, 'sync': 'clFinish'}],",
		  "open_waits.blocked_ns>2s", "stuck_wait");
	UNDECIDED("'open_waits': [], 'threads': [{'tid': 1, 'stack': []}],", "open_waits.count>0",
		  "no stack");
	PASSES("'open_waits': [{'tid': 1, 'blocked_ns': 5}], 'threads': [{'tid': 1, 'sync': 'f'}],",
	       "open_waits.blocked_ns>2s");
}

#define CHECKS(growth)                                                         \
	"'findings': [], 'checks': [{'kind': 'double_free', 'checked': true}," \
	"  {'kind': 'stuck_wait', 'checked': false, 'reason': 'no syncs'},"    \
	"  {'kind': 'site_growth', 'checked': " growth ", 'reason': 'too short'}],"
#define NO_DEVICE "'coverage': {" EXACT("request_pairing") "},"

Test(rule_coverage, findings_pass_only_if_they_were_looked_for)
{
	EXPECT(NULL, CHECKS("true") NO_DEVICE, false,
	       { "findings.count>0", TT_PASSED, "no device was found" },
	       { "findings[site_growth].count>0", TT_PASSED, "" },
	       { "findings[stuck_wait].count>0", TT_UNDECIDED, "unavailable (no syncs)" },
	       { "findings[stalls].count>0", TT_UNDECIDED, "does not say" });
	UNDECIDED(CHECKS("false") NO_DEVICE, "findings.count>0", "site_growth: too short");
	UNDECIDED(CHECKS("true"), "findings.count>0", "stuck_wait: no syncs");
	UNDECIDED(CHECKS("true") NO_DEVICE "'gaps': [{'events': ['sync']}],", "findings.count>0",
		  "stuck_wait");
	UNDECIDED(CHECKS("true") LEDGER "'captures': [{'end_ns': 20}, {'end_ns': 40}],",
		  "findings[site_growth].count>0", "only the last");
	MATCHES("'findings': [{'kind': 'site_growth'}]," CHECKS("false"), "findings.count>0");
}

static void expect_threads(int processes, int each, enum tt_outcome outcome, const char *words)
{
	tt_autofree char *report = NULL;
	size_t size;
	FILE *stream = open_memstream(&report, &size);

	fputs("'processes': [{'packs': ['rt']}], 'open_waits': [], 'threads': [", stream);
	for (int row = 0; row < processes * each; row++)
		fprintf(stream, "%s{'pid': %d, 'stack': [{}]}", row ? "," : "", 1 + row / each);
	fputs("],", stream);
	fclose(stream);
	EXPECT(NULL, report, false, { "threads.count>5000", outcome, words },
	       { "open_waits.count>0", outcome, words });
}

Test(rule_coverage, the_list_of_threads_is_full_by_process_or_in_all)
{
	expect_threads(3, 255, TT_PASSED, "");
	expect_threads(1, 256, TT_UNDECIDED, "is full");
	expect_threads(10, 100, TT_UNDECIDED, "is full");
}

Test(rule_coverage, a_status_that_is_not_known_is_refused)
{
	static const char text[] = "{\"format_version\": 1, \"summary\": {}, \"coverage\": {\n"
				   "\"total_frees\": {\"status\": \"sampled\"}}}";
	struct tt_saved_report report;
	struct tt_error error;

	cr_assert_eq(tt_saved_report_parse(&report, text, strlen(text), "old.json", &error),
		     -EINVAL);
	cr_expect_str_eq(error.message, "old.json:2:17: unknown status \"sampled\"; use one of: "
					"exact inferred partial unavailable");
}
