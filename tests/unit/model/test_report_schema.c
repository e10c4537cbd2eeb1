/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The schema against what the writer of report.json gives. */
#include <cjson/cJSON.h>
#include <criterion/criterion.h>
#include <stdio.h>

#include "../output/sample.h"
#include "analysis/analysis.h"
#include "findings/findings.h"
#include "model/memory/autograd.h"
#include "model/ops/collectives.h"
#include "model/ops/compilations.h"
#include "model/ops/labels.h"
#include "model/ops/layers.h"
#include "model/ops/shapes.h"
#include "model/report_schema.h"
#include "output/json/report.h"

#define ADD(vector, ...) \
	cr_assert_eq(tt_vector_push(vector, (__typeof__(*(vector)->items)){ __VA_ARGS__ }), 0)

static void add_memory(struct tt_report *report)
{
	ADD(&report->resident, .name = "", .deleted = true, .copied_bytes = 1, .hugetlb_bytes = 1);
	ADD(&report->resident_readings, .start_ns = 1, .limit_bytes = 1);
	report->resident_total.end_bytes = 1;
	ADD(&report->heaps, .allocator = "");
	ADD(&report->heap, .allocs = 1);
	ADD(&report->mappings, .count = 1, .name = "", .measured = true);
	ADD(&report->mapping_totals, .pid = 1);
	ADD(&report->python_types, .name = "");
	ADD(&report->python_holders, .objects = 1);
}

static void add_model(struct tt_report *report)
{
	ADD(&report->layers, .name = "");
	ADD(&report->layer_ops, .layer = "", .op = "");
	ADD(&report->op_lines, .op = "", .line = "");
	ADD(&report->autograd, .result_bytes = 1);
	ADD(&report->labels, .name = "");
	ADD(&report->shapes, .op = "", .name = "", .has_flop = true, .flop_ns = 1);
	ADD(&report->shapes.items->inputs, .dtype = "", .known = true);
	ADD(&report->compilations, .count = 1);
	ADD(&report->collectives, .name = "");
	ADD(&report->ranks, .group = "");
	ADD(&report->open_collectives, .name = "", .group = "");
}

static struct tt_report *full_report(void)
{
	static const struct tt_frame frame = { .function = "f", .file = "f.c" };
	struct tt_report *report = sample_report("op");
	struct tt_ledger_row ledger = {
		.limit_bytes = 1,
		.outlook = { .growth_bytes = 1,
			     .name = "",
			     .has_headroom = true,
			     .until_limit_ns = 1 },
	};

	sample_add_device_memory(report);
	add_model(report);
	report->allocators.items[0].reserved.known = true;
	report->past_limits.skipped_stacks = report->unlisted_processes = 1;
	report->unlisted_stalls.count = 1;
	report->recorder = (struct tt_recorder_row){ .last_ns = 1, .trigger = "oom" };
	report->budget.allowed = 1;
	report->processes.items[0].outcome.ended = true;
	report->live.items[0].stack = (struct tt_stack){ &frame, 1 };
	for (enum tt_line line = 0; line < TT_LINE_COUNT; line++)
		ledger.lines[line].basis = TT_LEDGER_ABSOLUTE;
	cr_assert_eq(tt_vector_push(&report->ledger, ledger), 0);
	ADD(&report->processes, .name = "", .outcome = { .ended = true, .signal = 9 });
	ADD(&report->budget.cuts, .paused = true);
	ADD(&report->marks, .name = "");
	ADD(&report->steps, .pack = "");
	ADD(&report->phases, .kind = { .pack = "", .name = "" }, .tokens = 1);
	ADD(&report->tokens, .pack = "");
	ADD(&report->slow_steps, .kind = { .pack = "", .name = "" }, .own.tokens = 1,
	    .usual = { .duration_ns = 1, .tokens = 1 });
	ADD(&report->slow_steps.items->differences, .name = "");
	ADD(&report->graphs, .backend = "");
	ADD(&report->nodes, .op = "", .name = "");
	report->sampling.period_ns = 1;
	ADD(&report->time, .name = "");
	ADD(&report->hotspots, .op = "");
	ADD(&report->sampled_ops, .name = "");
	ADD(&report->cpus, .quota_cpus = 1);
	add_memory(report);
	ADD(&report->kernels, .name = "");
	ADD(&report->copies, .count = 1);
	ADD(&report->streams, .id = 1);
	ADD(&report->syncs, .op = "");
	ADD(&report->stalls, .name = "");
	ADD(&report->open_waits, .op = "");
	ADD(&report->threads, .name = "", .state = "", .system_call = "", .channel = "", .sync = "",
	    .op = "");
	ADD(&report->checks, .kind = "", .unseen = "");
	cr_assert_eq(tt_vector_push(&report->stack_notes, ""), 0);
	report->incomplete = "";
	report->capturing = true;
	tt_domains_finish(report->domains, report->coverage);
	return report;
}

static cJSON *full_document(void)
{
	tt_cleanup(tt_report_free) struct tt_report *report = full_report();
	tt_autofree char *text = NULL;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	tt_report_write_json(stream, report);
	fclose(stream);
	return cJSON_Parse(text);
}

static bool is_a_figure(const char *key)
{
	static const char *const others[] = { "format_version", "pid",	"first_pid", "tid",
					      "device",		"line", "start_ns",  "end_ns",
					      "time_ns" };

	for (size_t index = 0; key && index < TT_ARRAY_SIZE(others); index++)
		if (!strcmp(key, others[index]))
			return false;
	return true;
}

static void expect_known(const char *part_name, const char *path, const cJSON *node)
{
	const struct tt_schema_field *part = tt_report_section(part_name);
	const cJSON *child;

	/* No rule can name a figure of a list inside a row. */
	if (!strcmp(path, "differences"))
		return;
	if (cJSON_IsNumber(node) && is_a_figure(node->string))
		cr_expect(part && tt_schema_figure(part, *path ? path : "count").field,
			  "%s.%s is not in the schema", part_name, path);
	cJSON_ArrayForEach(child, node) {
		char longer[256];

		snprintf(longer, sizeof(longer), "%s%s%s", path, *path && child->string ? "." : "",
			 child->string ?: "");
		expect_known(part_name, longer, child);
	}
}

Test(schema, has_every_number_of_a_report)
{
	cJSON *document = full_document(), *part;

	cr_assert_not_null(document);
	cJSON_ArrayForEach(part, document) {
		cr_expect(part->child || !cJSON_IsArray(part), "add a row of %s to full_report()",
			  part->string);
		expect_known(part->string, "", part);
	}
	tt_schema_each(known, tt_report_sections)
		cr_expect(cJSON_HasObjectItem(document, known->name), "no report has %s",
			  known->name);
	cJSON_Delete(document);
}

Test(schema, has_the_kinds_of_finding_that_are_checked)
{
	const struct tt_finding_kind *kind = tt_finding_kinds;
	tt_cleanup(tt_analysis_free) struct tt_analysis *analysis = NULL;
	tt_cleanup(tt_report_free) struct tt_report *report = NULL;

	cr_assert_eq(tt_analysis_new(&analysis) ?: tt_analysis_report(analysis, &report) ?: tt_findings_draw(report), 0);
	tt_vector_each(check, &report->checks)
		cr_assert_str_eq(kind++->name ?: "", check->kind);
	cr_expect_null(kind->name);
}

static void expect_described(const struct tt_schema_field *fields)
{
	tt_schema_each(field, fields) {
		if (field->name)
			cr_expect(field->help && field->help[strlen(field->help) - 1] == '.',
				  "%s needs a sentence of help", field->name);
		expect_described(field->members);
	}
}

Test(schema, describes_each_field_and_has_room_for_each_figure)
{
	struct tt_schema_figures figures;

	expect_described(tt_report_sections);
	tt_schema_each(section, tt_report_sections) {
		tt_schema_figures(section, &figures);
		cr_expect_lt(figures.count, TT_MAX_FIGURES, "%s", section->name);
		for (size_t index = 0; index < figures.count; index++)
			cr_expect_lt(strlen(figures.items[index].path) + 1,
				     sizeof(figures.items->path));
		for (size_t index = 0; index < 2 && section->keys[index]; index++)
			cr_expect(tt_schema_find(section->members, section->keys[index]), "%s",
				  section->name);
	}
}

Test(schema, has_the_summary_in_the_order_of_the_public_header)
{
	const struct tt_schema_field *summary = tt_report_section("summary")->members;

	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		cr_expect_str_eq(summary[field].name, tt_field_name(field));
}
