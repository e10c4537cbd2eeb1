/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Counts ops by their inputs. When the table is full, its lighter half goes into one row. A new row
 * is weighed as if it had all the time of the heaviest that went, since it may be that one again.
 * So a shape that comes late is not crowded out by those that came early (Metwally's Space-Saving).
 */
#include <stdio.h>

#include "analysis/core/reducer.h"
#include "analysis/core/tensors/inputs.h"
#include "analysis/ops/flops.h"
#include "base/hash.h"
#include "model/ops/shapes.h"
#include "model/placeholders.h"

#define MAX_SHAPES 8192
#define UNKNOWN_WORD 0 /* no type has the number 0 */

#define NOT_ASKED "the inputs of ops are listed with --shapes"
#define NO_PLACES "some ops have inputs whose places are not known, or too many to read"
#define NO_LAYOUT "no pack has a layout of tensors that is confirmed for this build"
#define TOO_MANY "there were too many different shapes, so the lightest are in " TT_OTHER_NAME

/* The op; then for each input its type and rank, and its sizes. */
struct key {
	size_t count;
	uint64_t words[1 + TT_MAX_INPUTS * (1 + TT_MAX_RANK) + 1];
};

struct shape {
	uint64_t count, self_ns;
	uint64_t credit_ns;
	struct tt_flop_sum flops;
	size_t word_count;
	uint64_t *words;
};

struct shapes {
	struct tt_map rows; /* struct shape, by a hash of its words */
	struct shape other;
	uint64_t credit_ns;
	const char *why_unknown; /* of the first input that was */
	bool knows_some;
};

TT_ANALYSIS_STATE(shapes, struct shapes, shapes_of);

static void add_unknown(struct shapes *shapes, struct key *key, const char *why)
{
	shapes->why_unknown = shapes->why_unknown ?: why;
	key->words[key->count++] = UNKNOWN_WORD;
}

static void make_key(const struct tt_hit *hit, const struct tt_call *call, struct key *key)
{
	struct shapes *shapes = shapes_of(hit->analysis);
	struct tt_inputs inputs;

	key->words[0] = call->op;
	key->count = 1;
	if (!tt_inputs_read(hit, call, &inputs)) {
		add_unknown(shapes, key, NO_PLACES);
		return;
	}
	for (const struct tt_tensor *each = inputs.tensors; each < inputs.tensors + inputs.count;
	     each++) {
		if (each->state == TT_TENSOR_UNKNOWN)
			add_unknown(shapes, key, each->why_unknown);
		if (each->state != TT_TENSOR_KNOWN)
			continue;
		shapes->knows_some = true;
		key->words[key->count++] = (uint64_t)each->type << 32 | each->rank;
		for (size_t i = 0; i < each->rank; i++)
			key->words[key->count++] = each->sizes[i];
	}
	if (inputs.more)
		add_unknown(shapes, key, NO_PLACES);
}

static uint64_t weight_of(const struct shape *shape)
{
	return shape->self_ns + shape->credit_ns;
}

static int lightest_first(const void *left, const void *right)
{
	return TT_COMPARE(weight_of(*(struct shape *const *)left),
			  weight_of(*(struct shape *const *)right));
}

static int drop_lighter_half(struct shapes *shapes)
{
	tt_autofree struct shape **sorted = calloc(MAX_SHAPES, sizeof(struct shape *));
	size_t count = 0;

	if (!sorted)
		return -ENOMEM;
	tt_map_each(struct shape, shape, &shapes->rows)
		sorted[count++] = shape;
	qsort(sorted, count, sizeof(struct shape *), lightest_first);
	for (size_t i = 0; i < count / 2; i++) {
		shapes->credit_ns = weight_of(sorted[i]);
		shapes->other.count += sorted[i]->count;
		shapes->other.self_ns += sorted[i]->self_ns;
		free(sorted[i]->words);
		tt_map_remove(&shapes->rows, sorted[i]);
	}
	return 0;
}

static struct shape *obtain(struct shapes *shapes, const struct key *key)
{
	size_t size = key->count * sizeof(*key->words);
	tt_autofree uint64_t *words = NULL;
	struct shape *shape;
	uint64_t hash = 0;

	for (size_t i = 0; i < key->count; i++)
		hash = tt_mix(hash, key->words[i]);
	shape = tt_map_find(&shapes->rows, hash);
	if (shape)
		return shape->word_count == key->count && !memcmp(shape->words, key->words, size)
			       ? shape
			       : &shapes->other;
	if (tt_map_count(&shapes->rows) == MAX_SHAPES && drop_lighter_half(shapes))
		return NULL;
	words = malloc(size);
	shape = words ? tt_map_obtain(&shapes->rows, hash, sizeof(*shape)) : NULL;
	if (!shape)
		return NULL;
	memcpy(words, key->words, size);
	*shape = (struct shape){ .credit_ns = shapes->credit_ns,
				 .word_count = key->count,
				 .words = TT_TAKE(words) };
	return shape;
}

static int exit_op(const struct tt_hit *hit, struct tt_call *call)
{
	struct shape *shape;
	struct key key;

	if (!hit->analysis->with_shapes || !call->span)
		return 0;
	make_key(hit, call, &key);
	shape = obtain(shapes_of(hit->analysis), &key);
	if (!shape)
		return -ENOMEM;
	shape->count++;
	shape->self_ns += call->self_ns;
	tt_flop_sum_add(&shape->flops, hit, call);
	return 0;
}

static void add_row(const struct tt_analysis *analysis, struct tt_report *report,
		    const struct shape *shape)
{
	struct tt_shape_row *row = tt_vector_add(&report->shapes);
	struct tt_tensors_text text = { "" };
	char name[sizeof(text.text) + TT_SHORT_ATTACHMENT];

	report->out_of_memory |= !row;
	if (!row)
		return;
	row->op = tt_report_string(report, shape->words ? tt_op_name(analysis, shape->words[0])
							: TT_OTHER_NAME);
	row->count = shape->count;
	row->self_ns = shape->self_ns;
	row->has_flop = shape->flops.calls == shape->count;
	row->flop = row->has_flop ? shape->flops.flop : 0;
	if (row->has_flop && shape->flops.timed_calls == shape->count)
		row->flop_ns = shape->flops.ns;
	for (size_t next = 1; shape->words && next < shape->word_count;) {
		uint64_t word = shape->words[next++];
		struct tt_input_row input = { TT_UNKNOWN_TYPE, .known = word != UNKNOWN_WORD };

		if (input.known)
			input.dtype = tt_report_string(report, tt_op_name(analysis, word >> 32));
		while (input.sizes.count < (uint32_t)word && !report->out_of_memory)
			tt_report_push(report, &input.sizes, (int64_t)shape->words[next++]);
		tt_tensors_text_add(&text, input.known ? input.dtype : NULL, input.sizes.items,
				    input.sizes.count);
		if (report->out_of_memory || tt_vector_push(&row->inputs, input)) {
			report->out_of_memory = true;
			tt_vector_clear(&input.sizes);
			break;
		}
	}
	snprintf(name, sizeof(name), "%.*s(%s)", TT_SHORT_ATTACHMENT - 3, row->op, text.text);
	row->name = shape->words ? tt_report_string(report, name) : row->op;
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_shape_row *a = left, *b = right;

	return TT_COMPARE(b->self_ns, a->self_ns) ?: strcmp(a->name, b->name);
}

static bool has_layout(const struct tt_analysis *analysis)
{
	tt_map_each(const struct tt_process, process, &analysis->processes)
		if (tt_inputs_have_layout(process))
			return true;
	return false;
}

static void report_shapes(const struct tt_analysis *analysis, struct tt_report *report)
{
	const struct tt_coverage *ops = &report->coverage[TT_FIELD_OP_SELF];
	struct tt_coverage *domain = &report->domains[TT_DOMAIN_SHAPES];
	const struct shapes *shapes = shapes_of(analysis);

	report->quality.took_shapes = analysis->with_shapes;
	if (!analysis->with_shapes)
		tt_domain_lower(domain, TT_UNAVAILABLE, NOT_ASKED);
	tt_domain_lower(domain, ops->status, ops->reason);
	if (!shapes->knows_some && !has_layout(analysis))
		tt_domain_lower(domain, TT_UNAVAILABLE, NO_LAYOUT);
	if (domain->status == TT_UNAVAILABLE)
		return;
	if (shapes->other.count) {
		tt_domain_lower(domain, TT_PARTIAL, TOO_MANY);
		add_row(analysis, report, &shapes->other);
	}
	if (shapes->why_unknown)
		tt_domain_lower(domain, TT_PARTIAL, shapes->why_unknown);
	tt_map_each(const struct shape, shape, &shapes->rows)
		add_row(analysis, report, shape);
	tt_vector_sort(&report->shapes, compare_rows);
}

static void destroy(struct tt_analysis *analysis)
{
	tt_map_each(struct shape, shape, &shapes_of(analysis)->rows)
		free(shape->words);
	tt_map_clear(&shapes_of(analysis)->rows);
}

const struct tt_reducer tt_shapes_reducer = {
	.calls = { { TT_ON(OP), .exit = exit_op } },
	.report = report_shapes,
	.destroy = destroy,
};
