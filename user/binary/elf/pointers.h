/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The pointers in a position-independent file's data, as its relocations tell them. */
#pragma once

#include "binary/elf/file.h"

/*
 * These fill in the binary's pointers and its slots, once, sorted by address. A slot is what a call
 * by name goes through, and has a target only if that is a function of this file.
 */
int tt_read_pointers(struct tt_binary *binary);
int tt_read_slots(struct tt_binary *binary);

/* The resolver that fills in the slot of one of the file's own indirect functions, or 0. */
uint64_t tt_resolver_of_slot(const struct tt_binary *binary, uint64_t slot);

const struct tt_pointer *tt_pointer_at(const tt_pointers *pointers, uint64_t address);
