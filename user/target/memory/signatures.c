/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/memory/signatures.h"

#include <elf.h>
#include <string.h>

#define PAGE 4096 /* all sizes of pages are multiples of it */
#define IS_MMAPPED 2
#define CHUNK_HEADER 16

/* struct heap_info: the arena, which follows the header of its first heap; the heap before. */
uint64_t tt_malloc_heap_size(const union tt_page_head *head, uint64_t address)
{
	uint64_t arena = head->words[0], previous = head->words[1];
	uint64_t size = head->words[2], writable = head->words[3];
	uint64_t offset = arena % TT_ARENA_HEAP_SIZE;

	if (address % TT_ARENA_HEAP_SIZE || !offset || offset > 64 ||
	    previous % TT_ARENA_HEAP_SIZE || (!previous && arena - offset != address))
		return 0;
	return size && size <= writable && writable <= TT_ARENA_HEAP_SIZE && !(writable % PAGE)
		       ? TT_ARENA_HEAP_SIZE
		       : 0;
}

/* memalign() writes a second header further on, and leaves this one. */
uint64_t tt_malloc_block_size(const union tt_page_head *head)
{
	uint64_t size = head->words[1] - IS_MMAPPED;

	/* Newer versions leave the header out of the size. */
	if (size % PAGE == PAGE - CHUNK_HEADER)
		size += CHUNK_HEADER;
	return head->words[0] || size % PAGE ? 0 : size;
}

size_t tt_python_pool_size(const struct tt_python_pool *pool)
{
	uint64_t block = tt_python_block_size(pool), size = pool->last_offset + block;

	if (block > 512 || (size != 16384 && size != 4096) || pool->next_offset > size ||
	    pool->next_offset <= sizeof(*pool) || (pool->next_offset - sizeof(*pool)) % block)
		return 0;
	return size;
}

uint64_t tt_elf_image_size(const void *start, size_t size)
{
	uint64_t low = UINT64_MAX, high = 0;
	Elf64_Phdr segment;
	Elf64_Ehdr file;

	memcpy(&file, start, sizeof(file));
	if (memcmp(file.e_ident, ELFMAG, SELFMAG) != 0 || file.e_phentsize != sizeof(segment) ||
	    file.e_phoff > size || file.e_phnum > (size - file.e_phoff) / sizeof(segment))
		return 0;
	for (size_t i = 0; i < file.e_phnum; i++) {
		memcpy(&segment, (const char *)start + file.e_phoff + i * sizeof(segment),
		       sizeof(segment));
		if (segment.p_type != PT_LOAD)
			continue;
		low = TT_MIN(low, segment.p_vaddr / PAGE * PAGE);
		high = TT_MAX(high, segment.p_vaddr + segment.p_memsz);
	}
	return high > low ? high - low : 0;
}

/*
 * glibc and musl keep the thread's descriptor at the top. Its layout varies, but it begins with its
 * own address, and has the start and the size of the stack side by side.
 */
uint64_t tt_thread_stack_size(const uint64_t *words, size_t count, uint64_t end)
{
	bool in_descriptor = false;

	for (size_t i = 0; i + 1 < count; i++) {
		in_descriptor |= words[i] == end - (count - i) * sizeof(*words);
		if (in_descriptor && words[i] && words[i] < end && !(words[i] % PAGE) &&
		    words[i + 1] == end - words[i])
			return words[i + 1];
	}
	return 0;
}
