/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Linked into the sanitized build only. Unlike glibc's allocator, that of GCC 12's AddressSanitizer
 * may be locked in the child of a fork, by a thread that is not there. So a fork waits for all
 * threads to leave it.
 */
#include <pthread.h>
#include <stddef.h>

static pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;

static void close_gate(void)
{
	pthread_rwlock_wrlock(&gate);
}

static void open_gate(void)
{
	pthread_rwlock_unlock(&gate);
}

static void renew_gate(void)
{
	gate = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
}

__attribute__((constructor)) static void guard_forks(void)
{
	pthread_atfork(close_gate, open_gate, renew_gate);
}

/* The sanitizer's own functions have this second name. Ours may run before it is set up. */
#define GATED(type, name, parameters, ...)                                                  \
	type sanitizers_##name parameters __asm__("__interceptor_" #name);                  \
	type name parameters;                                                               \
	__attribute__((no_sanitize("address"))) type name parameters                        \
	{                                                                                   \
		__attribute__((cleanup(leave))) int entered = pthread_rwlock_rdlock(&gate); \
                                                                                            \
		return sanitizers_##name(__VA_ARGS__);                                      \
	}

__attribute__((no_sanitize("address"))) static void leave(const int *failure)
{
	if (!*failure)
		pthread_rwlock_unlock(&gate);
}

GATED(void *, malloc, (size_t size), size)
GATED(void *, calloc, (size_t count, size_t size), count, size)
GATED(void *, realloc, (void *block, size_t size), block, size)
GATED(void *, reallocarray, (void *block, size_t count, size_t size), block, count, size)
GATED(char *, strdup, (const char *text), text)
GATED(char *, strndup, (const char *text, size_t most), text, most)
GATED(void, free, (void *block), block)
