/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds the instructions of a function at which its entry and its exits can be probed safely. */
#pragma once

#include "arch/architecture.h"
#include "base/vector.h"
#include "binary/binary.h"
#include "binary/flow/jump.h"

/* An instruction that is safe to probe. */
struct tt_site {
	uint64_t offset;   /* in the file */
	uint32_t depth;	   /* the stack pointer here, plus this, is the stack pointer at entry */
	bool emulated;	   /* the kernel need not single-step it, which makes a hit far cheaper */
	uint8_t condition; /* of a branch that counts only when it goes one way; else 0 */

	/* Registers, by the word in which the kernel saves them, from 1; 0 for the usual one. */
	uint8_t anchor; /* stands in for the stack pointer */
	uint8_t result;
	uint8_t arguments[TT_ARGUMENT_REGISTERS];
	bool narrow; /* the result is only the low half of that */

	/* Of an exit that comes before the last steps: see stores.h. */
	uint8_t stored;
	bool returns_zero;
};

struct tt_exit {
	struct tt_site site;
	bool shared; /* it lies in a tail-called function, which other calls reach too */
	bool leaves; /* it is a tail jump that the file alone does not show the end of */
	/* Where such a jump goes, if it has a name. It lives as long as the binary. */
	const char *import;
	struct tt_jump jump;
};

struct tt_site_needs {
	uint32_t arguments; /* bit N: argument N must be readable at the entry */
	bool exits;
	bool results; /* the return value, and memory as the caller will see it, at each exit */
	bool callers; /* a stack may be taken, which has no register but the two pointers */
	/*
	 * Of the results, no memory is read. So a call may store after its exit, and since no
	 * argument is kept for that, one may be read from a register that it was copied to.
	 */
	bool result_only;
	uint8_t out_argument; /* from 1: the word that it points to is all that is read of memory */
};

/*
 * Each call passes the entry once, before it has any effect, and exactly one exit unless it is
 * unwound. An exit is the entry's own instruction only where the function has no other to offer.
 */
struct tt_function_sites {
	struct tt_site entry;
	TT_VECTOR(struct tt_exit) exits;
	struct tt_error no_exits; /* why exits that were asked for cannot be given; else empty */
	bool never_returns;	  /* that is the reason */
};

/* Fails with -ENOTSUP, and the reason, if not even the entry can be probed. */
int tt_find_sites(struct tt_binary *binary, uint64_t address, const struct tt_site_needs *needs,
		  struct tt_function_sites *sites, struct tt_error *error);

/*
 * The function of this file that the one at @address ends by jumping to, which may have no symbol.
 * Fails with -ENOENT unless there is exactly one.
 */
int tt_find_tail_callee(struct tt_binary *binary, uint64_t address, uint64_t *callee);

/*
 * Moves @address on to the function of this file that it stands for, if all that the code there
 * does is jump to one.
 */
int tt_skip_forwarders(struct tt_binary *binary, uint64_t *address);

void tt_function_sites_clear(struct tt_function_sites *sites);
