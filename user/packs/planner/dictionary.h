/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Corrects the names of ops with the dictionary that a probe's "spelling" makes of a file. */
#pragma once

#include "base/names.h"
#include "base/pattern.h"
#include "binary/binary.h"
#include "packs/pack.h"

/* All zeros is empty. */
struct tt_dictionary {
	struct tt_names from, to;
	TT_VECTOR(uint32_t) translations; /* by a word's number in @from, less one */
};

int tt_dictionary_build(struct tt_dictionary *dictionary, struct tt_binary *binary,
			const struct tt_spelling *spelling);

/* A word that it has already keeps its first spelling. */
int tt_dictionary_add(struct tt_dictionary *dictionary, const char *from, const char *to);

/* Respells each star of @match that the dictionary has. */
void tt_dictionary_apply(const struct tt_dictionary *dictionary, struct tt_match *match);

void tt_dictionary_clear(struct tt_dictionary *dictionary);
