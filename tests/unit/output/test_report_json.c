/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <cjson/cJSON.h>
#include <criterion/criterion.h>

#include "output/json/report.h"
#include "sample.h"

static struct tt_report *report;
static cJSON *document;
static char *text;

static void render(void)
{
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	tt_report_write_json(stream, report);
	fclose(stream);
	document = cJSON_ParseWithOpts(text, NULL, true);
	cr_assert_not_null(document, "%s", text);
}

static void release(void)
{
	tt_report_free(&report);
	cJSON_Delete(document);
	tt_free(&text);
}

static cJSON *member(const cJSON *object, const char *key)
{
	return cJSON_GetObjectItemCaseSensitive(object, key);
}

/* Single quotes in @expected stand for double ones. */
static void expect_json(const cJSON *item, const char *expected)
{
	tt_autofree char *printed = cJSON_PrintUnformatted(item);

	cr_assert_not_null(printed, "nothing in place of %s", expected);
	for (char *quote = printed; (quote = strchr(quote, '"'));)
		*quote = '\'';
	cr_expect_str_eq(printed, expected);
}

TestSuite(report_json, .fini = release);

Test(report_json, has_the_summary_and_its_coverage)
{
	const cJSON *summary, *coverage;

	report = sample_report("x");
	render();
	summary = member(document, "summary");
	coverage = member(document, "coverage");
	expect_json(member(document, "format_version"), "1");
	cr_expect_eq(cJSON_GetArraySize(summary), 17);
	cr_expect_eq(cJSON_GetArraySize(coverage), 15);
	expect_json(member(summary, "total_frees"), "48190");
	expect_json(member(summary, "alloc_free_balanced"), "false");
	expect_json(member(summary, "segment_alloc_free_balanced"), "true");
	expect_json(member(summary, "request_pairing"),
		    "{'live_at_end_allocs':26,'live_at_end_bytes':1572864,'freed_pre_window':7,"
		    "'double_frees':1,'unattributed_allocs':5,'unattributed_frees':2}");
	expect_json(member(coverage, "total_waits"),
		    "{'status':'unavailable','reason':'no device is traced'}");
	cr_expect(cJSON_Compare(summary, member(member(document, "processes")->child, "summary"),
				true));
}

Test(report_json, has_the_lists)
{
	report = sample_report("x");
	render();
	expect_json(member(document, "quality"),
		    "{'events':250000,'lost_events':12,'unproven_frees':4,'replaced_allocs':6,'"
		    "opaque_graphs':0,"
		    "'estimated_overhead_ns':125000000,'estimated_overhead_share':0.025,"
		    "'took_stacks':false,'took_heap':false,'took_shapes':false,"
		    "'ran_collector':false}");
	expect_json(member(document, "command"), "{'exit_status':3}");
	expect_json(member(document, "ops")->child->next,
		    "{'name':'x','count':360,'self_ns':1000000000,'total_ns':1000000000,"
		    "'p50_ns':950,'p99_ns':12000,'unwound':2,'probe_ns':0,'cpu_wait_ns':0,'gil_ns':"
		    "0,'net_ns':1000000000,'mostly_probes':false}");
	expect_json(member(document, "live")->child,
		    "{'pid':7,'tier':'segment','memory':'host','device':null,"
		    "'allocs':2,'bytes':67108864,'op':'','least_bytes':1048576,'most_bytes':"
		    "66060288,'oldest_age_ns':4000000000,'newest_age_ns':3000000000,'stack':[]}");
	expect_json(member(document, "double_frees"),
		    "[{'pid':7,'tier':'request','memory':'host','device':null,"
		    "'id':'0xffff8000dead0000','allocated':null,"
		    "'freed':{'time_ns':1001000000000,'tid':8,'op':'x','stack':[]},"
		    "'freed_again':{'time_ns':1002000000000,'tid':9,'op':'','stack':[]}}]");
	expect_json(member(document, "kernels"), "[]");
	expect_json(member(document, "syncs"), "[]");
	expect_json(member(document, "gaps"), "[{'pid':7,'reason':'x','events':['free']}]");
	expect_json(member(document, "findings"),
		    "[{'kind':'double_free','message':'x','pid':0,'advice':'look','stack':[]}]");
	expect_line(text, "\"largest_bytes\": 18446744073709551615,");
}

Test(report_json, a_killed_command_has_a_signal_and_no_status)
{
	report = sample_report("x");
	report->command.signal = 9;
	render();
	expect_json(member(document, "command"), "{'signal':9}");
}

Test(report_json, a_running_command_has_no_outcome)
{
	report = sample_report("x");
	report->command.ended = false;
	render();
	cr_expect_null(member(document, "command"));
}

Test(report_json, strings_come_back_but_for_what_is_not_utf8)
{
	report = sample_report("\"\\\n\033\xc2\x9b\U0001f600\xff\xe2");
	render();
	cr_expect_str_eq(member(member(document, "processes")->child, "name")->valuestring,
			 "\"\\\n\033\xc2\x9b\U0001f600\ufffd\ufffd");
	cr_expect_null(strpbrk(text, "\033\x9b"));
}

Test(report_json, has_memory_by_place_and_null_for_what_is_not_known)
{
	report = sample_report("x");
	sample_add_device_memory(report);
	render();
	expect_json(member(document, "memory")->child->next,
		    "{'pid':7,'tier':'segment','memory':'pinned','device':null,'allocations':1,"
		    "'frees':1,'allocated_bytes':1048576,'live_allocs':0,'live_bytes':0,"
		    "'peak_bytes':1048576}");
	expect_json(member(document, "allocators"),
		    "[{'pid':7,'memory':'device','device':1,'allocated_bytes':2097152,"
		    "'reserved_bytes':null,'peak_allocated_bytes':4194304,"
		    "'peak_reserved_bytes':null}]");
}
