/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "base/error.h"
#include "packs/probe_spec.h"

enum tt_term_kind {
	TT_TERM_CONSTANT,
	TT_TERM_ARGUMENT,
	TT_TERM_RETURN,
	TT_TERM_LOAD,
	TT_TERM_AFTER,
	TT_TERM_STRING,
	TT_TERM_LONG_STRING,
	TT_TERM_LIST,
	TT_TERM_OPERATOR,
};

struct tt_term {
	enum tt_term_kind kind;
	enum tt_opcode code; /* of an operator */
	int64_t number;	     /* a constant, an argument's index, or the bits of a narrowing */
	const struct tt_term *inputs[3];
};

/* One expression of a pack, as a tree. */
struct tt_syntax {
	const struct tt_term *root;
	struct tt_term nodes[128];
	size_t count;
};

int tt_syntax_parse(const char *text, struct tt_syntax *syntax, struct tt_error *error);
