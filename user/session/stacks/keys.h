/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Turns the keys that hits carry into stacks, and teaches the probes to find them cheaply. */
#pragma once

#include "capture/capture.h"
#include "session/stacks/python.h"
#include "symbols/unwinder.h"

/* The first three are set by its owner, and the rest is all zeros at first. */
struct tt_stack_keys {
	struct tt_capture *capture;
	struct tt_unwinder *unwinder;
	struct tt_python_cache *python;
	struct tt_map explained; /* by key, the least lately used first */
	struct tt_map stacks;	 /* by both keys of a hit, in the same order */
	size_t code_bits, live_code_bits;
	unsigned int scans; /* that have been unwound */
	struct {
		uint64_t salt, regions_at, time;
		bool lasts;
	} epoch; /* what the probes last said of one */
};

/* After the unwinder has learnt the mappings of @process. */
void tt_stack_keys_note_code(struct tt_stack_keys *keys, uint32_t process);

/* Takes a TT_RECORD_PYTHON_KEY or a TT_RECORD_NATIVE_KEY. */
int tt_stack_keys_explain(struct tt_stack_keys *keys, const struct tt_record *record);

/* @hit has TT_STACK_KEYS. *@stack becomes 0 if there is none. */
int tt_stack_keys_find(struct tt_stack_keys *keys, const struct tt_record *hit, uint32_t *stack);

void tt_stack_keys_clear(struct tt_stack_keys *keys);
