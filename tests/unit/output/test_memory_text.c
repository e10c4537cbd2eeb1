/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>

#include "base/clock.h"
#include "output/text/report.h"
#include "sample.h"

#define MIB (UINT64_C(1) << 20)
#define WEIGHTS "/srv/releases/2026-01-01/models/a-long-directory/weights.gguf"
#define ADD(vector, ...) \
	cr_assert_eq(tt_vector_push(vector, (__typeof__(*(vector)->items)){ __VA_ARGS__ }), 0)

static const struct tt_frame leak[] = {
	{ .function = "remember", .file = "libcache.so" },
	{ .function = "handle", .file = "/app/server.py", .line = 12, .python = true, .own = true },
};

static struct tt_report *report;
static char *text;

static void render(void)
{
	size_t size, lines = 0;
	struct tt_page page = { .stream = open_memstream(&text, &size) };

	tt_report_write_text(&page, report);
	fclose(page.stream);
	cr_assert_not(page.out_of_memory);
	expect_tidy(text);
	for (const char *at = text; at <= strstr(text, "\n\nSummary"); at++)
		lines += *at == '\n';
	cr_expect_leq(lines, 25, "%s", text);
}

static void release(void)
{
	tt_report_free(&report);
	tt_free(&text);
}

TestSuite(memory_text, .fini = release);

/* All share 1000 MiB of weights, and have 10 MiB of heap. The last gains 90 MiB more. */
static void make_workers(uint32_t count, const char *weights)
{
	report = sample_report("worker");
	for (uint32_t pid = 7; pid < 7 + count; pid++) {
		uint64_t gain = pid == 6 + count ? 90 * MIB : 0, heap = 10 * MIB + gain;

		if (pid > 7)
			ADD(&report->processes, .pid = pid, .name = "worker");
		ADD(&report->resident, pid, TT_RESIDENT_FILE, weights, .start_bytes = 1000 * MIB,
		    .end_bytes = 1000 * MIB, .unique_bytes = pid == 7 ? 1000 * MIB : 0);
		ADD(&report->resident, pid, TT_RESIDENT_HEAP, "[heap]", .start_bytes = 10 * MIB,
		    .end_bytes = heap, .unique_bytes = heap);
		ADD(&report->resident_readings, pid, 1, 2, .start_rss_bytes = 1010 * MIB,
		    .end_rss_bytes = 1000 * MIB + heap, .limit_bytes = 2048 * MIB,
		    .cgroup_bytes = 1500 * MIB);
		ADD(&report->ledger, .pid = pid, .place = TT_HOST_PLACE,
		    .settled_ns = 10 * TT_SECOND,
		    .lines[TT_LINE_RSS] = { TT_LEDGER_ABSOLUTE, 1010 * MIB, 1000 * MIB + heap,
					    1000 * MIB + heap, .rise = gain },
		    .outlook = { .growth_bytes = gain,
				 .kind_growth[TT_RESIDENT_HEAP] = gain,
				 .kind = TT_RESIDENT_HEAP,
				 .name = "[heap]",
				 .until_limit_ns = gain ? 30 * TT_SECOND : 0 });
	}
	report->resident_total.start_bytes = (1000 + 10 * count) * MIB;
	report->resident_total.end_bytes = (1090 + 10 * count) * MIB;
}

Test(memory_text, a_process_shows_its_kinds_its_growth_and_its_limit)
{
	make_workers(1, WEIGHTS);
	render();
	expect_line(text, "^Memory +at the end: RSS 1.07 GiB \\(\\+90.0 MiB\\)\n"
			  " +file 1000 MiB, heap 100 MiB; limit 2.00 GiB\n"
			  " +growing: heap \\+9.00 MiB/s; at the limit in about 30.0 s$");
	expect_line(text, "^  kind +name +start +end +change$");
	expect_line(text, "^  file +\\.\\.\\./a-long-directory/weights.gguf +1000 MiB +1000 MiB ");
	expect_line(text, "^  heap +\\[heap\\] +10.0 MiB +100 MiB +\\+90.0 MiB$");
	cr_expect_null(strstr(text, "Heap:"));
	cr_expect_null(strstr(text, "Mappings:"));
	cr_expect_null(strstr(text, "by process"));
}

Test(memory_text, workers_share_rows_and_the_one_that_grows_is_not_left_out)
{
	make_workers(33, WEIGHTS);
	render();
	expect_line(text, "^Memory +at the end: 1.39 GiB \\(\\+90.0 MiB\\) in all");
	expect_line(text, "weights.gguf +32.2 GiB +32.2 GiB +\\+0 B +1000 MiB$");
	expect_line(text, "^RSS, by process\n.*\n  worker .*\\+90.0 MiB +file +heap +39$");
	expect_line(text, "^  RSS +1010 MiB +1.07 GiB +1.07 GiB +39$");
	cr_expect_null(strstr(strstr(text, "weights.gguf") + 1, "weights.gguf"));
}

Test(memory_text, a_path_stays_text)
{
	make_workers(1, "/tmp/\x1b[2J\n\xff");
	render();
	expect_line(text, "^  file +/tmp/\\\\x1b\\[2J\\\\x0a\\\\xff ");
}

Test(memory_text, the_heap_names_its_allocator_and_both_sites)
{
	make_workers(2, WEIGHTS);
	report->quality.took_heap = true;
	for (uint32_t pid = 7; pid <= 8; pid++) {
		ADD(&report->heaps, pid, "jemalloc", "", { TT_EXACT, "" }, .known = true,
		    .live_allocs = 11, .live_bytes = 11 * MIB);
		ADD(&report->heap, pid, .allocs = 10, .bytes = 10 * MIB, .stack = { leak, 2 });
		ADD(&report->heap, pid, .allocs = 1, .bytes = MIB);
	}
	render();
	expect_line(text, "new live heap 22.0 MiB, most at server.py:12 \\(handle\\)$");
	expect_line(text, "^  Allocator jemalloc in 2 processes: 22.0 MiB in 22 blocks");
	expect_line(text, "^  server.py:12 \\(handle\\) +remember \\(libcache.so\\) +20 +20.0 MiB "
			  "+several$");
	expect_line(text, "^  \\(no stack\\) +2 +2.00 MiB +several$");
}

Test(memory_text, an_unknown_allocator_is_no_empty_heap)
{
	const struct tt_coverage unknown = { TT_UNAVAILABLE, "malloc is that of libodd.so" };

	make_workers(1, WEIGHTS);
	report->quality.took_heap = true;
	report->domains[TT_DOMAIN_HEAP] = unknown;
	ADD(&report->heaps, 7, "", "", .coverage = unknown);
	render();
	expect_line(text, "the heap was not seen: its allocator is not known");
	expect_line(text, "^Heap: .*\n  Not seen: malloc is that of libodd.so\n\n");
	cr_expect_null(strstr(text, "live heap"));
}
