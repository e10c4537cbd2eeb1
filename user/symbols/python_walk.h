/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the Python frames of a thread that no probe has stopped. */
#pragma once

#include <sys/types.h>

#include "base/map.h"
#include "bpf/python_records.h"

/* Takes a copy of each code object whose key is not yet in @known. */
struct tt_code_store {
	const struct tt_map *known;
	int (*add)(void *context, const struct tt_python_code *copy, size_t lines_size);
	void *context;
};

/* @sample is sound only if the caller then finds that @thread has not run meanwhile. */
int tt_python_walk(const struct tt_python *python, pid_t thread, uint64_t thread_pointer,
		   const struct tt_code_store *store, struct tt_python_sample *sample);
