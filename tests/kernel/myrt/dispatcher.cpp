/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Exports that end in a jump through a pointer, in each of the ways that compilers make one. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KEPT_APART __attribute__((noipa))

using allocator = uintptr_t (*)(size_t);

static uintptr_t next_block = 0x10000;

/* A size of 12 fails, and one of 13 throws. */
template <int step> KEPT_APART static uintptr_t take(size_t size)
{
	if (size == 13)
		throw 1;
	return size == 12 ? 0 : next_block += step;
}

static allocator volatile pointer = take<16>;
static allocator volatile choices[] = { take<32>, take<48> };

KEPT_APART static uintptr_t pass_on(size_t size)
{
	return pointer(size);
}

static allocator volatile layer = pass_on;

struct table {
	size_t size;
	allocator allocate;
};

KEPT_APART static table *get_table()
{
	static table *made = new table{ sizeof(table), take<64> };

	return made;
}

extern "C" {

uintptr_t by_pointer(size_t size)
{
	return pointer(size);
}

uintptr_t by_layer(size_t size)
{
	return layer(size);
}

uintptr_t by_getter(size_t size)
{
	return get_table()->allocate(size);
}

uintptr_t by_index(size_t size)
{
	return choices[size & 1](size);
}

/* Its destination ends in a jump to an import, but only for a size of 14. */
KEPT_APART static uintptr_t take_or_import(size_t size)
{
	return size == 14 ? reinterpret_cast<uintptr_t>(valloc(size)) : take<96>(size);
}

static allocator volatile importer = take_or_import;

uintptr_t by_import(size_t size)
{
	return importer(size);
}

void repoint()
{
	pointer = take<80>;
}

/* mov %rdi, %rax; ret */
void point_at_generated_code()
{
	void *code =
		mmap(nullptr, 4096, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	pointer = reinterpret_cast<allocator>(memcpy(code, "\x48\x89\xf8\xc3", 4));
}

/* HIP's allocator in outline. */
static int allocate(void **block, size_t size)
{
	*block = reinterpret_cast<void *>(take<16>(size));
	return 0;
}

static int release(void *)
{
	return 0;
}

int (*volatile allocate_entry)(void **, size_t) = allocate;
int (*volatile release_entry)(void *) = release;

int hipMalloc(void **block, size_t size)
{
	return allocate_entry(block, size);
}

int hipFree(void *block)
{
	return release_entry(block);
}
}
