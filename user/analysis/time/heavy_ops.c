/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Notes how fast each product, convolution and attention ran on the CPU, by group and by node or
 * weights. Probes give its pace. Samples give its line, and how much of its time was spent
 * computing.
 */
#include <stdio.h>

#include "analysis/core/reducer.h"
#include "analysis/ops/flops.h"
#include "analysis/ops/ops.h"
#include "analysis/time/call_samples.h"
#include "base/hash.h"

/* In all processes together. Past these, what has not run for longest gives way. */
#define MAX_GROUPS 4096
#define MAX_MEMBERS 32768
#define MAX_THREADS 256

#define LEAST_FLOP 65536
#define SHORTEST_SAMPLED_CALL 100000 /* a shorter one can only be another's like */

struct calls {
	uint64_t count, ns, longest_ns;
	double flop, longest_flop, best_pace;
	uint64_t computing_ns, samples;
	uint64_t site, lead; /* the site that leads a vote of the samples, and by how many */
	uint32_t stack;
};

struct group {
	struct calls calls;
	const struct tt_process *process;
	struct tt_heavy_group row; /* but for its texts, its calls and its members */
	uint32_t op, type;
	uint64_t step_start; /* of the step in which it last ran */
	uint32_t in_step;
	char inputs[128];
};

struct member {
	struct calls calls;
	uint64_t group, identity, follows;
	uint32_t node, operand, place;
};

struct thread {
	struct tt_call_samples queues;
	uint64_t last_members[2];
};

struct heavy_ops {
	struct tt_arithmetic processor;
	struct tt_map groups, members, threads;
};

/* Without --shapes, the inputs of some ops are read only for a part of the time. */
struct op_time {
	uint64_t read_ns, unread_ns;
};

struct usage {
	struct tt_map op_times; /* by op, for those with a formula */
	uint64_t running_ns, inference_ns, helping_ns;
	bool has_groups;
};

TT_ANALYSIS_STATE(heavy_ops, struct heavy_ops, state_of);
TT_PROCESS_STATE(heavy_ops, struct usage, usage_of);

static int put_processor(const struct tt_input *input)
{
	state_of(input->analysis)->processor = *(const struct tt_arithmetic *)input->data;
	return 0;
}

static void *obtain_recent(struct tt_map *map, uint64_t key, size_t size, size_t limit)
{
	void *value = tt_map_obtain_evicting(map, key, size, limit);

	if (value)
		tt_map_renew(map, value);
	return value;
}

static uint64_t thread_key(const struct tt_process *process, uint32_t tid)
{
	return (uint64_t)process->pid << 32 | tid;
}

static struct thread *obtain_thread(struct tt_map *threads, uint64_t key)
{
	if (tt_map_lacks_room(threads, key, MAX_THREADS))
		tt_call_samples_clear(&((struct thread *)tt_map_oldest(threads))->queues);
	return obtain_recent(threads, key, sizeof(struct thread), MAX_THREADS);
}

static void add_call(struct calls *calls, uint64_t ns, double flop)
{
	double pace = (double)ns / flop;

	if (!calls->count++ || pace < calls->best_pace)
		calls->best_pace = pace;
	calls->ns += ns;
	calls->flop += flop;
	if (ns > calls->longest_ns) {
		calls->longest_ns = ns;
		calls->longest_flop = flop;
	}
}

static void add_sample(struct calls *calls, const struct tt_timed_sample *sample)
{
	if (!calls)
		return;
	calls->computing_ns += sample->ns;
	calls->samples += sample->samples;
	if (!sample->stack)
		return;
	if (!calls->lead) {
		calls->site = sample->site;
		calls->stack = sample->stack;
	}
	calls->lead += calls->site == sample->site ? 1 : -1;
}

/* Groups and members both start with their calls. */
static void match_samples(struct heavy_ops *state, struct thread *thread)
{
	const struct tt_timed_sample *sample;
	const struct tt_timed_call *call;

	while (tt_call_samples_next(&thread->queues, &call, &sample))
		for (size_t i = 0; i < TT_CALL_TAGS; i++)
			add_sample(tt_map_find(i ? &state->members : &state->groups, call->tags[i]),
				   sample);
}

static int put_sample(const struct tt_input *input)
{
	const struct tt_sample_item *sample = input->data;
	struct heavy_ops *state = state_of(input->analysis);
	struct usage *usage = usage_of(input->process);
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct thread *thread;
	struct tt_stack stack;
	enum tt_use use;

	if (sample->state != TT_STATE_RUNNING)
		return 0;
	stack = tt_stacks_view(&input->analysis->stacks, sample->stack, frames);
	use = tt_use_of(stack, input->text ?: "");
	if (use == TT_USE_POOL)
		usage->helping_ns += sample->ns;
	else if (!tt_is_pool_work(stack))
		usage->running_ns += sample->ns;
	if (use == TT_USE_OP || use == TT_USE_MODEL)
		usage->inference_ns += sample->ns;
	/* A long first call has most of its samples before it ends. */
	thread = use == TT_USE_OP && tt_inputs_have_layout(input->process)
			 ? obtain_thread(&state->threads, thread_key(input->process, sample->tid))
			 : tt_map_find(&state->threads, thread_key(input->process, sample->tid));
	if (!thread || use == TT_USE_SPIN)
		return 0;
	if (tt_call_samples_add_sample(&thread->queues,
				       &(struct tt_timed_sample){ sample->time, sample->ns,
								  sample->samples, sample->stack,
								  tt_stack_site_key(stack) }))
		return -ENOMEM;
	match_samples(state, thread);
	return 0;
}

/* One call that has a figure. The second operand is NULL if it was packed away. */
struct heavy_call {
	const struct tt_formula *formula;
	const struct tt_tensor *operands[2];
	struct tt_inputs inputs;
	struct tt_flops flops;
};

/* 0 unless it is of a plain floating-point type. Others have no rate that could be expected. */
static uint64_t element_bytes(const struct tt_tensor *tensor)
{
	if (!strcmp(tensor->dtype, "float16") || !strcmp(tensor->dtype, "bfloat16"))
		return 2;
	return !strcmp(tensor->dtype, "float32") ? 4 : !strcmp(tensor->dtype, "float64") ? 8 : 0;
}

static uint64_t mix_magnitude(uint64_t key, uint64_t number)
{
	return tt_mix(key, __builtin_clzll(number | 1));
}

/* The length of a request varies, so sizes that follow from it count only by magnitude. */
static uint64_t group_key(const struct tt_hit *hit, const struct tt_call *call,
			  const struct heavy_call *heavy)
{
	const struct tt_tensor *second = heavy->operands[1];
	uint64_t key = tt_mix(tt_mix((uintptr_t)hit->process, call->op), heavy->operands[0]->type);

	key = tt_mix(tt_mix(key, second ? second->type : 0), heavy->flops.depth);
	if (heavy->formula->kind == TT_FORMULA_ATTENTION)
		key = mix_magnitude(key, heavy->flops.width);
	else
		key = tt_mix(tt_mix(key, heavy->flops.width), heavy->flops.elements[1]);
	key = mix_magnitude(mix_magnitude(key, heavy->flops.rows), heavy->flops.elements[0]);
	return mix_magnitude(key, heavy->flops.flop);
}

static void describe_group(struct group *group, const struct heavy_call *heavy)
{
	const struct tt_tensor *first = heavy->operands[0], *second = heavy->operands[1] ?: first;
	const struct tt_flops *flops = &heavy->flops;
	const int64_t packed[] = { (int64_t)flops->depth, (int64_t)flops->width };
	struct tt_tensors_text text = { "" };

	group->type = first->type == second->type ? first->type : 0;
	group->row = (struct tt_heavy_group){
		.flop = flops->flop,
		.bytes = (flops->elements[0] + flops->elements[2]) * element_bytes(first) +
			 flops->elements[1] * element_bytes(second),
		.rows = flops->rows,
		.depth = flops->depth,
		.width = flops->width,
	};
	tt_tensors_text_add(&text, first->dtype, first->sizes, first->rank);
	if (heavy->operands[1])
		tt_tensors_text_add(&text, second->dtype, second->sizes, second->rank);
	else
		tt_tensors_text_add(&text, "weights", packed, TT_ARRAY_SIZE(packed));
	snprintf(group->inputs, sizeof(group->inputs), "%.*s", (int)sizeof(group->inputs) - 1,
		 text.text);
}

/* A step is here the outermost call of the thread, unless that is an op. 0 outside any. */
static uint32_t place_in_step(const struct tt_hit *hit, struct group *group)
{
	const struct tt_call *step = hit->thread->calls.items;

	if (step->known->spec.event == TT_EVENT_OP)
		return 0;
	if (group->step_start != step->start)
		group->in_step = 0;
	group->step_start = step->start;
	return ++group->in_step;
}

/* Either operand may be the weights. The other's member then has few calls, or those of many. */
static uint64_t identity(const struct tt_call *call, const struct heavy_call *heavy,
			 uint32_t operand)
{
	uint64_t kernel;

	if (tt_call_evaluate(call, TT_OPERAND_ID, &kernel))
		return operand ? kernel : 0;
	return heavy->operands[operand] ? heavy->operands[operand]->data : 0;
}

static int add_heavy_call(const struct tt_hit *hit, const struct tt_call *call,
			  const struct heavy_call *heavy)
{
	struct tt_timed_call timed = { call->start, call->end, { group_key(hit, call, heavy) } };
	struct heavy_ops *state = state_of(hit->analysis);
	struct thread *thread =
		obtain_thread(&state->threads, thread_key(hit->process, hit->record->thread));
	struct group *group =
		obtain_recent(&state->groups, timed.tags[0], sizeof(*group), MAX_GROUPS);
	uint64_t ns = call->end - call->start;
	uint32_t place;

	if (!thread || !group)
		return -ENOMEM;
	if (!group->calls.count)
		describe_group(group, heavy);
	group->process = hit->process;
	group->op = call->op;
	usage_of(hit->process)->has_groups = true;
	add_call(&group->calls, ns, (double)heavy->flops.flop);
	place = place_in_step(hit, group);
	for (uint32_t operand = 0; operand < 2; operand++) {
		uint64_t id = identity(call, heavy, operand);
		uint64_t key = tt_mix(tt_mix(timed.tags[0], id), operand);
		struct member *member;

		if (!id)
			continue;
		member = obtain_recent(&state->members, key, sizeof(*member), MAX_MEMBERS);
		if (!member)
			return -ENOMEM;
		member->place = !member->calls.count || member->place == place ? place : 0;
		member->group = timed.tags[0];
		member->identity = id;
		member->node = tt_ops_node(call);
		member->operand = operand;
		member->follows = thread->last_members[operand];
		add_call(&member->calls, ns, (double)heavy->flops.flop);
		thread->last_members[operand] = timed.tags[1 + operand] = key;
	}
	if (ns < SHORTEST_SAMPLED_CALL)
		return 0;
	if (tt_call_samples_add_call(&thread->queues, &timed))
		return -ENOMEM;
	match_samples(state, thread);
	return 0;
}

static int exit_op(const struct tt_hit *hit, struct tt_call *call)
{
	struct heavy_call heavy;
	struct op_time *time;
	bool was_read;

	heavy.formula = tt_flops_formula(hit, call);
	if (!heavy.formula)
		return 0;
	time = tt_map_obtain(&usage_of(hit->process)->op_times, call->op, sizeof(*time));
	if (!time)
		return -ENOMEM;
	was_read = tt_inputs_read(hit, call, &heavy.inputs);
	*(was_read ? &time->read_ns : &time->unread_ns) += call->end - call->start;
	if (!was_read || !tt_flops_count(hit, call, &heavy.inputs, &heavy.flops) || !hit->record ||
	    heavy.formula->quantized || heavy.flops.flop < LEAST_FLOP ||
	    !tt_flops_ran_here(hit, call, &heavy.inputs))
		return 0;
	for (unsigned int i = 0; i < 2; i++) {
		heavy.operands[i] = tt_formula_operand(heavy.formula, &heavy.inputs, i);
		if (heavy.operands[i] && !element_bytes(heavy.operands[i]))
			return 0;
	}
	return heavy.operands[0] ? add_heavy_call(hit, call, &heavy) : 0;
}

static struct tt_heavy_calls report_calls(const struct tt_analysis *analysis,
					  const struct calls *calls, struct tt_report *report)
{
	double other_flop = calls->flop - calls->longest_flop;

	return (struct tt_heavy_calls){
		.count = calls->count,
		.flop = calls->flop,
		.best_pace = calls->best_pace,
		.usual_pace = other_flop > 0 ? (double)(calls->ns - calls->longest_ns) / other_flop
					     : calls->best_pace,
		.computing_ns = calls->computing_ns,
		.samples = calls->samples,
		.stack = tt_stacks_report(&analysis->stacks, calls->stack, report),
	};
}

/* @places has the index of each group of @row, by its key. */
static void report_members(const struct tt_analysis *analysis, const struct tt_map *places,
			   struct tt_heavy_process *row, struct tt_report *report)
{
	tt_map_each(const struct member, member, &state_of(analysis)->members) {
		const size_t *index = tt_map_find(places, member->group);

		if (!index || member->calls.count < 2)
			continue;
		tt_report_push(report, &row->groups.items[*index].members,
			       (struct tt_heavy_member){
				       .calls = report_calls(analysis, &member->calls, report),
				       .node = tt_report_string(
					       report, tt_ops_node_name(analysis, member->node)),
				       .operand = member->operand,
				       .place = member->place,
				       .identity = member->identity,
				       .key = tt_map_key(member),
				       .follows = member->follows,
			       });
	}
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	const struct tt_analysis *analysis = process->analysis;
	const struct usage *usage = usage_of(process);
	tt_cleanup(tt_map_clear) struct tt_map places = { 0 };
	struct tt_heavy_process *row;

	if (!usage->has_groups && !tt_inputs_have_layout(process))
		return;
	tt_report_add(report, heavy_ops,
		      (struct tt_heavy_process){ process->pid, state_of(analysis)->processor,
						 usage->running_ns, usage->inference_ns,
						 .helping_ns = usage->helping_ns });
	if (report->out_of_memory)
		return;
	row = tt_vector_last(&report->heavy_ops);
	tt_map_each(const struct group, group, &state_of(analysis)->groups) {
		struct tt_heavy_group copy = group->row;
		const struct op_time *time = tt_map_find(&usage->op_times, group->op);
		size_t *index;

		if (group->process != process || !group->calls.samples)
			continue;
		copy.unread = (double)time->unread_ns / (double)(time->read_ns ?: 1);
		copy.op = tt_report_string(report, tt_op_name(analysis, group->op));
		copy.type = tt_report_string(report, tt_op_name(analysis, group->type));
		copy.inputs = tt_report_string(report, group->inputs);
		copy.calls = report_calls(analysis, &group->calls, report);
		index = tt_map_obtain(&places, tt_map_key(group), sizeof(*index));
		report->out_of_memory |= !index || tt_vector_push(&row->groups, copy);
		if (report->out_of_memory)
			return;
		*index = row->groups.count - 1;
	}
	report_members(analysis, &places, row, report);
}

static void destroy_process(struct tt_process *process)
{
	struct heavy_ops *state = state_of(process->analysis);

	tt_map_clear(&usage_of(process)->op_times);
	if (!usage_of(process)->has_groups)
		return;
	tt_map_each(struct member, member, &state->members) {
		const struct group *group = tt_map_find(&state->groups, member->group);

		if (!group || group->process == process)
			tt_map_remove(&state->members, member);
	}
	tt_map_each(struct group, group, &state->groups)
		if (group->process == process)
			tt_map_remove(&state->groups, group);
}

static void destroy(struct tt_analysis *analysis)
{
	struct heavy_ops *state = state_of(analysis);

	tt_map_each(struct thread, thread, &state->threads)
		tt_call_samples_clear(&thread->queues);
	tt_map_clear(&state->threads);
	tt_map_clear(&state->members);
	tt_map_clear(&state->groups);
}

const struct tt_reducer tt_heavy_ops_reducer = {
	.items[TT_ITEM_PROCESSOR] = put_processor,
	.items[TT_ITEM_SAMPLE] = put_sample,
	.calls = { { TT_ON(OP), .exit = exit_op } },
	.report_process = report_process,
	.destroy_process = destroy_process,
	.destroy = destroy,
};
