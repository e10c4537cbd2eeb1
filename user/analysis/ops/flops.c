/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/ops/flops.h"

#include "analysis/core/reducer.h"
#include "base/pattern.h"

struct rule {
	uint32_t pack;
	const char *pattern;
	struct tt_formula formula;
};

/* What was last looked up for the name of an op. */
struct choice {
	uint32_t pack; /* plus 1 */
	uint32_t rule; /* likewise, or 0 for none */
};

struct formulas {
	TT_VECTOR(struct rule) rules;
	TT_VECTOR(struct choice) choices; /* by op */
};

struct recent {
	uint64_t counted_start; /* of the last op that had a figure */
	uint64_t launched_at;
};

TT_ANALYSIS_STATE(flops, struct formulas, formulas_of);
TT_THREAD_STATE(flops, struct recent, recent_of);

static int put_formula(const struct tt_input *input)
{
	const struct tt_formula_item *item = input->data;
	struct formulas *formulas = formulas_of(input->analysis);
	struct rule rule = { item->pack, NULL, item->formula };

	if (rule.formula.kind >= TT_FORMULA_KIND_COUNT)
		return -EBADMSG;
	if (formulas->rules.count == TT_MAX_FORMULAS)
		return 0;
	formulas->choices.count = 0;
	rule.pattern = tt_stream_keep_text(input->analysis, input->text, SIZE_MAX);
	return rule.pattern ? tt_vector_push(&formulas->rules, rule) : -ENOMEM;
}

/* The last that fits counts, so that an extension of a pack can correct it. */
static struct choice choose(const struct formulas *formulas, uint32_t pack, const char *op)
{
	struct choice choice = { pack + 1, formulas->rules.count };

	for (; choice.rule; choice.rule--) {
		const struct rule *rule = &formulas->rules.items[choice.rule - 1];

		if (rule->pack == pack && tt_pattern_match(rule->pattern, op, NULL))
			break;
	}
	return choice;
}

const struct tt_formula *tt_flops_formula(const struct tt_hit *hit, const struct tt_call *call)
{
	struct formulas *formulas = formulas_of(hit->analysis);
	uint32_t pack = call->known->spec.pack;
	struct choice *choice;

	if (!call->span || tt_vector_extend(&formulas->choices, (size_t)call->op + 1))
		return NULL;
	choice = &formulas->choices.items[call->op];
	if (choice->pack != pack + 1)
		*choice = choose(formulas, pack, tt_op_name(hit->analysis, call->op));
	return choice->rule ? &formulas->rules.items[choice->rule - 1].formula : NULL;
}

bool tt_flops_count(const struct tt_hit *hit, const struct tt_call *call,
		    const struct tt_inputs *inputs, struct tt_flops *flops)
{
	const struct tt_formula *formula = tt_flops_formula(hit, call);
	struct recent *recent = recent_of(hit->thread);

	if (!formula || call->ending != TT_RETURNED || recent->counted_start > call->start ||
	    !tt_formula_apply(formula, inputs, flops))
		return false;
	recent->counted_start = call->start;
	return true;
}

bool tt_flops_ran_here(const struct tt_hit *hit, const struct tt_call *call,
		       const struct tt_inputs *inputs)
{
	for (size_t i = 0; i < inputs->count; i++)
		if (inputs->tensors[i].state == TT_TENSOR_KNOWN && !inputs->tensors[i].on_host)
			return false;
	return !call->cut_short && recent_of(hit->thread)->launched_at <= call->start;
}

void tt_flop_sum_add(struct tt_flop_sum *sum, const struct tt_hit *hit, const struct tt_call *call)
{
	struct tt_inputs inputs;
	struct tt_flops flops;

	if (!tt_flops_formula(hit, call) || !tt_inputs_read(hit, call, &inputs) ||
	    !tt_flops_count(hit, call, &inputs, &flops))
		return;
	/* A sum that has overflowed lacks a call for good, and so is never shown. */
	sum->calls += !__builtin_add_overflow(sum->flop, flops.flop, &sum->flop);
	if (!tt_flops_ran_here(hit, call, &inputs))
		return;
	sum->timed_calls++;
	sum->ns += call->end - call->start;
}

static int enter_enqueue(const struct tt_hit *hit, struct tt_call *call)
{
	if (call->op && call->known->spec.work != TT_WORK_COPY && !tt_call_is_wait(call))
		recent_of(hit->thread)->launched_at = call->start;
	return 0;
}

static void destroy(struct tt_analysis *analysis)
{
	tt_vector_clear(&formulas_of(analysis)->rules);
	tt_vector_clear(&formulas_of(analysis)->choices);
}

const struct tt_reducer tt_flops_reducer = {
	.items[TT_ITEM_FORMULA] = put_formula,
	.calls = { { TT_ON(ENQUEUE), .enter = enter_enqueue } },
	.destroy = destroy,
};
