/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the tables of functions that a dispatcher in a process has been given by its plug-ins, as
 * a loader has by its drivers. Each object of a plug-in starts with a pointer to its table.
 */
#pragma once

#include "target/mappings.h"

typedef TT_VECTOR(uint64_t) tt_addresses;

struct tt_dispatcher {
	pid_t pid;
	const tt_mappings *mappings;
	uint64_t data; /* its variables */
	size_t data_size;
	TT_VECTOR(int32_t) slots; /* the offsets in a table that it jumps through, each once */
};

/* Adds to @tables. They are guesses, and some may be missed. Fails only with -ENOMEM. */
int tt_dispatcher_find_tables(const struct tt_dispatcher *dispatcher, tt_addresses *tables);

/* 0 if it cannot be read. */
uint64_t tt_read_pointer(pid_t pid, uint64_t address);
