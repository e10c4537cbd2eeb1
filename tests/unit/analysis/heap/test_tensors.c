/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "heap_stream.h"

TestSuite(heap_tensors, .init = open_with_heap, .fini = stream_close);

Test(heap_tensors, one_that_is_reported_after_its_malloc_is_left_out_and_has_its_stack)
{
	heap_malloc(LEAKY, A, 4000);
	call("note", A, 4000, 0);
	expect_heap(.tensor_bytes = 4000);
	expect_requests(.allocs = 1, .live = 1, .bytes = 4000);
	cr_expect_str_eq(finish()->live.items[0].stack.frames[0].function, "leaky");
}

Test(heap_tensors, so_is_one_that_is_reported_inside_its_malloc)
{
	enter("malloc", MIDDLE, 4000);
	call("note", A, 4000, 0);
	leave("malloc", MIDDLE, A);
	expect_heap(.tensor_bytes = 4000);
}

Test(heap_tensors, one_may_follow_a_header)
{
	enter("alloc", INNER, 100);
	heap_malloc(LEAKY, A, 164);
	heap_malloc(BUSY, B, 100);
	leave("alloc", INNER, A + 64);
	expect_heap(.allocations = 1, .live = 1, .bytes = 100, .tensor_bytes = 164);
}

Test(heap_tensors, one_may_be_known_by_a_handle)
{
	enter("alloc", INNER, MIB);
	heap_malloc(LEAKY, A, MIB + 32);
	heap_malloc(BUSY, B, 100);
	leave("alloc", INNER, B);
	expect_heap(.allocations = 1, .live = 1, .bytes = 100, .tensor_bytes = MIB + 32);
}

Test(heap_tensors, a_pool_is_left_out_however_late_it_serves_one)
{
	heap_malloc(LEAKY, A, 16 * MIB);
	stream.thread = 2;
	allocate(A + MIB, 4000);
	release(A + MIB);
	expect_heap(.tensor_bytes = 16 * MIB);
}

Test(heap_tensors, one_from_an_older_pool_takes_no_block_of_its_size)
{
	heap_malloc(LEAKY, A, MIB);
	allocate(B, MIB);
	call("device_alloc", MIB, 0, A);
	expect_heap(.allocations = 1, .live = 1, .bytes = MIB);
}

Test(heap_tensors, their_frees_are_not_the_heap_s)
{
	heap_malloc(LEAKY, A, 4000);
	call("note", A, 4000, 0);
	release(A);
	heap_free(A);
	release(B);
	heap_free(B);
	expect_heap(.frees = 0);
}

Test(heap_tensors, a_block_that_outlives_its_tensor_is_listed)
{
	heap_malloc(LEAKY, A, 4000);
	call("note", A, 4000, 0);
	release(A);
	stream.time += TT_SECOND;
	heap_malloc(LEAKY, B, 500);
	call("note", B, 500, 0);
	release(B);
	expect_heap(.allocations = 1, .live = 1, .bytes = 4000, .tensor_bytes = 500);
}
