/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>

#include "diffs.h"

#define DOMAINS(heap)                                                                              \
	"'domains': {'resident': {'status': 'exact'}, 'heap': {" heap "}, 'mappings': {" heap "}}" \
	","
#define WITH_HEAP DOMAINS("'status': 'exact'") "'quality': {'took_heap': true}, 'mappings': [],"
#define WITHOUT_HEAP                                                    \
	DOMAINS("'status': 'unavailable', 'reason': 'it needs --heap'") \
	"'heap': [], 'mappings': [],"
#define WINDOW(seconds) "'captures': [{'start_ns': 0, 'end_ns': " seconds "e9}],"
#define SITE(site, bytes) "{'site': '" site "', 'allocs': 1, 'bytes': " bytes "}"
#define HELD(kind, name, bytes)                                                                  \
	"{'kind': '" kind "', 'name': '" name "', 'start_bytes': " bytes ", 'end_bytes': " bytes \
	", 'unique_bytes': " bytes "}"
#define RESIDENT(total, rows) "'resident_total': {'end_bytes': " total "}, 'resident': [" rows "],"
/* clang-format off */
#define OLD_RELEASE RESIDENT("3e8", HELD("file", "/v1/model.bin", "1e8") ","                 \
	HELD("file", "/v1/libx.so", "1e8") "," HELD("heap", "[heap]", "1e8"))
#define NEW_RELEASE RESIDENT("5e8", HELD("file", "/v2/model.bin", "3e8") ","                 \
	HELD("file", "/v2/libx.so", "1e8") "," HELD("heap", "[heap]", "1e8"))
#define OLD_SITES "'heap': [" SITE("a.py:10 (steady)", "8e6") "," SITE("a.py:20 (leaks)", "8e6") \
	"," SITE("+0x10 (libx.so)", "8e6") "],"
#define NEW_SITES "'heap': [" SITE("a.py:15 (steady)", "8e6") "," SITE("a.py:25 (leaks)", "32e6") \
	"," SITE("+0x90 (libx.so)", "8e6") "," SITE("a.py:40 (fresh)", "16e6") "],"
/* clang-format on */

TestSuite(memory_change, .fini = clear);

Test(memory_change, a_file_is_followed_into_another_directory)
{
	compare(WITHOUT_HEAP WINDOW("1") OLD_RELEASE, WITHOUT_HEAP WINDOW("4") NEW_RELEASE);
	cr_expect_str_eq(tt_memory_change_describe(&diff.memory).text,
			 "AFTER holds more memory: 286 MiB went to 477 MiB (+66.7%). The kind that "
			 "changed most is file (+191 MiB), in /v2/model.bin.");
	expect_line(text, "^  file +/v2/model.bin +95.4 MiB +286 MiB +\\+191 MiB$");
	cr_expect_null(strstr(text, "libx.so"), "%s", text);
	cr_expect_null(strstr(text, "Heap"), "%s", text);
}

/* clang-format off */
#define UNDER_A_SHELL(bytes) "'resident_readings': [{'exited': true}, {'exited': true}],"      \
	RESIDENT("1e6", HELD("file", "/bin/sh", "1e6") ", {'kind': 'heap', 'name': '[heap]', " \
	"'start_bytes': 0, 'end_bytes': " bytes ", 'unique_bytes': 0}")
/* clang-format on */

Test(memory_change, a_process_counts_though_its_shell_outlived_it)
{
	compare(WITHOUT_HEAP WINDOW("1") UNDER_A_SHELL("1e8"),
		WITHOUT_HEAP WINDOW("1") UNDER_A_SHELL("2e8"));
	expect_line(text, "^AFTER holds more memory: 96.3 MiB went to 192 MiB");
}

Test(memory_change, moved_lines_and_a_longer_window_are_no_change)
{
	compare(WITH_HEAP WINDOW("1") OLD_SITES, WITH_HEAP WINDOW("4") NEW_SITES);
	expect_line(text,
		    "^AFTER leaves more heap behind at a.py:40 \\(fresh\\): 0 B went to 15.3");
	tt_vector_each(row, &diff.memory.lists[TT_DELTA_HEAP].rows)
		cr_expect_eq(row->notable, !!strstr(row->name, "fresh"), "%s", row->name);
	cr_expect_eq(diff.memory.lists[TT_DELTA_HEAP].rows.count, 4);
}

Test(memory_change, a_faster_leak_is_a_change)
{
	compare(WITH_HEAP WINDOW("1") OLD_SITES, WITH_HEAP WINDOW("1") NEW_SITES);
	expect_line(text, "^AFTER leaves more heap behind at a.py:25 \\(leaks\\)");
}

Test(memory_change, a_side_without_heap_is_not_zero)
{
	compare(WITHOUT_HEAP WINDOW("1"), WITH_HEAP WINDOW("1") NEW_SITES);
	expect_line(text, "not comparable: only AFTER took --heap");
	expect_line(text, "^Heap .*\n  not comparable: unavailable before: it needs --heap$");
	cr_expect_null(strstr(text, "fresh"), "%s", text);
}

Test(memory_change, nor_is_a_report_of_an_older_release)
{
	compare(WINDOW("1"), WITHOUT_HEAP WINDOW("1") NEW_RELEASE);
	expect_line(text, "^Resident .*\n  not comparable: unavailable before: ");
	cr_expect_str_empty(tt_memory_change_describe(&diff.memory).text);
}

Test(memory_change, rules_judge_only_what_was_seen)
{
	EXPECT(NULL, WITH_HEAP NEW_RELEASE NEW_SITES, false,
	       { "resident[heap].end_bytes>90MiB", TT_MATCHED, "it is 95.4 MiB" },
	       { "resident[heap].end_bytes>1GiB", TT_PASSED, "" },
	       { "resident[device].end_bytes>0", TT_PASSED, "" },
	       { "resident[file,/v2/model.bin].end_bytes>200M", TT_MATCHED, "286 MiB" },
	       { "resident[file,/v2/modle.bin].end_bytes>200M", TT_UNDECIDED, "/v2/model.bin" },
	       { "heap.bytes>60MiB", TT_MATCHED, "61.0 MiB" },
	       { "heap.bytes>100MiB", TT_PASSED, "" });
	EXPECT(NULL, WITHOUT_HEAP "'resident': [],", true,
	       { "heap.bytes>100MiB", TT_UNDECIDED, "it needs --heap" },
	       { "mappings.count>0", TT_UNDECIDED, "it needs --heap" },
	       { "resident[heap].end_bytes>1GiB", TT_UNDECIDED, "unavailable" },
	       { "resident_total.end_bytes>1GiB", TT_UNDECIDED, "unavailable" });
	EXPECT("", WITH_HEAP NEW_RELEASE NEW_SITES, true,
	       { "heap.bytes>+10%", TT_UNDECIDED, "unavailable in BEFORE" },
	       { "resident.end_bytes>+10%", TT_UNDECIDED, "unavailable in BEFORE" });
}
