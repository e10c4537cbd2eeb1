/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "heap_stream.h"

TestSuite(heap_calls, .init = open_with_heap, .fini = stream_close);

Test(heap_calls, a_block_may_be_freed_on_another_thread_and_reused_at_once)
{
	heap_malloc(LEAKY, A, 100);
	stream.thread = 2;
	heap_free(A);
	heap_malloc(BUSY, A, 30);
	heap_free(0);
	heap_free(B);
	expect_heap(.allocations = 2, .frees = 2, .older_frees = 1, .live = 1, .bytes = 30);
	cr_expect_eq(finish_heap()->coverage.status, TT_EXACT);
}

Test(heap_calls, realloc_in_all_its_forms)
{
	heap_realloc(0, 10, A);
	heap_realloc(A, 20, A);
	heap_realloc(A, 30, B);
	heap_realloc(B, UINT64_MAX / 2, 0);
	heap_realloc(C, 40, A);
	heap_realloc(A, 0, 0);
	heap_realloc(C + 64, UINT64_MAX / 2, 0);
	expect_heap(.allocations = 4, .frees = 4, .older_frees = 1, .failures = 2, .live = 1,
		    .bytes = 30);
}

Test(heap_calls, the_old_block_may_be_reused_before_realloc_returns)
{
	heap_malloc(LEAKY, A, 100);
	enter("realloc", INNER, A, 200);
	stream.thread = 2;
	heap_malloc(BUSY, A, 7);
	stream.thread = 1;
	leave("realloc", INNER, B);
	expect_heap(.allocations = 3, .frees = 1, .live = 2, .bytes = 207);
	cr_expect_eq(finish_heap()->coverage.status, TT_EXACT);
}

Test(heap_calls, a_realloc_that_the_end_interrupts_keeps_its_block)
{
	heap_malloc(LEAKY, A, 100);
	enter("realloc", INNER, A, 200);
	expect_heap(.allocations = 1, .live = 1, .bytes = 100);
}

Test(heap_calls, layers_count_once)
{
	enter("new", INNER, 50);
	heap_malloc(LEAKY, A, 64);
	leave("new", INNER, A + 8);

	enter("realloc", INNER, C, 200);
	heap_malloc(LEAKY, B, 200);
	heap_free(C);
	leave("realloc", INNER, B);
	heap_free(B);
	heap_free(B);

	enter("new", INNER, 9);
	heap_malloc(LEAKY, 0, 9);
	leave("new", INNER, 0);
	expect_heap(.allocations = 2, .frees = 2, .older_frees = 1, .failures = 1, .live = 1,
		    .bytes = 50);
	cr_expect_str_eq(finish()->heap.items[0].stack.frames[0].function, "leaky");
}

Test(heap_calls, a_thread_that_empties_its_cache_frees_no_older_block)
{
	heap_malloc(LEAKY, A, 10);
	heap_malloc(LEAKY, B, 10);
	for (int pass = 0; pass < 2; pass++) {
		heap_free(A);
		heap_free(B);
		heap_free(C);
	}
	expect_heap(.allocations = 2, .frees = 3, .older_frees = 1);
}

Test(heap_calls, an_exit_after_a_blind_interval_is_of_no_call_before_it)
{
	struct tt_blind_item item = { stream.time + 3, stream.time + 4, 1,
				      TT_HEAP_FIELD | TT_HEAP_FREES_FIELD };

	heap_malloc(LEAKY, B, 10);
	enter("realloc", INNER, B, MIB);
	must_put(TT_ITEM_BLIND, &item, "a flood");
	stream.time += 2;
	leave("realloc", INNER, A);
	expect_heap(.allocations = 1, .frees = 1);
}

Test(heap_calls, layers_may_share_an_exit)
{
	hit("realloc", TT_HOOK_ENTRY | TT_HOOK_TAIL_CALLS, INNER, .arguments = { 0, 80 });
	enter("malloc", INNER, 80);
	hit("realloc", TT_HOOK_EXIT, INNER, .result = A, .shared = "malloc");
	expect_heap(.allocations = 1, .live = 1, .bytes = 80);
	cr_expect_eq(finish_heap()->coverage.status, TT_EXACT);
}

Test(heap_calls, a_call_that_has_thrown_hides_no_deeper_one)
{
	enter("new", OUTER, UINT64_MAX / 2);
	heap_malloc(LEAKY, A, 100);
	heap_malloc(LEAKY, B, 100);
	heap_free(A);
	expect_heap(.allocations = 2, .frees = 1, .live = 1, .bytes = 100);
}

Test(heap_calls, an_arena_takes_its_blocks_with_it)
{
	for (uint64_t index = 0; index < 1000; index++)
		call("arena_malloc", index % 2 ? B : C, 10, A + 16 * index);
	heap_free(A);
	hit("destroy", TT_HOOK_ENTRY | TT_HOOK_EXIT, INNER, .arguments = { C });
	expect_heap(.allocations = 1000, .frees = 500, .live = 500, .bytes = 5000);
}

Test(heap_calls, a_block_that_is_allocated_again_was_freed_unseen)
{
	heap_malloc(LEAKY, A, MIB);
	heap_malloc(LEAKY, B, 10);
	heap_malloc(BUSY, A + KIB, MIB / 2);
	heap_malloc(BUSY, B, 20);
	expect_heap(.allocations = 4, .live = 2, .bytes = MIB / 2 + 20);
	cr_expect_eq(finish_heap()->coverage.status, TT_INFERRED);
}

Test(heap_calls, blocks_from_before_a_loss_are_unsure)
{
	heap_malloc(LEAKY, A, 100);
	enter("malloc", DEEPEST, 5);
	stream.losses = 2;
	leave("malloc", DEEPEST, C);
	heap_malloc(LEAKY, B, 30);
	expect_heap(.allocations = 2, .live = 2, .bytes = 130);
	cr_expect_eq(finish_heap()->coverage.status, TT_PARTIAL);
	cr_expect_eq(finish()->heap.items[0].unsure_bytes, 100);
}

Test(heap_calls, so_are_all_if_the_last_records_were_lost)
{
	heap_malloc(LEAKY, A, 100);
	stream.losses = 1;
	cr_expect_eq(finish()->heap.items[0].unsure_bytes, 100);
}

Test(heap_calls, an_exec_takes_the_heap_with_it_and_an_exit_leaves_it)
{
	heap_malloc(LEAKY, A, 100);
	exec_process();
	heap_malloc(LEAKY, A, 30);
	end_process();
	expect_heap(.allocations = 2, .live = 1, .bytes = 30);
	cr_expect_eq(finish_heap()->coverage.status, TT_EXACT);
}

Test(heap_calls, a_child_frees_its_own_copy)
{
	heap_malloc(LEAKY, A, 100);
	add_process(2, true);
	heap_free(A);
	expect_heap(.allocations = 1, .live = 1, .bytes = 100);
	cr_expect_eq(finish()->heaps.items[1].older_frees, 1);
}

Test(heap_calls, each_capture_adds_its_blocks_and_the_last_slice_of_a_budget_unsure_ones)
{
	heap_malloc(LEAKY, A, 100);
	end_capture();
	begin_capture();
	heap_malloc(LEAKY, A, 30);
	end_capture();
	must_put(TT_ITEM_LEVEL, (&(struct tt_level_item){ stream.time, TT_LEVEL_FULL, 1000 }),
		 NULL);
	begin_capture();
	heap_malloc(LEAKY, B, 7);
	must_put(TT_ITEM_LEVEL, (&(struct tt_level_item){ stream.time, TT_LEVEL_PAUSED, 1000 }),
		 NULL);
	expect_heap(.allocations = 3, .live = 3, .bytes = 137);
	cr_expect_eq(finish()->heap.items[0].unsure_bytes, 7);
}

Test(heap_calls, earlier_slices_count_only_towards_the_suspects)
{
	end_capture();
	for (uint64_t slice = 1; slice <= 3; slice++) {
		must_put(TT_ITEM_LEVEL,
			 (&(struct tt_level_item){ stream.time, TT_LEVEL_FULL, 1000 }), NULL);
		begin_capture();
		heap_malloc(LEAKY, A, 100 * slice);
		heap_malloc(BUSY, B, 1);
		must_put(TT_ITEM_LEVEL,
			 (&(struct tt_level_item){ stream.time, TT_LEVEL_PAUSED, 1000 }), NULL);
		if (slice < 3)
			end_capture();
	}
	expect_heap(.allocations = 6, .live = 2, .bytes = 301);
	cr_expect_eq(finish_heap()->sliced[0].bytes, 600);
	cr_expect_eq(finish_heap()->sliced[1].bytes, 3);
}

Test(heap_calls, the_limit_of_blocks_is_not_that_of_tensors)
{
	tt_analysis_set_limits(stream.analysis, (struct tt_limits){ 2, 10, 100 });
	for (uint64_t index = 0; index < 3; index++)
		heap_malloc(LEAKY, A + 16 * index, 10);
	allocate(B, 64);
	expect_heap(.allocations = 3, .live = 2, .bytes = 20);
	cr_expect_eq(finish_heap()->coverage.status, TT_PARTIAL);
	expect_requests(.allocs = 1, .live = 1, .bytes = 64);
}

Test(heap_calls, an_op_pays_for_them_and_keeps_its_time)
{
	const struct tt_op_row *op;

	enter_op("add", MIDDLE);
	stream.time += TT_MILLISECOND;
	heap_malloc(LEAKY, A, 10);
	/* As from a signal handler on a stack of its own. */
	hit("heap_free", TT_HOOK_ENTRY | TT_HOOK_EXIT, OUTER, .arguments = { A });
	leave_op(MIDDLE);
	op = op_row(finish(), "add");
	cr_expect_eq(op->self_ns, TT_MILLISECOND + 4);
	cr_expect_eq(op->probe_ns, 3 * EMULATED_NS + STEPPED_NS);
	cr_expect_eq(finish()->quality.estimated_overhead_ns, 3 * EMULATED_NS + 2 * STEPPED_NS);
}

Test(heap_calls, they_break_no_silence_and_are_no_last_events)
{
	struct tt_trigger_item trigger = { .trigger = TT_TRIGGER_STALL, .process = 1 };

	allocate(B, 64);
	stream.time += 5 * TT_SECOND;
	heap_malloc(LEAKY, A, 10);
	cr_expect(tt_analysis_find_stall(stream.analysis, TT_SECOND, stream.time, &trigger));
	must_put(TT_ITEM_TRIGGER, &trigger, NULL);
	cr_expect_eq(finish()->processes.items[0].last_events.count, 1);
}

Test(heap_calls, random_calls_on_threads_agree_with_a_ledger_of_their_own)
{
	enum {
		SLOTS = 64,
		THREADS = 4
	};
	uint64_t sizes[SLOTS] = { 0 }, wanted[THREADS] = { 0 }, bytes = 0;

	seed_random(15);
	for (int step = 0; step < 20000; step++) {
		uint64_t slot = random_below(SLOTS), id = A + slot * MIB;
		uint64_t *open = &wanted[stream.thread = random_below(THREADS)];

		if (*open && !sizes[slot]) {
			leave("realloc", INNER, id);
			sizes[slot] = *open;
			*open = 0;
		} else if (!*open && sizes[slot] && random_below(2)) {
			heap_free(id);
			sizes[slot] = 0;
		} else if (!*open && step < 19000) {
			*open = 1 + random_below(200 * KIB);
			enter("realloc", INNER, sizes[slot] ? id : 0, *open);
			sizes[slot] = 0;
		}
		if (step > 19000 && !(wanted[0] | wanted[1] | wanted[2] | wanted[3]))
			break;
	}
	for (size_t slot = 0; slot < SLOTS; slot++)
		bytes += sizes[slot];
	cr_assert(bytes);
	cr_expect_eq(finish_heap()->live_bytes, bytes);
	cr_expect_eq(finish_heap()->older_frees, 0);
	cr_expect_eq(finish_heap()->coverage.status, TT_EXACT);
}

static uint64_t random_address(void)
{
	return random_below(8) ? random_below(32) * 40 * KIB : -random_below(4);
}

static uint64_t random_size(void)
{
	return random_below(8) ? random_below(8) * 40 * KIB : random_bits();
}

Test(heap_calls, a_stream_that_makes_no_sense_leaves_one_block_at_most_at_each_address)
{
	static const char *const symbols[] = { "malloc",  "realloc",	"arena_malloc", "alloc",
					       "destroy", "sized_free", "note",		"free" };
	const struct tt_heap_totals_row *heap;

	seed_random(16);
	for (int step = 0; step < 100000; step++) {
		struct tt_rss_item sample = { .time = stream.time, .process = 1 };

		stream.thread = random_below(3);
		stream.losses += !random_below(5000);
		at(random_below(FIRST_FREE_FRAME));
		hit(symbols[random_below(TT_ARRAY_SIZE(symbols))],
		    random_below(2) ? TT_HOOK_ENTRY : TT_HOOK_EXIT, random_below(2) ? INNER : OUTER,
		    .arguments = { random_address(), random_size() }, .result = random_address());
		if (!random_below(100))
			must_put(TT_ITEM_RSS, &sample, NULL);
		if (!random_below(20000))
			exec_process();
	}
	heap = finish_heap();
	cr_expect_gt(heap->allocations, 1000);
	cr_expect_leq(heap->live_allocs, 32 + 3);
}
