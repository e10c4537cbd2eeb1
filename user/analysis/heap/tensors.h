/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the heap blocks that hold a tensor or a pool's segment, which other tables count. */
#pragma once

#include "analysis/heap/heap.h"

/* @call has just allocated the block @id. */
int tt_heap_note_block(const struct tt_hit *hit, const struct tt_call *call, uint64_t id);

/* When a runtime freed @id, if that was one of its latest frees; else 0. */
uint64_t tt_heap_tensor_freed_at(const struct tt_process *process, uint64_t id);
