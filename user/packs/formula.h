/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a pack can say of the arithmetic that an op does. Trace files hold these numbers. */
#pragma once

#include "base/common.h"

enum tt_formula_kind {
	TT_FORMULA_PRODUCT,	/* its operands: left and right */
	TT_FORMULA_CONVOLUTION, /* data and weights */
	TT_FORMULA_ATTENTION,	/* query, key and value */
	TT_FORMULA_KIND_COUNT
};

enum tt_transposition {
	TT_NOT_TRANSPOSED,
	TT_TRANSPOSED,	     /* the right operand of a product; or a convolution as a whole */
	TT_MAYBE_TRANSPOSED, /* either operand of a product, by an attribute that is not read */
};

#define TT_MAX_OPERANDS 3
#define TT_MAX_FORMULAS 1024 /* patterns, in all packs together */

struct tt_formula {
	uint8_t kind;
	uint8_t transposed;
	uint8_t quantized;		   /* whatever the types of its inputs say */
	uint8_t operands[TT_MAX_OPERANDS]; /* places among the inputs */
	uint16_t without;		   /* as bits: the inputs that it does not allow for */
};

static inline unsigned int tt_formula_operands(const struct tt_formula *formula)
{
	return formula->kind == TT_FORMULA_ATTENTION ? 3 : 2;
}
