/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/ops/formulas.h"

#define TOO_MANY UINT64_MAX

static uint64_t times(uint64_t a, uint64_t b)
{
	uint64_t product;

	return __builtin_mul_overflow(a, b, &product) ? TOO_MANY : product;
}

/* The size that has @inner others after it; 1 for a tensor with too few. */
static uint64_t from_end(const struct tt_tensor *tensor, uint32_t inner)
{
	return inner < tensor->rank ? (uint64_t)tensor->sizes[tensor->rank - 1 - inner] : 1;
}

/* How many matrices it holds. */
static uint64_t batch_of(const struct tt_tensor *tensor)
{
	uint64_t batch = 1;

	for (uint32_t inner = 2; inner < tensor->rank; inner++)
		batch = times(batch, from_end(tensor, inner));
	return batch;
}

static const struct tt_tensor *if_known(const struct tt_tensor *tensor)
{
	return tensor->state == TT_TENSOR_KNOWN && tensor->rank ? tensor : NULL;
}

const struct tt_tensor *tt_formula_operand(const struct tt_formula *formula,
					   const struct tt_inputs *inputs, unsigned int operand)
{
	unsigned int place = formula->operands[operand];

	return place < inputs->count ? if_known(&inputs->tensors[place]) : NULL;
}

static bool product_by_operands(const struct tt_tensor *left, const struct tt_tensor *right,
				bool transposed, struct tt_flops *flops)
{
	bool ends_in_depth = transposed || right->rank == 1;
	uint64_t batch = 1;

	flops->rows = from_end(left, 1);
	flops->depth = from_end(left, 0);
	flops->width = from_end(right, ends_in_depth);
	for (uint32_t inner = 2; inner < TT_MAX(left->rank, right->rank); inner++) {
		uint64_t a = from_end(left, inner), b = from_end(right, inner);

		if (a != b && a != 1 && b != 1)
			return false;
		batch = times(batch, a == 1 ? b : a);
	}
	flops->elements[2] = times(batch, times(flops->rows, flops->width));
	return flops->depth == from_end(right, !ends_in_depth);
}

/* The result tells the width where the weights were packed away, and how a batch was broadcast. */
static bool product_by_result(const struct tt_tensor *left, const struct tt_tensor *result,
			      bool maybe_transposed, struct tt_flops *flops)
{
	flops->rows = from_end(result, 1);
	flops->depth = from_end(left, 0);
	flops->width = from_end(result, 0);
	flops->elements[2] = tt_tensor_elements(result);
	if (!maybe_transposed)
		return true;
	/* However its dimensions are ordered, it has a row for each of the result's. */
	if (left->rank < 2 || left->rank != result->rank || batch_of(left) != batch_of(result))
		return false;
	if (from_end(left, 1) == flops->rows)
		return true;
	flops->depth = from_end(left, 1);
	return from_end(left, 0) == flops->rows;
}

static bool product(const struct tt_formula *formula, const struct tt_tensor *left,
		    const struct tt_tensor *right, const struct tt_tensor *result,
		    struct tt_flops *flops)
{
	bool maybe = formula->transposed == TT_MAYBE_TRANSPOSED;

	if (result ? !product_by_result(left, result, maybe, flops)
		   : maybe || !right ||
			     !product_by_operands(left, right, formula->transposed, flops))
		return false;
	flops->elements[1] = right ? tt_tensor_elements(right) : times(flops->depth, flops->width);
	flops->flop = times(2, times(flops->elements[2], flops->depth));
	return true;
}

/*
 * Each element of the result meets one filter, whatever the stride and the padding. In a transposed
 * convolution, each element of the data does.
 */
static bool convolution(const struct tt_formula *formula, const struct tt_tensor *data,
			const struct tt_tensor *weights, const struct tt_tensor *result,
			struct tt_flops *flops)
{
	const struct tt_tensor *filtered = formula->transposed ? data : result;

	if (!weights || !filtered || weights->rank < 3 || !weights->sizes[0])
		return false;
	flops->elements[1] = tt_tensor_elements(weights);
	flops->elements[2] = result ? tt_tensor_elements(result) : 0;
	flops->depth = flops->elements[1] / (uint64_t)weights->sizes[0];
	flops->rows = tt_tensor_elements(filtered) / (uint64_t)weights->sizes[0];
	/* In groups, a product is about as narrow as a filter has channels. */
	flops->width = TT_MIN(weights->sizes[0], weights->sizes[1]);
	flops->flop = times(2, times(tt_tensor_elements(filtered), flops->depth));
	return true;
}

/* Its two products in full, since a mask is not read. Several heads may share their keys. */
static bool attention(const struct tt_tensor *query, const struct tt_tensor *key,
		      const struct tt_tensor *value, struct tt_flops *flops)
{
	uint64_t queries = times(batch_of(query), from_end(query, 1));

	if (!key || !value || query->rank < 2 || key->rank != query->rank ||
	    value->rank != query->rank || from_end(key, 0) != from_end(query, 0) ||
	    from_end(key, 1) != from_end(value, 1) || batch_of(key) > batch_of(query))
		return false;
	flops->rows = from_end(query, 1);
	flops->depth = from_end(query, 0);
	flops->width = from_end(key, 1);
	flops->elements[1] = tt_tensor_elements(key) + tt_tensor_elements(value);
	flops->elements[2] = times(queries, from_end(value, 0));
	flops->flop = times(times(2, queries),
			    times(flops->width, from_end(query, 0) + from_end(value, 0)));
	return true;
}

static bool has_input_to_do_without(const struct tt_formula *formula,
				    const struct tt_inputs *inputs)
{
	for (size_t place = 0; formula->without >> place; place++)
		if (formula->without >> place & 1 &&
		    (place < inputs->count ? inputs->tensors[place].state != TT_TENSOR_ABSENT
					   : inputs->more))
			return true;
	return false;
}

bool tt_formula_apply(const struct tt_formula *formula, const struct tt_inputs *inputs,
		      struct tt_flops *flops)
{
	const struct tt_tensor *first = tt_formula_operand(formula, inputs, 0);
	const struct tt_tensor *second = tt_formula_operand(formula, inputs, 1);
	const struct tt_tensor *result = if_known(&inputs->output);
	bool fits;

	if (!first || has_input_to_do_without(formula, inputs))
		return false;
	*flops = (struct tt_flops){ .elements[0] = tt_tensor_elements(first) };
	if (formula->kind == TT_FORMULA_PRODUCT)
		fits = product(formula, first, second, result, flops);
	else if (formula->kind == TT_FORMULA_CONVOLUTION)
		fits = convolution(formula, first, second, result, flops);
	else
		fits = attention(first, second, tt_formula_operand(formula, inputs, 2), flops);
	return fits && flops->flop != TOO_MANY;
}
