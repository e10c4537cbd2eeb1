/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>

#include "analysis/ops/formulas.h"

#define SIZES(...)                                                           \
	{                                                                    \
		.state = TT_TENSOR_KNOWN, .sizes = { __VA_ARGS__ },          \
		.rank = sizeof((int64_t[]){ __VA_ARGS__ }) / sizeof(int64_t) \
	}
#define GONE                              \
	{                                 \
		.state = TT_TENSOR_ABSENT \
	}
#define NO_FIGURE UINT64_MAX
#define FORMULA(name, ...)                                              \
	{                                                               \
		TT_FORMULA_##name, .operands = { 0, 1, 2 }, __VA_ARGS__ \
	}

struct example {
	struct tt_formula formula;
	struct tt_tensor inputs[4], output;
	uint64_t flop;
};

static void check(const struct example *examples, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct tt_inputs inputs = { .count = 4, .output = examples[i].output };
		struct tt_flops flops;

		memcpy(inputs.tensors, examples[i].inputs, sizeof(examples[i].inputs));
		cr_expect_eq(tt_formula_apply(&examples[i].formula, &inputs, &flops) ? flops.flop
										     : NO_FIGURE,
			     examples[i].flop, "example %zu", i);
	}
}

Test(formulas, products)
{
	const struct tt_formula plain = FORMULA(PRODUCT);
	const struct tt_formula flipped = FORMULA(PRODUCT, .transposed = TT_TRANSPOSED);
	const struct tt_formula maybe = FORMULA(PRODUCT, .transposed = TT_MAYBE_TRANSPOSED);
	const struct example examples[] = {
		{ plain, { SIZES(2, 3), SIZES(3, 5) }, GONE, 60 },
		{ plain, { SIZES(7, 1, 2, 3), SIZES(10, 3, 5) }, GONE, 4200 },
		{ plain, { SIZES(2, 3), SIZES(3) }, GONE, 12 },
		{ plain, { SIZES(3), SIZES(3) }, GONE, 6 },
		{ plain, { SIZES(0, 3), SIZES(3, 5) }, GONE, 0 },
		{ plain, { SIZES(2, 3), GONE }, SIZES(2, 5), 60 },
		{ flipped, { SIZES(2, 3), SIZES(5, 3) }, GONE, 60 },
		{ maybe, { SIZES(2, 3), GONE }, SIZES(2, 5), 60 },
		{ maybe, { SIZES(3, 2), GONE }, SIZES(2, 5), 60 },

		{ plain, { SIZES(2, 3), GONE }, GONE, NO_FIGURE },
		{ plain, { SIZES(2, 3), SIZES(5, 3) }, GONE, NO_FIGURE },
		{ plain, { SIZES(2, 2, 3), SIZES(3, 3, 5) }, GONE, NO_FIGURE },
		{ plain, { SIZES(INT64_MAX, 3), SIZES(3, 5) }, GONE, NO_FIGURE },
		{ maybe, { SIZES(3, 3), SIZES(3, 5) }, GONE, NO_FIGURE },
		{ maybe, { SIZES(2, 7, 3), GONE }, SIZES(7, 2, 5), NO_FIGURE },
	};

	check(examples, TT_ARRAY_SIZE(examples));
}

Test(formulas, convolutions_and_attention)
{
	const struct tt_formula plain = FORMULA(CONVOLUTION), attention = FORMULA(ATTENTION);
	const struct tt_formula upwards = FORMULA(CONVOLUTION, .transposed = TT_TRANSPOSED);
	const struct tt_formula no_past = FORMULA(ATTENTION, .without = TT_BIT(3));
	const struct example examples[] = {
		{ plain, { SIZES(1, 4, 10), SIZES(6, 2, 3) }, SIZES(1, 6, 4), 288 },
		{ upwards, { SIZES(1, 4, 10), SIZES(4, 2, 3) }, GONE, 480 },
		{ attention, { SIZES(4, 2, 8), SIZES(1, 5, 8), SIZES(1, 5, 2) }, GONE, 800 },
		{ no_past, { SIZES(2, 8), SIZES(5, 8), SIZES(5, 2), GONE }, GONE, 200 },

		{ plain, { SIZES(1, 4, 10), SIZES(6, 2, 3) }, GONE, NO_FIGURE },
		{ plain, { SIZES(1, 4, 10), SIZES(0, 2, 3) }, SIZES(1, 0, 4), NO_FIGURE },
		{ attention, { SIZES(1, 2, 8), SIZES(8, 24), SIZES(24) }, GONE, NO_FIGURE },
		{ no_past,
		  { SIZES(2, 8), SIZES(5, 8), SIZES(5, 2), SIZES(9, 8) },
		  GONE,
		  NO_FIGURE },
	};

	check(examples, TT_ARRAY_SIZE(examples));
}
