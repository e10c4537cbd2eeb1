/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Adds an allocator's calls, and some stacks for them, to the stream of stream.h. */
#pragma once

#include "../stream.h"
#include "base/clock.h"

#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define A UINT64_C(0x10000000)
#define B UINT64_C(0x20000000)
#define C UINT64_C(0x30000000)

enum {
	MAIN = 1,
	LEAKY,
	BUSY,
	FIRST_FREE_FRAME
};

static inline void add_frame(uint32_t number, uint32_t caller, uint32_t flags, const char *text)
{
	must_put(TT_ITEM_FRAME,
		 (&(struct tt_frame_item){ number, caller, 10 * number, .flags = flags }), text);
}

static inline void open_with_heap(void)
{
	stream_open_with(
		"{ 'name': 'heap', 'modules': ['libheap.so'], 'probes': ["
		"{ 'symbol': 'malloc', 'event': 'heap_alloc', 'id': 'ret', 'size': 'arg0' },"
		"{ 'symbol': 'new', 'event': 'heap_alloc', 'id': 'ret', 'size': 'arg0' },"
		"{ 'symbol': 'realloc', 'event': 'heap_alloc', 'id': 'ret', 'size': 'arg1',"
		"  'old': 'arg0' },"
		"{ 'symbol': 'arena_malloc', 'event': 'heap_alloc', 'id': 'ret', 'size': 'arg1',"
		"  'arena': 'arg0' },"
		"{ 'symbol': 'destroy', 'event': 'heap_free', 'arena': 'arg0' },"
		"{ 'symbol': 'sized_free', 'event': 'heap_free', 'id': 'arg0', 'size': 'arg1' },"
		"{ 'symbol': 'heap_free', 'event': 'heap_free', 'id': 'arg0' }] }");
	add_frame(MAIN, 0, TT_FRAME_OWN, "main\n/app/main.cpp");
	add_frame(LEAKY, MAIN, TT_FRAME_OWN, "leaky\n/app/main.cpp");
	add_frame(BUSY, MAIN, TT_FRAME_OWN, "busy\n/app/main.cpp");
}

/* For the next record. */
static inline void at(uint32_t stack)
{
	must_put(TT_ITEM_RECORD_STACK, &(struct tt_record_stack_item){ stack }, NULL);
}

#define DEEPEST (INNER - 0x1000)
#define heap_malloc(stack, id, bytes)            \
	do {                                     \
		at(stack);                       \
		enter("malloc", DEEPEST, bytes); \
		leave("malloc", DEEPEST, id);    \
	} while (0)
#define heap_realloc(old, bytes, id) call("realloc", old, bytes, id)
#define heap_free(id) hit("heap_free", TT_HOOK_ENTRY | TT_HOOK_EXIT, DEEPEST, .arguments = { id })

static inline const struct tt_heap_totals_row *finish_heap(void)
{
	const struct tt_report *report = finish();

	cr_assert(report->heaps.count);
	return report->heaps.items;
}

struct heap_figures {
	uint64_t allocations, frees, older_frees, failures, live, bytes, tensor_bytes;
};

static inline void check_heap(struct heap_figures expected, const char *where)
{
	const struct tt_heap_totals_row *row = finish_heap();
	struct heap_figures seen = { row->allocations, row->frees,	 row->older_frees,
				     row->failures,    row->live_allocs, row->live_bytes,
				     row->tensor_bytes };

	cr_expect(!memcmp(&seen, &expected, sizeof(seen)), "%s: saw %lu %lu %lu %lu %lu %lu %lu",
		  where, seen.allocations, seen.frees, seen.older_frees, seen.failures, seen.live,
		  seen.bytes, seen.tensor_bytes);
}

/* Finishes, and checks every figure: those left out must be 0. */
#define expect_heap(...) check_heap((struct heap_figures){ __VA_ARGS__ }, WHERE(__LINE__))
