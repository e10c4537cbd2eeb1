/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Parses an expression of a pack into a tree, in which defined names are written out. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "packs/probe_spec.h"

#define TT_MAX_PARAMETERS 4

enum tt_term_kind {
	TT_TERM_CONSTANT,
	TT_TERM_ARGUMENT,
	TT_TERM_RETURN,
	TT_TERM_INDEX,
	TT_TERM_LOAD,
	TT_TERM_AFTER,
	TT_TERM_STRING,
	TT_TERM_LONG_STRING,
	TT_TERM_WIDE_STRING,
	TT_TERM_LIST,
	TT_TERM_OPERATOR,
	TT_TERM_OFFSET, /* that a function of the file reads at */
};

struct tt_term {
	enum tt_term_kind kind;
	enum tt_opcode code; /* of an operator */
	int64_t number;	     /* a constant, an argument's index, or the bits of a narrowing */
	const struct tt_term *inputs[3];
	const char *text; /* the name of that function, of @number bytes */
};

/* A named expression. */
struct tt_definition {
	char name[TT_MAX_LABEL];
	char parameters[TT_MAX_PARAMETERS][TT_MAX_LABEL];
	size_t parameter_count;
	const char *key, *text; /* as the pack writes them */
	const struct cJSON *node;
	bool used;
};

typedef TT_VECTOR(struct tt_definition) tt_definitions;

/* The caller sets the first three members, and zeroes the rest. */
struct tt_syntax {
	tt_definitions *definitions;
	const struct tt_definition *definition; /* whose text this is, or NULL */
	bool shallow;				/* names are looked up, but not written out */

	const struct tt_term *root;
	struct tt_term nodes[128];
	size_t count;

	/* The parts of the text that C would group otherwise. */
	struct {
		const char *start, *end;
	} unlike_c[16];
	size_t unlike_c_count;
};

struct tt_definition *tt_definition_find(const tt_definitions *definitions, const char *name);

/* Fills in the name and the parameters from "name" or "name(a, b)". */
int tt_definition_parse(const char *text, struct tt_definition *definition, struct tt_error *error);

int tt_syntax_parse(const char *text, struct tt_syntax *syntax, struct tt_error *error);
