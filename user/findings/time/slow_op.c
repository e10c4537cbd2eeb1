/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the products, convolutions and attention that run far below their like: others of the same
 * shape in the process, or else what the processor does with float32.
 *
 * A suspect is judged by its fastest call, and by the time that samples found it computing. Neither
 * grows with first calls, a crowded machine or a quota. Its like is judged by its usual call.
 */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "findings/sampled.h"

#define LEAST_CALLS 3
#define LONG_NS 250000000 /* of computing, which no first call's set-up takes */
#define LEAST_SAMPLES 8
#define LEAST_CALL_NS 200000
#define LEAST_RATIO 4 /* to its like */
#define LEAST_SHARE_OF_INFERENCE 0.1
#define LEAST_SHARE 0.05 /* of all the time that the process ran */

/*
 * In bytes a nanosecond. An op that moves as many may be waiting for memory. One with a faster like
 * may only be less lucky with the cache, but that takes the second rate, and on each core.
 */
#define MEMORY_RATE 2.0
#define CORE_MEMORY_RATE 3.0

/* Under these sizes, no library reaches its rate. */
#define LEAST_SIDE 32
#define LEAST_PRODUCT 65536

/* In GFLOP/s on one core: what float32 reaches for each bit of a vector, at the very least. */
#define PLAIN_RATE (1 / 12.8)
/* Arithmetic on denormal numbers stays below this, and all other is far above. */
#define CRAWL_RATE 2.0
/* Not every op uses the whole pool. */
#define MOST_CORES 8

#define DENORMAL_ADVICE                                                                          \
	"the usual cause is denormal numbers, which are under 1.2e-38 in float32: set such "     \
	"weights to 0, or have the CPU flush them, as torch.set_flush_denormal(True) and ONNX "  \
	"Runtime's session.set_denormal_as_zero do. Failing that, look for inputs that are not " \
	"contiguous"

struct verdict {
	double lost_ns;
	const struct tt_heavy_group *group;
	const struct tt_heavy_member *member; /* if it has a like that is faster */
	double pace, like_pace, memory_rate;
	uint64_t samples;
	size_t likes;
	size_t others; /* that are slow too */
};

/* Nanoseconds for each FLOP that it takes at least, or 0 if that proves nothing. */
static double proven_pace(const struct tt_heavy_group *group, const struct tt_heavy_calls *calls,
			  double memory_rate, uint64_t least_calls)
{
	double pace = fmin(calls->best_pace, (double)calls->computing_ns / calls->flop);
	double ns = pace * (double)group->flop;

	if (calls->count < least_calls || ns < LEAST_CALL_NS ||
	    (double)group->bytes >= memory_rate * ns)
		return 0;
	return pace;
}

static double lost_ns(const struct tt_heavy_group *group, const struct tt_heavy_calls *calls,
		      double pace, double like_pace)
{
	return (double)calls->computing_ns * (1 + group->unread) * (1 - like_pace / pace);
}

static double cores_of(const struct tt_heavy_process *process)
{
	return fmin(1 + (double)process->helping_ns / (double)(process->inference_ns ?: 1),
		    MOST_CORES);
}

static bool lacks_type(const struct tt_heavy_process *process, const char *type)
{
	uint32_t needed = !strcmp(type, "float16")    ? TT_HAS_FLOAT16
			  : !strcmp(type, "bfloat16") ? TT_HAS_BFLOAT16
						      : 0;

	return needed & ~process->processor.types;
}

static bool is_plain(const char *type)
{
	return !strcmp(type, "float32") || !strcmp(type, "float64");
}

static bool is_large(const struct tt_heavy_group *group)
{
	return group->depth >= LEAST_SIDE && group->width >= LEAST_SIDE &&
	       (double)group->rows * (double)group->depth * (double)group->width >= LEAST_PRODUCT;
}

/* Judges the groups of the types that the CPU lacks, or else those of the plain ones. */
static struct verdict judge_rates(const struct tt_heavy_process *process, bool by_type)
{
	double plain_rate = PLAIN_RATE * process->processor.vector_bits;
	double least_rate = by_type ? plain_rate : fmin(CRAWL_RATE, plain_rate);
	double cores = cores_of(process);
	struct verdict verdict = { 0 };

	tt_vector_each(group, &process->groups) {
		/* In a type that the CPU lacks, one large product may fill the window. */
		bool is_long = by_type && group->calls.computing_ns >= LONG_NS;
		double pace =
			proven_pace(group, &group->calls, MEMORY_RATE, is_long ? 1 : LEAST_CALLS);

		if (!(by_type ? lacks_type(process, group->type) : is_plain(group->type)) ||
		    !is_large(group) || pace * cores * least_rate <= 1)
			continue;
		verdict.lost_ns += lost_ns(group, &group->calls, pace, 1 / (plain_rate * cores));
		verdict.samples += group->calls.samples;
		verdict.others += verdict.group != NULL;
		if (!verdict.group ||
		    group->calls.computing_ns > verdict.group->calls.computing_ns) {
			verdict.group = group;
			verdict.pace = pace;
		}
	}
	return verdict;
}

static double fastest_like(const struct tt_heavy_group *group, uint32_t operand)
{
	double pace = INFINITY;

	tt_vector_each(member, &group->members)
		if (member->operand == operand && member->calls.count >= LEAST_CALLS)
			pace = fmin(pace, member->calls.usual_pace);
	return pace;
}

static bool lags(const struct tt_heavy_group *group, const struct tt_heavy_member *member,
		 const struct verdict *verdict)
{
	return proven_pace(group, &member->calls, verdict->memory_rate, LEAST_CALLS) >=
	       LEAST_RATIO * verdict->like_pace;
}

/* Denormal numbers in one result slow down the ops that follow, so the first of a run is blamed. */
static bool leads(const struct tt_heavy_group *group, const struct tt_heavy_member *member,
		  const struct verdict *verdict)
{
	tt_vector_each(before, &group->members)
		if (before->key == member->follows)
			return !lags(group, before, verdict);
	return true;
}

static struct verdict judge_members(const struct tt_heavy_group *group, uint32_t operand,
				    double memory_rate)
{
	struct verdict verdict = { .group = group,
				   .like_pace = fastest_like(group, operand),
				   .memory_rate = memory_rate };
	bool first = false;

	tt_vector_each(member, &group->members) {
		double pace = proven_pace(group, &member->calls, memory_rate, LEAST_CALLS);
		bool is_first;

		if (member->operand != operand || member->calls.count < LEAST_CALLS)
			continue;
		if (!lags(group, member, &verdict)) {
			verdict.likes++;
			continue;
		}
		verdict.lost_ns += lost_ns(group, &member->calls, pace, verdict.like_pace);
		verdict.samples += member->calls.samples;
		verdict.others += verdict.member != NULL;
		is_first = leads(group, member, &verdict);
		if (!verdict.member || is_first > first ||
		    (is_first == first &&
		     member->calls.computing_ns > verdict.member->calls.computing_ns)) {
			verdict.member = member;
			verdict.pace = pace;
			first = is_first;
		}
	}
	return verdict;
}

/* The second operand is more often the weights. */
static struct verdict judge_group(const struct tt_heavy_process *process,
				  const struct tt_heavy_group *group)
{
	double memory_rate = CORE_MEMORY_RATE * cores_of(process);
	struct verdict verdict = judge_members(group, 1, memory_rate);

	return verdict.member ? verdict : judge_members(group, 0, memory_rate);
}

/* Requests of different lengths put the same weights into several groups. */
static struct verdict judge_likes(const struct tt_heavy_process *process)
{
	struct verdict worst = { 0 };

	tt_vector_each(group, &process->groups) {
		struct verdict verdict = judge_group(process, group);

		if (verdict.lost_ns > worst.lost_ns)
			worst = verdict;
	}
	if (!worst.member)
		return worst;
	tt_vector_each(group, &process->groups) {
		struct verdict verdict = judge_group(process, group);

		if (group == worst.group || !verdict.member ||
		    verdict.member->identity != worst.member->identity)
			continue;
		worst.lost_ns += verdict.lost_ns;
		worst.samples += verdict.samples;
	}
	return worst;
}

static bool matters(const struct tt_heavy_process *process, const struct verdict *verdict)
{
	return verdict->samples >= LEAST_SAMPLES &&
	       verdict->lost_ns >= LEAST_SHARE_OF_INFERENCE * (double)process->inference_ns &&
	       verdict->lost_ns >= LEAST_SHARE * (double)process->running_ns;
}

static struct tt_finding_row finding_for(const struct tt_heavy_process *process,
					 const struct verdict *verdict, const char *advice)
{
	return (struct tt_finding_row){
		.pid = process->pid,
		.advice = advice,
		.stack = verdict->member ? verdict->member->calls.stack
					 : verdict->group->calls.stack,
		.lost = fmin(verdict->lost_ns / (double)process->running_ns, 1),
	};
}

static struct tt_figure call_time(const struct verdict *verdict, double pace)
{
	return tt_format_duration((uint64_t)fmin(pace * (double)verdict->group->flop, 0x1p63));
}

static int tell_member(struct tt_check *check, const struct tt_heavy_process *process,
		       const struct verdict *verdict)
{
	struct tt_finding_row finding = finding_for(process, verdict, DENORMAL_ADVICE);
	const struct tt_heavy_member *member = verdict->member;
	char which[256] = "", more[64] = "";

	if (*member->node)
		tt_text_append(which, ", node %.200s,", member->node);
	else if (member->place)
		tt_text_append(which, ", number %" PRIu32 " of its shape in a step,",
			       member->place);
	else
		tt_text_append(which, " with one tensor of weights");
	if (verdict->others)
		tt_text_append(more, ", with %zu more as slow", verdict->others);
	return tt_check_add(check, finding,
			    "%s(%s)%s takes %s a call (%s) in process %" PRIu32
			    ", %s times as long as the fastest of %zu other%s of that shape and "
			    "type (%s). That wastes %s of the busy time%s",
			    verdict->group->op, verdict->group->inputs, which,
			    call_time(verdict, verdict->pace).text,
			    tt_format_flop_rate(1e9 / verdict->pace).text, process->pid,
			    tt_format_real("%.0f", verdict->pace / verdict->like_pace).text,
			    verdict->likes, tt_plural(verdict->likes),
			    call_time(verdict, verdict->like_pace).text,
			    tt_percent(finding.lost).text, more);
}

static const char *advice_on_type(const struct tt_heavy_process *process)
{
	if (process->processor.types & TT_HAS_BFLOAT16)
		return "run the model in bfloat16, which this CPU has, or in float32";
	return "run the model in float32, or quantize it to int8; or move it to a CPU that has the "
	       "type (avx512_fp16, avx512_bf16 or AMX)";
}

static int tell_rate(struct tt_check *check, const struct tt_heavy_process *process,
		     const struct verdict *verdict, bool by_type)
{
	struct tt_finding_row finding =
		finding_for(process, verdict, by_type ? advice_on_type(process) : DENORMAL_ADVICE);
	double plain_rate = 1e9 * PLAIN_RATE * process->processor.vector_bits;
	char cause[64] = "", more[64] = "";

	if (by_type)
		tt_text_append(cause, "has no %s arithmetic, and ", verdict->group->type);
	if (verdict->others)
		tt_text_append(more, ", with %zu more shape%s", verdict->others,
			       tt_plural(verdict->others));
	return tt_check_add(
		check, finding,
		"%s(%s) takes %s a call (%s) in process %" PRIu32
		": this CPU %sshould reach %s on each core in float32. That wastes about "
		"%s of the busy time%s",
		verdict->group->op, verdict->group->inputs, call_time(verdict, verdict->pace).text,
		tt_format_flop_rate(1e9 / verdict->pace).text, process->pid, cause,
		tt_format_flop_rate(plain_rate).text, tt_percent(finding.lost).text, more);
}

/* One finding for a process: a like that is faster is the best evidence, unless it is slow too. */
static int judge(struct tt_check *check, const struct tt_heavy_process *process)
{
	struct verdict type = judge_rates(process, true), crawl = judge_rates(process, false);
	struct verdict member = judge_likes(process);

	if (matters(process, &member) && member.lost_ns >= fmax(type.lost_ns, crawl.lost_ns) / 2)
		return tell_member(check, process, &member);
	if (matters(process, &type))
		return tell_rate(check, process, &type, true);
	return matters(process, &crawl) ? tell_rate(check, process, &crawl, false) : 0;
}

static bool outlasts_window(const struct tt_report *report)
{
	const struct tt_sampled_op_row *top = report->sampled_ops.items;

	if (!report->sampled_ops.count || top->self_ns < report->sampling.span_ns / 2)
		return false;
	tt_vector_each(op, &report->ops)
		if (op->count && !strcmp(op->name, top->name))
			return false;
	return true;
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	if (!tt_is_sampled(report, check))
		return 0;
	if (report->op_level == TT_OPS_NONE)
		check->unchecked = TT_WITHOUT_OPS;
	else if (report->budget.ops_seen_ns < report->budget.seen_ns)
		check->unchecked = "ops were shed for a time";
	else if (!report->heavy_ops.count)
		check->unchecked = "the tensors of no runtime could be read";
	else if (outlasts_window(report))
		check->unchecked = "no whole call of the busiest op was seen; try a longer window";
	tt_vector_each(process, &report->heavy_ops)
		if (judge(check, process))
			return -ENOMEM;
	return 0;
}

const struct tt_finding_rule tt_slow_op_rule = { "slow_op", find, .merges = true };
