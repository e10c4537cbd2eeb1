/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Works out which arguments of a C++ function are tensors, from its mangled name. */
#pragma once

#include "base/names.h"
#include "binary/binary.h"
#include "packs/pack.h"

#define TT_PLACES_ROOM 512

/* What a file's strings say of the results of its functions. All zeros is empty. */
struct tt_results {
	struct tt_names functions;
	TT_VECTOR(uint8_t) claims; /* by a function's number, less one */
	bool complete;
};

/* Does nothing the second time. */
int tt_results_read(struct tt_results *results, struct tt_binary *binary,
		    const struct tt_signature *signature);
void tt_results_clear(struct tt_results *results);

/*
 * Writes the places of the inputs of @symbol as text, which can leave the sandbox in a plan:
 * "RULE@ARGUMENT " for each, and then "?" if the rest cannot be told. @function is how the strings
 * of results name it.
 */
void tt_signature_place(const struct tt_signature *signature, const struct tt_results *results,
			const char *symbol, const char *function, char places[TT_PLACES_ROOM]);

/* Takes the next place off *@places, which need not be sound. False at their end, or at a "?". */
bool tt_signature_next(const struct tt_signature *signature, const char **places, size_t *rule,
		       int *argument);

/* Appends what reads the inputs at such @places. */
int tt_signature_script(const struct tt_signature *signature, const char *places,
			tt_script *script);
