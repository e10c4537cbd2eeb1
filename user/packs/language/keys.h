/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The keys of a pack, a probe and a role, each described once. The readers follow these tables, and
 * scripts/pack_reference.py makes the JSON Schema and the manual's tables of them.
 */
#pragma once

#include "packs/pack.h"

#define TT_PACK_VERSION 2

/* These are lists of words, with a space after each. */
#define TT_COMMON_KEYS \
	"modules unless requires when optional secondary rare group tail_callee never_waits "
#define TT_CLASS_KEYS "slot subclasses "
#define TT_DEFAULT_KEYS "ok optional "

enum tt_key_type {
	TT_KEY_OPERAND, /* an expression; the key's index is its enum tt_operand */
	TT_KEY_BOOL,
	TT_KEY_FLAG, /* its place is a bit of the spec's flags */
	TT_KEY_STRING,
	TT_KEY_STRINGS,
	TT_KEY_LABEL,
	TT_KEY_CHOICE, /* stored as the index of the word, in a byte */
	TT_KEY_CUSTOM, /* a reader has code for it */
	TT_KEY_IGNORED,
};

struct tt_key {
	const char *name;
	const char *help;
	enum tt_key_type type;
	size_t place; /* the offset of its value in struct tt_pack or struct tt_probe */
	const char *choices;
};

/* Each ends with a key that has no name. */
extern const struct tt_key tt_pack_keys[], tt_probe_keys[], tt_role_keys[];
