/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Recognises what the owners of anonymous memory write into it. Each returns a size, or 0. */
#pragma once

#include "base/common.h"

/* The header of a pool of CPython's allocator of small objects. */
struct tt_python_pool {
	uint64_t used_blocks, free_block, next, previous;
	uint32_t arena, size_class, next_offset, last_offset;
};

/* The first bytes of a page. */
union tt_page_head {
	uint64_t words[4];
	struct tt_python_pool pool;
};

/* The heap of one of glibc's arenas. It counts what is only reserved. */
#define TT_ARENA_HEAP_SIZE (UINT64_C(64) << 20)
uint64_t tt_malloc_heap_size(const union tt_page_head *head, uint64_t address);

/* A block that glibc's malloc has mapped by itself. */
uint64_t tt_malloc_block_size(const union tt_page_head *head);

/* A pool of CPython's, and each of its blocks. */
#define TT_POOLS_OF_AN_ARENA 64
#define TT_PYTHON_ALIGNMENT 16
size_t tt_python_pool_size(const struct tt_python_pool *pool);

static inline uint64_t tt_python_block_size(const struct tt_python_pool *pool)
{
	return TT_PYTHON_ALIGNMENT * (pool->size_class + UINT64_C(1));
}

/* A loaded ELF file, to the end of its .bss, from the first @size bytes of it. */
uint64_t tt_elf_image_size(const void *start, size_t size);

/* The stack of a thread, running or not, whose last page is @words and ends at @end. */
uint64_t tt_thread_stack_size(const uint64_t *words, size_t count, uint64_t end);
