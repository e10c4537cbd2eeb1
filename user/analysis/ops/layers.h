/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Times the calls of a model's layers by class, and says which one a thread is in. */
#pragma once

#include "analysis/core/call.h"

/*
 * The class of the innermost layer around @call, or of all the thread's if that is NULL; 0 for
 * none. At the entry of a step that is the call of a layer, it is the class of that layer.
 */
uint32_t tt_layer_around(const struct tt_thread *thread, const struct tt_call *call);

/* At the exit of a layer: its class, or 0 if it does not count; and its self time. */
uint32_t tt_layer_of(const struct tt_call *call);
uint64_t tt_layer_self_ns(const struct tt_call *call);

/* "" for 0. It lives as long as the analysis. */
const char *tt_layer_name(const struct tt_analysis *analysis, uint32_t layer);

/* Whether the steps of @pack are calls of layers, of which a program need not have any. */
bool tt_steps_are_layers(const struct tt_process *process, uint32_t pack);

/*
 * At an end of @process: when the oldest of those steps began that were still open. It is
 * UINT64_MAX if none was open, and NULL if none was ever seen.
 */
const uint64_t *tt_layers_open_since(const struct tt_process *process);
