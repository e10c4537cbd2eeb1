/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Spans: nesting, unwinding and names. */
#include "analysis/core/call.h"

#include <stdio.h>

#include "../stream.h"
#include "analysis/ops/ops.h"

#define at(moment, action) (stream.time = 1000 + (moment), action)

#define expect_op(name, calls, thrown, self, total)                                            \
	do {                                                                                   \
		const struct tt_op_row *row = op_row(finish(), name);                          \
		cr_assert(row->count == (calls) && row->unwound == (thrown) &&                 \
				  row->self_ns == (self) && row->total_ns == (total),          \
			  "%s: %lu calls, %lu unwound, self %lu, total %lu", name, row->count, \
			  row->unwound, row->self_ns, row->total_ns);                          \
	} while (0)
#define self_status() (finish()->coverage[TT_FIELD_OP_SELF].status)

TestSuite(calls, .init = stream_open, .fini = stream_close);

Test(calls, self_time_leaves_out_inner_ops_only)
{
	at(10, enter_op("outer", OUTER));
	at(20, enter("kernel", MIDDLE, 0));
	at(30, allocate(0x1000, 10));
	at(90, leave("kernel", MIDDLE, 0));
	at(110, leave_op(OUTER));
	expect_op("outer", 1, 0, 30, 100);
	expect_op("kernel", 1, 0, 70, 70);
	cr_assert_str_eq(finish()->ops.items[0].name, "kernel");
	cr_assert_eq(finish()->summary.total_op_self_ns, 100);
	cr_assert_eq(finish()->summary.total_wallclock_ns, 100);
}

Test(calls, a_span_needs_both_ends_in_one_capture)
{
	at(10, leave_op(MIDDLE));
	at(20, enter_op("cut", OUTER));
	at(30, enter_op("whole", MIDDLE));
	at(40, leave_op(MIDDLE));
	end_capture();
	at(500, begin_capture());
	at(510, leave_op(OUTER));
	at(520, enter_op("whole", MIDDLE));
	at(525, leave_op(MIDDLE));
	expect_op("whole", 2, 0, 15, 15);
	cr_assert_eq(finish()->ops.count, 1);
	cr_assert_eq(finish()->summary.total_wallclock_ns, 15);
}

Test(calls, the_wallclock_spans_all_processes)
{
	at(10, enter_op("op", OUTER));
	at(50, leave_op(OUTER));
	add_process(2, true);
	at(30, enter_op("op", OUTER));
	at(60, leave_op(OUTER));
	cr_assert_eq(finish()->summary.total_wallclock_ns, 50);
	cr_assert_eq(finish()->summary.total_op_self_ns, 70);
	cr_assert_eq(finish()->processes.items[1].summary.total_wallclock_ns, 30);
}

Test(calls, an_exception_ends_the_ops_that_it_crosses)
{
	at(0, enter_op("catcher", OUTER));
	at(10, hit("run", TT_HOOK_ENTRY | TT_HOOK_TAIL_CALLS, MIDDLE, .name = "crossed"));
	at(30, enter_op("thrower", INNER));
	at(70, catch_at(MIDDLE));
	at(100, leave_op(OUTER));
	expect_op("catcher", 1, 0, 40, 100);
	expect_op("crossed", 1, 1, 20, 60);
	expect_op("thrower", 1, 1, 40, 40);
	cr_assert_eq(self_status(), TT_EXACT);
}

Test(calls, an_op_left_by_a_longjmp_ends_where_it_was_last_seen)
{
	at(0, enter_op("outer", OUTER));
	at(10, enter_op("left", MIDDLE));
	at(29, release(0));
	at(100, leave_op(OUTER));
	expect_op("left", 1, 1, 20, 20);
	expect_op("outer", 1, 0, 80, 100);
	cr_assert_eq(self_status(), TT_INFERRED);
}

Test(calls, tail_calls_share_a_frame_and_an_exit)
{
	at(0, hit("run", TT_HOOK_ENTRY | TT_HOOK_TAIL_CALLS, OUTER, .name = "first"));
	at(10, enter("kernel", OUTER, 0));
	at(50, hit("run", TT_HOOK_EXIT, OUTER, .shared = "kernel"));
	expect_op("first", 1, 0, 10, 50);
	expect_op("kernel", 1, 0, 40, 40);
	cr_assert_eq(self_status(), TT_EXACT);
}

Test(calls, one_exit_ends_a_tail_call_between_functions_of_one_spec)
{
	at(0, hit("run", TT_HOOK_ENTRY | TT_HOOK_TAIL_CALLS, OUTER, .name = "first"));
	at(10, enter_op("second", OUTER));
	at(50, leave_op(OUTER));
	expect_op("first", 1, 0, 10, 50);
	expect_op("second", 1, 0, 40, 40);
}

Test(calls, the_same_entry_at_the_same_frame_is_a_new_call)
{
	at(0, hit("run", TT_HOOK_ENTRY | TT_HOOK_TAIL_CALLS, OUTER, .name = "first"));
	at(10, hit("run", TT_HOOK_ENTRY | TT_HOOK_TAIL_CALLS, OUTER, .name = "second"));
	at(50, leave_op(OUTER));
	expect_op("first", 1, 1, 0, 0);
	expect_op("second", 1, 0, 40, 40);
}

Test(calls, a_fibre_may_exit_on_another_thread)
{
	at(0, enter_op("moved", OUTER));
	stream.thread = 2;
	at(50, leave_op(OUTER));
	expect_op("moved", 1, 0, 50, 50);
}

Test(calls, time_never_runs_backwards)
{
	at(50, enter_op("op", OUTER));
	at(40, leave_op(OUTER));
	expect_op("op", 1, 0, 0, 0);
}

Test(calls, a_loss_drops_open_calls)
{
	enter_op("op", OUTER);
	stream.losses = 3;
	leave_op(OUTER);
	cr_assert_eq(finish()->ops.count, 0);
	cr_assert_eq(finish()->quality.lost_events, 3);
}

Test(calls, hidden_and_conditional_ops_leave_their_time_with_the_parent)
{
	hide(0, "view*");
	at(0, enter_op("parent", OUTER));
	at(10, enter_op("view_as", MIDDLE));
	at(20, enter_op("child", INNER));
	at(30, leave_op(INNER));
	at(40, leave_op(MIDDLE));
	at(50, call("run_if", 0, 0, 0));
	at(60, call("run_late", 0, 0, 0));
	at(70, call("run_if", 1, 0, 0));
	at(80, call("run_late", 0, 0, 1));
	at(100, leave_op(OUTER));
	expect_op("parent", 1, 0, 88, 100);
	expect_op("run_if", 1, 0, 1, 1);
	expect_op("run_late", 1, 0, 1, 1);
	cr_assert_eq(finish()->ops.count, 4);
}

static void run_named(const char *symbol, const char *name)
{
	hit(symbol, TT_HOOK_ENTRY, OUTER, .name = name);
	leave(symbol, OUTER, 0);
}

Test(calls, a_pack_hides_only_its_own_ops_and_only_from_then_on)
{
	run_named("run", "view");
	hide(0, "view");
	run_named("run", "view");
	run_named("loose_run", "view");
	expect_op("view", 2, 0, 2, 2);
}

Test(calls, a_name_that_is_unreadable_or_implausible_is_unknown)
{
	run_named("run", "garbage");
	run_named("run", NULL);
	run_named("run_like", "garbage");
	run_named("run_like", "more garbage");
	run_named("run_like", "ns::add");
	expect_op("(unknown)", 3, 0, 3, 3);
	expect_op("ns::add", 1, 0, 1, 1);
}

Test(calls, names_are_bounded)
{
	for (int number = 0; number < TT_MAX_OP_NAMES + 10; number++) {
		char name[32];

		snprintf(name, sizeof(name), "op%d", number);
		run_named("run", name);
	}
	cr_assert_leq(finish()->ops.count, TT_MAX_OP_NAMES + 1);
	cr_assert_geq(op_row(finish(), "(other)")->count, 10);
	cr_assert_eq(finish()->summary.total_op_self_ns, TT_MAX_OP_NAMES + 10);
}

Test(calls, depth_is_bounded)
{
	for (uint64_t depth = 0; depth < TT_MAX_DEPTH + 10; depth++)
		enter_op("deep", OUTER - depth);
	for (uint64_t depth = TT_MAX_DEPTH + 10; depth--;)
		leave_op(OUTER - depth);
	cr_assert_eq(op_row(finish(), "deep")->count, TT_MAX_DEPTH);
	cr_assert_eq(self_status(), TT_PARTIAL);
}

Test(calls, an_open_call_outlasts_many_short_threads)
{
	at(0, enter_op("long", OUTER));
	for (stream.thread = 2; stream.thread < 2000; stream.thread++)
		call("kernel", 0, 0, 0);
	stream.thread = 1;
	at(9000, leave_op(OUTER));
	expect_op("long", 1, 0, 9000, 9000);
	cr_assert_eq(self_status(), TT_EXACT);
}

static const char *const tree_names[] = { "a", "b", "c", "hidden" };

/* Plays a random tree of calls, and returns how much of its time was that of visible ops. */
static uint64_t play_tree(uint64_t frame, int depth, struct tt_op_row *expected, bool *throwing)
{
	size_t which = random_below(TT_ARRAY_SIZE(tree_names));
	uint64_t start = stream.time += random_below(100), inside = 0;

	enter_op(tree_names[which], frame);
	for (uint64_t left = depth ? random_below(4) : 0; left && !*throwing; left--) {
		inside += play_tree(frame - 16, depth - 1, expected, throwing);
		if (*throwing && random_below(2)) {
			catch_at(frame - 16);
			*throwing = false;
		}
	}
	if (!*throwing) {
		stream.time += random_below(100);
		*throwing = !random_below(8);
	}
	expected[which].count++;
	expected[which].unwound += *throwing;
	expected[which].total_ns += stream.time - start;
	expected[which].self_ns += stream.time - start - inside;
	if (which != TT_ARRAY_SIZE(tree_names) - 1)
		inside = stream.time - start;
	if (!*throwing)
		leave_op(frame);
	return inside;
}

Test(calls, self_times_of_random_trees_add_up)
{
	struct tt_op_row expected[TT_ARRAY_SIZE(tree_names)] = {};
	uint64_t busy = 0;

	hide(0, "hidden");
	for (uint64_t seed = 0; seed < 500; seed++) {
		bool throwing = false;

		seed_random(seed);
		stream.thread = 1 + seed % 3;
		busy += play_tree(OUTER, 6, expected, &throwing);
		if (throwing)
			catch_at(OUTER);
	}
	for (size_t which = 0; which < TT_ARRAY_SIZE(tree_names) - 1; which++)
		expect_op(tree_names[which], expected[which].count, expected[which].unwound,
			  expected[which].self_ns, expected[which].total_ns);
	cr_assert_eq(finish()->summary.total_op_self_ns, busy);
}
