/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The arithmetic of products, convolutions and attention, from the sizes of their tensors. */
#pragma once

#include "analysis/core/tensors/inputs.h"
#include "packs/formula.h"

/* Each of the three kinds is a batch of products of matrices, at heart. */
struct tt_flops {
	uint64_t flop;		     /* two for each multiply-add */
	uint64_t rows, depth, width; /* of one product: rows x depth, by depth x width */
	uint64_t elements[3];	     /* of the first operand, of the others, and of the result */
};

/* False if the formula needs what was not read, or the sizes do not fit it. */
bool tt_formula_apply(const struct tt_formula *formula, const struct tt_inputs *inputs,
		      struct tt_flops *flops);

/* NULL unless it is known. */
const struct tt_tensor *tt_formula_operand(const struct tt_formula *formula,
					   const struct tt_inputs *inputs, unsigned int operand);
