/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An allocator that no pack knows, to be preloaded; or a library with a known one inside. */
#include <stdlib.h>
#include <string.h>

#ifdef INSIDE
extern "C" void *mallocx(size_t size, int flags);
extern "C" void dallocx(void *block, int flags);

extern "C" void keep(size_t size)
{
	dallocx(mallocx(100, 0), 0);
	memset(mallocx(size, 0), 1, size);
}
#else
alignas(16) static char pool[64 << 20];
static size_t used;

extern "C" void *malloc(size_t size) noexcept
{
	char *block = pool + __atomic_fetch_add(&used, (size + 31) & ~15UL, __ATOMIC_RELAXED) + 16;

	((size_t *)block)[-1] = size;
	return block;
}

extern "C" void *calloc(size_t count, size_t size) noexcept
{
	return malloc(count * size);
}

extern "C" void *realloc(void *old, size_t size) noexcept
{
	size_t old_size = old ? ((size_t *)old)[-1] : 0;

	return old ? memcpy(malloc(size), old, old_size < size ? old_size : size) : malloc(size);
}

extern "C" void free(void *) noexcept
{
}

extern "C" void keep(size_t size)
{
	memset(malloc(size), 1, size);
}
#endif
