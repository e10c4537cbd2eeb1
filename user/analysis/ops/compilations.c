/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A compiler that is written in Python has no one native function around it. So a begin is only an
 * attempt: it is a compilation if tracing follows, and counts if a successful end does. Samples
 * give each compilation its stack, and stand in for those that no probe has timed.
 */
#include "analysis/ops/compilations.h"

#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/ops/compilation_report.h"

#define MAX_NAMES 16384
#define MAX_ATTEMPTS 256 /* threads of a process; the oldest gives way */
#define REMEMBERED 64	 /* compilations of a process, for the samples that come after them */
#define SAME_CALLER 256	 /* bytes of stack, for the arguments that one call pushes */

#define ENDINGS (TT_ON(COMPILE) | TT_ON(COMPILE_END))

TT_ANALYSIS_STATE(compilations, struct tt_names, names_of);
TT_PROCESS_STATE(compilations, struct tt_compiling, state_of);
TT_CALL_STATE(bool, is_outermost);

static uint64_t work_of(const struct tt_process *process)
{
	return state_of(process)->work;
}

/* Unlike time, this does not depend on how crowded the machine is, and it needs no ops. */
static int add_work(const struct tt_hit *hit, struct tt_call *call)
{
	state_of(hit->process)->work +=
		call->known->spec.tier == TT_TIER_REQUEST && !hit->thread->tracing;
	return 0;
}

/* Its time is left to the samples. */
static void give_up(struct tt_compiling *state, struct tt_compiler *compiler)
{
	struct tt_compile_attempt attempt = compiler->attempt;
	struct tt_compiled_function *function;

	compiler->attempt = (struct tt_compile_attempt){ 0 };
	compiler->sampled_ns += attempt.sampled_ns;
	if (attempt.sampled_ns)
		state->sampled_stack = attempt.stack ?: state->sampled_stack;
	/* A function that has never given code is one that the compiler skips. */
	function = tt_compiled_function_find(&state->functions, &attempt);
	if (function && attempt.begun && attempt.traced && attempt.failed)
		function->row.failed++;
}

static void forget(struct tt_compiling *state, struct tt_compiler *compiler)
{
	give_up(state, compiler);
	state->sampled_ns += compiler->sampled_ns;
	tt_map_remove(&state->compilers, compiler);
}

static struct tt_compiler *obtain_compiler(struct tt_compiling *state, uint32_t tid)
{
	if (tt_map_count(&state->compilers) == MAX_ATTEMPTS && !tt_map_find(&state->compilers, tid))
		forget(state, tt_map_oldest(&state->compilers));
	return tt_map_obtain(&state->compilers, tid, sizeof(struct tt_compiler));
}

static struct tt_compiler *compiler_of(const struct tt_hit *hit)
{
	return obtain_compiler(state_of(hit->process), tt_map_key(hit->thread));
}

static struct tt_call *innermost_span(const struct tt_thread *thread)
{
	for (size_t depth = thread->calls.count; depth--;)
		if (thread->calls.items[depth].span)
			return &thread->calls.items[depth];
	return NULL;
}

static int name_attempt(const struct tt_hit *hit, const struct tt_call *call,
			struct tt_compile_attempt *attempt)
{
	const struct tt_record *record = hit->record;
	bool reads = call->known->spec.flags & TT_PROBE_READS_NAME;
	const char *text = reads ? (const char *)&record->values[record->count]
				 : tt_op_name(hit->analysis, hit->hook->op);
	size_t length = !reads			     ? strlen(text)
			: tt_hit_has_attachment(hit) ? strnlen(text, record->attached)
						     : 0;
	int name;

	if (!length || !(call->known->spec.flags & TT_PROBE_NAMED))
		return 0;
	name = tt_names_add_within(names_of(hit->analysis), text, length, MAX_NAMES);
	attempt->name = TT_MAX(name, 0);
	attempt->identified |= reads && name > 0;
	return TT_MIN(name, 0);
}

static bool is_under_way(const struct tt_thread *thread, const struct tt_compile_attempt *attempt)
{
	return attempt->traced && !attempt->failed && thread->worked_at < attempt->start;
}

static int begin(const struct tt_hit *hit, struct tt_call *call)
{
	const struct tt_call *outer = innermost_span(hit->thread);
	struct tt_compiler *compiler = compiler_of(hit);
	struct tt_compile_attempt *attempt;

	if (!compiler)
		return -ENOMEM;
	/* A compiler may call itself. */
	if (hit->thread->tracing || call->traces)
		return 0;
	give_up(state_of(hit->process), compiler);
	attempt = &compiler->attempt;
	*attempt = (struct tt_compile_attempt){ .start = call->start,
						.work = work_of(hit->process),
						.frame = call->frame,
						.stack = call->stack,
						.begun = true };
	attempt->identified = tt_call_evaluate(call, TT_OPERAND_ID, &attempt->id);
	if (outer) {
		attempt->outer_start = outer->start;
		attempt->outer_self_ns = outer->self_ns;
		attempt->outer_probe_ns = outer->probe_ns;
	}
	if (call->known->spec.event == TT_EVENT_COMPILE)
		attempt->traced = call->traces = *is_outermost(call) = true;
	return name_attempt(hit, call, attempt);
}

static int put_name(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_compiler *compiler =
		tt_map_find(&state_of(hit->process)->compilers, tt_map_key(hit->thread));

	if (!compiler || !compiler->attempt.begun || compiler->attempt.name)
		return 0;
	return name_attempt(hit, call, &compiler->attempt);
}

static uint32_t mode_of(const struct tt_call *call)
{
	return TT_BIT(tt_call_value(call, TT_OPERAND_ID) % 32);
}

static int begin_tracing(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_compiler *compiler = compiler_of(hit);
	struct tt_thread *thread = hit->thread;
	struct tt_compile_attempt *attempt;

	if (!compiler)
		return -ENOMEM;
	attempt = &compiler->attempt;
	/* An op shows that its tensors are fake only once it is dispatched. */
	tt_vector_each(open, &thread->calls)
		if (open->known->spec.event == TT_EVENT_OP && !thread->tracing &&
		    (!attempt->begun || open->start >= attempt->start))
			open->transparent = true;
	thread->tracing |= mode_of(call);
	thread->unconfirmed = 0;
	if (thread->worked_at > attempt->start && !attempt->traced)
		give_up(state_of(hit->process), compiler);
	attempt->start = attempt->start ?: call->start;
	attempt->traced = true;
	attempt->failed &= thread->worked_at > attempt->start;
	return 0;
}

static int end_tracing(const struct tt_hit *hit, struct tt_call *call)
{
	hit->thread->tracing &= ~mode_of(call);
	return 0;
}

/* @hit has no record if the compilation goes on past @end. */
static int count(const struct tt_hit *hit, struct tt_compiler *compiler, uint64_t end)
{
	struct tt_compiling *state = state_of(hit->process);
	struct tt_compile_attempt attempt = compiler->attempt;
	struct tt_compiled_function *function =
		tt_compiled_function_obtain(&state->functions, &attempt);
	struct tt_call *outer = innermost_span(hit->thread);
	struct tt_compilation finished = { { attempt.start, TT_MAX(end, attempt.start) },
					   .tid = tt_map_key(compiler) };

	if (!function)
		return -ENOMEM;
	end = finished.when.end_ns;
	finished.function = tt_map_key(function);
	tt_compiled_function_add(function, &attempt, end);
	*(attempt.begun && hit->record ? &function->row.count : &function->row.cut) += 1;
	function->work = work_of(hit->process);
	hit->thread->compiled_ns += end - attempt.start;
	if (outer && outer->start == attempt.outer_start) {
		outer->self_ns = attempt.outer_self_ns;
		outer->probe_ns = attempt.outer_probe_ns;
	}
	if (hit->analysis->observer)
		tt_observe_thread_span(
			hit,
			(struct tt_span){
				.kind = TT_SPAN_COMPILE,
				.ending = hit->record ? TT_SPAN_RETURNED : TT_SPAN_UNFINISHED,
				.start = attempt.start,
				.end = end,
				.name = tt_names_text(names_of(hit->analysis), attempt.name) },
			hit->thread->calls.count);
	state->sampled_ns += compiler->sampled_ns;
	*compiler = (struct tt_compiler){ .ended = end };
	if (state->recent.count == REMEMBERED)
		tt_vector_remove(&state->recent, 0);
	return tt_vector_push(&state->recent, finished);
}

static int end(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_compiling *state = state_of(hit->process);
	bool whole = call->known->spec.event == TT_EVENT_COMPILE;
	struct tt_compiler *compiler;
	struct tt_compile_attempt *attempt;

	if (call->ending == TT_DROPPED || call->ending == TT_DISMISSED ||
	    (call->ending == TT_STRAY ? !whole : whole && !*is_outermost(call)))
		return 0;
	compiler = compiler_of(hit);
	if (!compiler)
		return -ENOMEM;
	attempt = &compiler->attempt;
	if (call->ending != TT_STRAY && !tt_call_succeeded(call)) {
		/* What a compiler gives up on further in is not the compilation itself. */
		if (attempt->begun ? call->frame + SAME_CALLER < attempt->frame
				   : state->sees_begins)
			return 0;
		hit->thread->tracing = 0;
		attempt->failed = true;
		return 0;
	}
	hit->thread->tracing = 0;
	/* Where a begin would have been seen, it came before the watch. */
	if (!attempt->begun && state->sees_begins) {
		attempt->start = TT_MAX(TT_MAX(hit->analysis->capture_start, state->watched_from),
					compiler->ended);
		compiler->sampled_ns = 0;
		attempt->stack = attempt->stack ?: state->sampled_stack;
	}
	attempt->start = attempt->start ?: hit->thread->seen;
	return count(hit, compiler, hit->thread->seen);
}

/* The frames that led to the compiler; 0 if they are not all there. *@compiles is set if any. */
static uint32_t find_caller(const struct tt_stacks *stacks, uint32_t number, bool *compiles)
{
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct tt_stack stack = tt_stacks_view(stacks, number, frames);
	size_t depth = stack.count;

	while (depth && frames[depth - 1].role != TT_ROLE_COMPILE)
		depth--;
	*compiles = depth;
	if (!depth || !strcmp(frames[stack.count - 1].function, TT_CUT_FRAME))
		return 0;
	for (size_t outer = depth; outer < stack.count; outer++)
		if (frames[outer].own || frames[outer].package)
			return tt_stacks_caller(stacks, number, depth - 1);
	return 0;
}

static int put_sample(const struct tt_input *input)
{
	const struct tt_sample_item *sample = input->data;
	struct tt_compiling *state = state_of(input->process);
	bool compiles;
	uint32_t stack = find_caller(&input->analysis->stacks, sample->stack, &compiles);
	/* A sleep is reported after it has ended, so the middle of the stretch decides. */
	uint64_t time = sample->time - TT_MIN(sample->ns / 2, sample->time);
	struct tt_compiler *compiler;

	state->all_sampled_ns += sample->flags & TT_SAMPLE_COMPILES ? sample->ns : 0;
	if (!compiles)
		return 0;
	tt_vector_each(finished, &state->recent) {
		struct tt_compiled_function *function;

		if (finished->tid != sample->tid || sample->time < finished->when.start_ns ||
		    time > finished->when.end_ns)
			continue;
		function = tt_map_find(&state->functions, finished->function);
		function->stack = stack ?: function->stack;
		return 0;
	}
	compiler = obtain_compiler(state, sample->tid);
	if (!compiler)
		return -ENOMEM;
	if (compiler->attempt.start && sample->time >= compiler->attempt.start) {
		compiler->attempt.sampled_ns += sample->ns;
		compiler->attempt.stack = stack ?: compiler->attempt.stack;
	} else {
		compiler->sampled_ns += sample->ns;
		state->sampled_stack = stack ?: state->sampled_stack;
	}
	return 0;
}

uint64_t tt_compiled_within(const struct tt_process *process, uint32_t tid, struct tt_interval when,
			    uint32_t *stack)
{
	const struct tt_compiling *state = state_of(process);
	uint64_t sum = 0, longest = 0;

	tt_vector_each(finished, &state->recent) {
		uint64_t from = TT_MAX(finished->when.start_ns, when.start_ns);
		uint64_t to = TT_MIN(finished->when.end_ns, when.end_ns);
		const struct tt_compiled_function *function;

		if (to <= from || (tid && finished->tid != tid))
			continue;
		sum += to - from;
		function = tt_map_find(&state->functions, finished->function);
		*stack = to - from > longest ? function->stack : *stack;
		longest = TT_MAX(longest, to - from);
	}
	return sum;
}

static int probed(struct tt_process *process, const struct tt_probe_change *change)
{
	uint64_t event = UINT64_C(1) << change->known->spec.event;

	if (change->status == TT_PROBE_STATUS_PROBED) {
		state_of(process)->sees_begins |= change->known->spec.event != TT_EVENT_COMPILE &&
						  event & TT_ON_COMPILE_BEGINNINGS;
		state_of(process)->sees_ends |= !!(event & ENDINGS);
	}
	return 0;
}

static void lost(struct tt_process *process)
{
	struct tt_compiling *state = state_of(process);

	state->watched_from = process->last_hit;
	tt_map_each(struct tt_compiler, compiler, &state->compilers) {
		state->sampled_ns += compiler->sampled_ns + compiler->attempt.sampled_ns;
		*compiler = (struct tt_compiler){ 0 };
	}
}

static int before_end(struct tt_process *process, enum tt_end why)
{
	struct tt_compiling *state = state_of(process);
	struct tt_hit hit = { .analysis = process->analysis, .process = process };
	bool lives = why == TT_END_CAPTURE && !process->exited;
	int result = 0;

	state->watched_until = lives ? tt_stream_capture_end(process->analysis) : 0;
	tt_map_each(struct tt_compiler, compiler, &state->compilers) {
		hit.thread = tt_map_find(&process->threads, tt_map_key(compiler));
		if (!result && lives && hit.thread && compiler->attempt.begun &&
		    is_under_way(hit.thread, &compiler->attempt) &&
		    !tt_process_may_have_lost(process))
			result = count(&hit, compiler, state->watched_until);
		forget(state, compiler);
	}
	return result;
}

static int rollup(struct tt_process *sum, const struct tt_process *process)
{
	struct tt_compiling *state = state_of(sum);

	state->sampled_ns += state_of(process)->sampled_ns;
	state->sees_ends |= state_of(process)->sees_ends;
	return tt_compiled_functions_merge(&state->functions, &state_of(process)->functions);
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	tt_compiling_report(state_of(process), process, names_of(process->analysis), report);
}

static void report_coverage(const struct tt_analysis *analysis, struct tt_report *report)
{
	bool is_probed = false;

	tt_map_each(const struct tt_process, process, &analysis->processes)
		is_probed |= state_of(process)->sees_ends;
	tt_compiling_report_coverage(analysis, is_probed, report);
}

static int snapshot(const struct tt_process *process, struct tt_process_metrics *metrics)
{
	tt_compiling_snapshot(state_of(process), metrics);
	return 0;
}

static void destroy_process(struct tt_process *process)
{
	struct tt_compiling *state = state_of(process);

	tt_map_clear(&state->functions);
	tt_map_clear(&state->compilers);
	tt_vector_clear(&state->recent);
}

static void destroy(struct tt_analysis *analysis)
{
	tt_names_clear(names_of(analysis));
}

const struct tt_reducer tt_compilations_reducer = {
	.items[TT_ITEM_SAMPLE] = put_sample,
	.calls = {
		{ TT_ON_COMPILE_BEGINNINGS, .enter = begin },
		{ TT_ON(ALLOC), .enter = add_work },
		{ TT_ON(COMPILE_NAME), .enter = put_name },
		{ ENDINGS, .exit = end },
		{ TT_ON(TRACING_BEGIN), .enter = begin_tracing },
		{ TT_ON(TRACING_END), .enter = end_tracing },
	},
	.probed = probed,
	.lost = lost,
	.before_end = before_end,
	.rollup = rollup,
	.report_process = report_process,
	.report = report_coverage,
	.snapshot = snapshot,
	.destroy_process = destroy_process,
	.destroy = destroy,
};
