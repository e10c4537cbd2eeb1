/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What nearly every file uses: small macros, a view of bytes, and cleanup at the end of a scope. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

#define TT_ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define TT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define TT_MAX(a, b) ((a) > (b) ? (a) : (b))
#define TT_BIT(number) (1U << (number))
#define TT_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* A view of memory that someone else owns. */
struct tt_bytes {
	const uint8_t *data;
	size_t size;
};

/* Every destructor takes the address of its object, accepts NULL there, and leaves NULL there. */
#define tt_cleanup(destructor) __attribute__((cleanup(destructor)))
#define tt_autofree tt_cleanup(tt_free)
#define tt_autoclose tt_cleanup(tt_close)

/* Hands a pointer, or a descriptor, over to a new owner. */
#define TT_TAKE(pointer)                                \
	({                                              \
		__typeof__(pointer) taken_ = (pointer); \
		(pointer) = NULL;                       \
		taken_;                                 \
	})
#define TT_TAKE_FD(fd)             \
	({                         \
		int taken_ = (fd); \
		(fd) = -1;         \
		taken_;            \
	})

static inline void tt_free(void *address)
{
	void **pointer = address;

	free(*pointer);
	*pointer = NULL;
}

static inline void tt_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}
