/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>

#include "analysis/core/stacks.h"
#include "session/stacks/merge.h"

#define CODE 7
#define PYTHON_FRAMES 180
#define FRAME_SIZE 64

static int put_frame(void *stacks, const struct tt_item *item)
{
	return tt_stacks_add_frame(stacks, item->data, item->text);
}

/* Python frames have called so many native ones. Returns whether the stack counts as whole. */
static bool merge_under(size_t callees, const char *outermost)
{
	static const struct tt_frame_source source = { .function = "descend", .file = "tree.c" };
	static struct tt_native_stack native;
	struct tt_stacks stacks = { 0 };
	struct tt_sink sink = { put_frame, &stacks };
	struct tt_catalog catalog = { 0 };
	struct tt_symbolizer symbolizer = { .frames.sink = &sink, .python.catalog = &catalog };
	struct tt_python_sample python = { .count = PYTHON_FRAMES };
	size_t size = sizeof(struct tt_python_code);
	tt_autofree struct tt_record *record = calloc(1, sizeof(*record) + size);
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct tt_merged merged;
	struct tt_stack stack;

	record->attached = size;
	*(struct tt_python_code *)record->values =
		(struct tt_python_code){ .key = CODE, .name = { 1, 1, "f" } };
	cr_assert_eq(tt_python_cache_put_code(&symbolizer.python, record), 0);
	for (size_t i = 0; i < PYTHON_FRAMES; i++)
		python.frames[i].code = CODE;
	python.frames[PYTHON_FRAMES - 1].entry = callees * FRAME_SIZE + 1;
	for (native.count = 0; native.count <= callees; native.count++)
		native.frames[native.count] =
			(struct tt_native_frame){ .source = &source,
						  .symbol = "",
						  .stack_start = native.count * FRAME_SIZE,
						  .stack_end = (native.count + 1) * FRAME_SIZE };
	cr_assert_eq(
		tt_merge(&symbolizer, 0, &(struct tt_snapshot){ 0 }, &native, &python, &merged), 0);
	stack = tt_stacks_view(&stacks, merged.stack, frames);
	cr_assert_eq(stack.count, TT_MAX_STACK_DEPTH);
	cr_expect_str_eq(frames[stack.count - 1].function, outermost);
	tt_symbolizer_clear(&symbolizer);
	tt_stacks_clear(&stacks);
	return merged.whole;
}

Test(merge, a_stack_with_more_frames_than_a_report_holds_says_that_it_is_cut)
{
	cr_expect(merge_under(TT_MAX_STACK_DEPTH - PYTHON_FRAMES, "f"));
	cr_expect_not(merge_under(TT_MAX_STACK_DEPTH - PYTHON_FRAMES + 1, TT_CUT_FRAME));
}
