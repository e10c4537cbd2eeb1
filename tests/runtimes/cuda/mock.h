/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* For a mock to define its functions with. They return a STATUS, which it defines. */
#pragma once

#include "device.h"

#define OR_DEFAULT(stream) ((void *)(stream) ?: fallback)

/* Defines both forms of a function. In the second, stream 0 is the thread's own. */
#define FORMS(name, suffix, parameters, result)        \
	STATUS name parameters                         \
	{                                              \
		void *fallback = DEVICE_LEGACY_STREAM; \
		device_function = __func__;            \
		return result;                         \
	}                                              \
	STATUS name##suffix parameters                 \
	{                                              \
		void *fallback = DEVICE_THREAD_STREAM; \
		device_function = __func__;            \
		return result;                         \
	}

#define PLAIN(name, parameters, result) \
	STATUS name parameters          \
	{                               \
		return result;          \
	}

static inline int enqueue(void *stream, const char *work, void (*function)(void *), void *data)
{
	struct device_run run = { .work = work, .function = function, .data = data };

	return device_enqueue(stream, run);
}

static inline int allocate(void *result, size_t bytes, const char *memory, void *stream)
{
	return device_allocate(result, bytes, memory, device_current, stream);
}
