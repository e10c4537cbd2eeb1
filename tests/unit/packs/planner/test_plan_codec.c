/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "arch/architecture.h"
#include "packs/planner/plan_codec.h"
#include "tests/unit/packs/catalog.h"

#define FILE_SIZE 4096

static struct tt_catalog catalog;
static struct tt_plan plan;

static void set_up(void)
{
	add_pack(&catalog, PACK_OF("{'symbol': 'run', 'event': 'op'}"));
	tt_plan_clear(&plan);
	tt_names_add(&plan.names, "run", 3);
	tt_vector_push(&plan.functions, (struct tt_plan_function){ .symbol = 1, .point_count = 2 });
	tt_vector_push(&plan.points, (struct tt_plan_point){ .offset = 8, .flags = TT_HOOK_ENTRY });
	tt_vector_push(&plan.points, (struct tt_plan_point){ .offset = 9, .flags = TT_HOOK_EXIT });
	tt_vector_push(&plan.gaps, (struct tt_plan_gap){ .symbol = 1, .reason = 1 });
	tt_vector_push(&plan.entries, (struct tt_plan_entry){ .key = 7, .name = 1 });
}

TestSuite(plan_codec, .init = set_up);

static int round_trip(size_t cut)
{
	struct tt_plan_request request = { .catalog = &catalog, .pack = catalog.packs.items };
	tt_cleanup(tt_plan_clear) struct tt_plan received = { 0 };
	tt_cleanup(tt_answer_clear) tt_answer answer = { 0 };

	cr_assert_eq(tt_plan_write(&plan, &answer), 0);
	return tt_plan_read(answer.items, answer.count - TT_MIN(cut, answer.count), &request,
			    FILE_SIZE, &received);
}

#define REFUSES(field, value)                                        \
	do {                                                         \
		__auto_type before = plan.field;                     \
		plan.field = (value);                                \
		cr_expect_eq(round_trip(0), -EBADMSG, "%s", #field); \
		plan.field = before;                                 \
	} while (0)

Test(plan_codec, takes_only_the_whole)
{
	cr_assert_eq(round_trip(0), 0);
	for (size_t cut = 1; cut < 200; cut++)
		cr_assert_eq(round_trip(cut), -EBADMSG);
}

Test(plan_codec, checks_functions_gaps_and_entries)
{
	REFUSES(functions.items[0].probe, 1);
	REFUSES(functions.items[0].symbol, 2);
	REFUSES(functions.items[0].name, 2);
	REFUSES(functions.items[0].arguments, 1);
	REFUSES(functions.items[0].first_point, 1);
	REFUSES(functions.items[0].point_count, 1);
	REFUSES(functions.items[0].point_count, UINT32_MAX);
	REFUSES(gaps.items[0].probe, 1);
	REFUSES(gaps.items[0].reason, 2);
	REFUSES(gaps.items[0].kind, TT_GAP_FLAW + 1);
	REFUSES(entries.items[0].probe, UINT32_MAX);
	REFUSES(entries.items[0].name, 2);
}

Test(plan_codec, checks_points)
{
	REFUSES(points.items[1].offset, FILE_SIZE);
	REFUSES(points.items[1].semaphore, 16);
	REFUSES(points.items[1].import, 2);
	REFUSES(points.items[1].flags, 0);
	REFUSES(points.items[1].flags, TT_HOOK_EXIT | TT_HOOK_ATTACHMENT);
	REFUSES(points.items[1].flags, TT_HOOK_EXIT | TT_HOOK_RETURN_PROBE);
	REFUSES(points.items[1].jump.source.base, tt_architecture.saved_registers + 1);
	REFUSES(points.items[1].jump.source.index, tt_architecture.saved_registers + 1);
	REFUSES(points.items[1].jump.loads, TT_MAX_JUMP_LOADS + 1);
	REFUSES(points.items[1].jump.data_size, TT_MAX_DISPATCHER_DATA + 1);
}
