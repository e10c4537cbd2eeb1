/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Collectives whose transfers end in any order, and their matching across ranks. */
#include "../stream.h"
#include "model/ops/collectives.h"

#define CALLER 1
#define WORKER 2

/* clang-format off */
static const char pack[] =
	"{ 'name': 'job', 'modules': ['libjob.so'], 'probes': ["
	"{ 'symbol': 'reduce', 'event': 'collective', 'name': 'reduce', 'handle': 'ret',"
	"  'sequence': 'arg0', 'group_rank': 'arg1', 'group_size': 2 },"
	"{ 'symbol': 'wrap', 'event': 'collective', 'name': 'wrap', 'handle': 'ret' },"
	"{ 'symbol': 'meet', 'event': 'collective', 'name': 'meet', 'size': 8,"
	"  'sequence': 'arg0', 'group_rank': 'arg1', 'group_size': 2 },"
	"{ 'symbol': 'begin', 'event': 'transfer_begin', 'handle': 'arg0' },"
	"{ 'symbol': 'buffer', 'event': 'transfer_buffer', 'size': 'arg0' },"
	"{ 'symbol': 'end', 'event': 'transfer_end', 'handle': 'arg0', 'ok': 'arg1' }] }";
/* clang-format on */

static void open_job(void)
{
	stream_open_with(pack);
}

TestSuite(collectives, .init = open_job, .fini = stream_close);

#define instant(symbol, ...) \
	hit(symbol, TT_HOOK_ENTRY | TT_HOOK_EXIT, INNER, .arguments = { __VA_ARGS__ })

/* It takes 100 ns and a few records. */
static void transfer(uint64_t handle, uint64_t bytes, bool ok)
{
	stream.thread = WORKER;
	instant("begin", handle);
	instant("buffer", bytes);
	instant("buffer", 9999);
	stream.time += 100;
	instant("end", handle, ok);
	stream.thread = CALLER;
}

static const struct tt_collective_row *only_row(void)
{
	const struct tt_report *report = finish();

	cr_assert_eq(report->collectives.count, 1);
	return report->collectives.items;
}

Test(collectives, a_transfer_may_end_before_or_after_its_call)
{
	const struct tt_collective_row *row;

	call("reduce", 0, 0, 0xa0);
	transfer(0xa0, 10, true);
	enter("reduce", INNER, 1, 0);
	transfer(0xa0, 20, true);
	leave("reduce", INNER, 0xa0);
	row = only_row();
	cr_expect(row->count == 2 && row->timed == 2 && row->bytes == 30);
	cr_expect_eq(row->total_ns, 105 + 104);
}

Test(collectives, a_transfer_from_before_the_window_is_no_later_calls)
{
	transfer(0xa0, 10, true);
	call("reduce", 0, 0, 0xa0);
	cr_expect_eq(finish()->collectives.count, 0);
	cr_expect_eq(finish()->open_collectives.count, 1);
}

Test(collectives, one_that_is_made_of_others_ends_with_the_last)
{
	const struct tt_collective_row *row;

	enter("wrap", OUTER, 0);
	call("reduce", 0, 0, 0xa0);
	call("reduce", 1, 0, 0xb0);
	leave("wrap", OUTER, 0xc0);
	transfer(0xb0, 20, true);
	transfer(0xa0, 10, true);
	row = only_row();
	cr_expect_str_eq(row->name, "wrap");
	cr_expect(row->count == 1 && row->bytes == 30 && row->total_ns > 200);
}

Test(collectives, one_that_fails_is_listed_apart)
{
	const struct tt_collective_row *row;

	call("reduce", 0, 0, 0xa0);
	transfer(0xa0, 10, false);
	row = only_row();
	cr_expect(row->failed == 1 && !row->count && !row->bytes);
}

Test(collectives, one_whose_end_is_never_seen_has_no_time_or_size)
{
	const struct tt_collective_row *row;

	call("reduce", 0, 0, 0xa0);
	call("reduce", 1, 0, 0xa0);
	row = only_row();
	cr_expect(row->count == 1 && !row->timed && row->unsized == 1);
}

static void connect(uint32_t one, uint32_t other)
{
	must_put(TT_ITEM_PEER, (&(struct tt_peer_item){ one, other }), NULL);
	must_put(TT_ITEM_PEER, (&(struct tt_peer_item){ other, one }), NULL);
}

/* The second comes 50 ns after the first. An odd process is rank 0. */
static void meet(uint32_t sequence, uint32_t first, uint32_t second)
{
	stream.process = first;
	enter("meet", INNER, sequence, !(first % 2));
	stream.time += 49;
	stream.process = second;
	call("meet", sequence, !(second % 2), 0);
	stream.process = first;
	leave("meet", INNER, 0);
}

static void expect_rank(uint32_t process, uint64_t matched, uint64_t last)
{
	const struct tt_report *report = finish();

	tt_vector_each(row, &report->ranks) {
		if (row->pid != PID_OF(process))
			continue;
		cr_expect_eq(row->matched, matched);
		cr_expect_eq(row->last, last);
		cr_expect_eq(row->awaited_ns, 50 * last);
		cr_expect_eq(row->waited_ns, 50 * (matched - last));
		return;
	}
	cr_assert_fail("no row");
}

Test(collectives, like_jobs_stay_apart_for_longer_than_a_ring_and_past_the_counters_end)
{
	for (uint32_t process = 2; process <= 4; process++)
		add_process(process, true);
	for (uint32_t lap = 0; lap < 10000; lap++) {
		meet(lap - 5000, 1, 2);
		meet(lap - 5000, 4, 3);
		if (lap == 100) {
			connect(1, 2);
			connect(3, 4);
		}
	}
	expect_rank(1, 10000, 0);
	expect_rank(2, 10000, 10000);
	expect_rank(3, 10000, 10000);
	expect_rank(4, 10000, 0);
}

Test(collectives, a_group_that_is_made_anew_counts_from_zero_again)
{
	add_process(2, true);
	connect(1, 2);
	for (uint32_t lap = 0; lap < 30; lap++)
		meet(lap % 10, 1, 2);
	expect_rank(2, 30, 30);
}

Test(collectives, ranks_that_are_not_connected_are_of_different_jobs)
{
	add_process(2, true);
	meet(0, 1, 2);
	expect_rank(2, 0, 0);
	cr_expect_eq(finish()->domains[TT_DOMAIN_RANKS].status, TT_UNAVAILABLE);
}

Test(collectives, unless_they_exited_before_that_could_be_read)
{
	add_process(2, true);
	meet(0, 1, 2);
	end_process();
	stream.process = 2;
	end_process();
	expect_rank(2, 1, 1);
}

Test(collectives, their_library_is_listed_if_it_is_alone_or_was_called)
{
	const struct tt_process_item process = { 1, PID_OF(1) };
	const struct tt_report *report;

	stream_open_with("{ 'name': 'ccl', 'modules': ['libccl.so'], 'probes': ["
			 "{ 'symbol': 'sum', 'event': 'collective', 'name': 'sum' }] }");
	must_put(TT_ITEM_PACK, &process, "ccl");
	cr_expect_eq(finish()->processes.items->packs.count, 1);
	must_put(TT_ITEM_PACK, &process, "main");
	report = finish();
	cr_assert_eq(report->processes.items->packs.count, 1);
	cr_expect_str_eq(report->processes.items->packs.items[0], "main");
	begin_capture();
	call("sum", 0, 0, 0);
	cr_expect_eq(finish()->processes.items->packs.count, 2);
}

Test(collectives, an_inner_call_that_ends_last_changes_nothing)
{
	hit("wrap", TT_HOOK_ENTRY | TT_HOOK_TAIL_CALLS, .frame = OUTER);
	call("reduce", 0, 0, 0xa0);
	enter("reduce", OUTER, 1, 0);
	leave("wrap", OUTER, 0xa0);
	leave("reduce", OUTER, 0xa0);
	transfer(0xa0, 10, true);
	cr_expect(only_row()->timed == 1 && only_row()->bytes == 10);
}
