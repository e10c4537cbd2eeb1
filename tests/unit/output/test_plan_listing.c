/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <cjson/cJSON.h>
#include <criterion/criterion.h>

#include "output/json/plan_listing.h"
#include "output/text/plan_listing.h"
#include "sample.h"

#define OPS 3100
#define VIEWS 40

enum {
	OP_PROBE,
	FREE_PROBE
};

static const char *patterns[] = { "op_*" };
static struct tt_pack pack = { .name = "toy" };
static struct tt_probe probes[] = {
	[OP_PROBE] = { .symbols = { patterns, 1, 1 }, .spec.event = TT_EVENT_OP },
	[FREE_PROBE] = { .spec.event = TT_EVENT_FREE },
};
static const struct tt_catalog catalog = { .packs = { &pack, 1, 1 }, .probes = { probes, 2, 2 } };

static struct tt_plan plan;
static struct tt_listed_file modules[] = { { "/lib/toy.so", { &plan, 1, 1 } },
					   { .path = "/a.out" } };
static const struct tt_plan_listing listing = { .modules = { modules, 2, 2 } };
static char *text;

static uint32_t name(const char *stem, int number)
{
	char buffer[64];

	return tt_names_add(&plan.names, buffer,
			    sprintf(buffer, number < 0 ? "%s" : "%s%d", stem, number));
}

static void add_function(uint32_t probe, uint32_t symbol)
{
	struct tt_plan_function function = { probe, symbol, symbol,
					     .first_point = plan.points.count };

	cr_assert_eq(tt_vector_push(&plan.functions, function), 0);
}

static void add_point(uint64_t offset, uint32_t flags, bool emulated)
{
	struct tt_plan_point point = { .offset = offset, .flags = flags, .emulated = emulated };

	cr_assert_eq(tt_vector_push(&plan.points, point), 0);
	tt_vector_last(&plan.functions)->point_count++;
}

static void add_gap(uint32_t symbol, const char *reason)
{
	struct tt_plan_gap gap = { OP_PROBE, symbol, name(reason, -1), TT_GAP_CHOSEN };

	cr_assert_eq(tt_vector_push(&plan.gaps, gap), 0);
}

static void make_plan(void)
{
	add_function(FREE_PROBE, name("release", -1));
	add_point(16, TT_HOOK_ENTRY | TT_HOOK_EXIT, true);
	add_function(FREE_PROBE, name("release_tail", -1));
	add_point(32, TT_HOOK_EXIT, false);
	for (int number = 0; number < OPS; number++) {
		add_function(OP_PROBE, name("op_", number));
		add_point(4096 + 16 * number, TT_HOOK_ENTRY, true);
		add_point(4104 + 16 * number, TT_HOOK_EXIT, false);
	}
	add_gap(name("op_odd", -1), "cannot be decoded");
	for (int number = 0; number < VIEWS; number++)
		add_gap(name("op_view", number), "touches only metadata");
}

static void release(void)
{
	tt_names_clear(&plan.names);
	tt_vector_clear(&plan.functions);
	tt_vector_clear(&plan.points);
	tt_vector_clear(&plan.gaps);
	tt_free(&text);
}

static size_t render_text(bool verbose)
{
	size_t size, lines = 0;
	struct tt_page page = { .stream = open_memstream(&text, &size) };

	tt_plan_listing_write_text(&page, &listing, &catalog, verbose);
	fclose(page.stream);
	for (const char *at = text; *at; at++)
		lines += *at == '\n';
	return lines;
}

TestSuite(listing_output, .init = make_plan, .fini = release);

Test(listing_output, thousands_of_functions_fit_on_a_screen)
{
	cr_expect_leq(render_text(false), 24);
	expect_tidy(text);
	expect_line(text, "pack toy: 3,102 functions at 6,202 sites, 50.0% of them cheap");
	expect_line(text, "^  op +3,100 +50.0% +3,100 functions: op_\\*$");
	expect_line(text, "^  request free +0x10 +1 +100.0% +release$");
	expect_line(text, "left out: cannot be decoded\n +op_odd$");
	expect_line(text, "left out: touches only metadata(\n +op_view.){3}\n +and 37 more$");
	expect_line(text, "^/a.out\n  no pack names this file");
}

Test(listing_output, verbose_lists_everything)
{
	cr_expect_gt(render_text(true), OPS + VIEWS);
	expect_line(text, " op_3099$");
	expect_line(text, " op_view39$");
}

Test(listing_output, json_has_every_function_and_every_gap)
{
	size_t size;
	FILE *stream = open_memstream(&text, &size);
	cJSON *document, *module;

	tt_plan_listing_write_json(stream, &listing, &catalog);
	fclose(stream);
	document = cJSON_Parse(text);
	module = cJSON_GetArrayItem(cJSON_GetObjectItem(document, "modules"), 0);
	cr_expect_eq(cJSON_GetArraySize(cJSON_GetObjectItem(module, "probes")), OPS + 2);
	cr_expect_eq(cJSON_GetArraySize(cJSON_GetObjectItem(module, "left_out")), VIEWS + 1);
	cJSON_Delete(document);

	cJSON_Minify(text);
	cr_expect(strstr(text, "{\"pack\":\"toy\",\"symbol\":\"release\",\"event\":\"free\","
			       "\"name\":\"release\",\"entry\":{\"offset\":16,\"emulated\":true},"
			       "\"exits\":[{\"offset\":16,\"emulated\":true}]}"));
	cr_expect(strstr(text, "\"entry\":null,\"exits\":[{\"offset\":32,\"emulated\":false}]"));
	cr_expect(strstr(text, "{\"path\":\"/a.out\",\"probes\":[],\"left_out\":[]}"));
}
