/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Sums the time of threads by their innermost op, as a runtime's profiler would: on the thread that
 * called the op, and not again on each that helped. It also tells the probed ops how much of their
 * time was lost to waiting.
 */
#include <math.h>

#include "analysis/core/reducer.h"
#include "analysis/time/thread_time.h"
#include "model/placeholders.h"

/* An op's own samples say as much of its waits as those of all ops, once it has this many. */
#define PRIOR_SAMPLES 20

/* Fewer samples of all ops than this are too few to overrule the probes: the rest count as work. */
#define LEAST_SAMPLES 5

struct op_time {
	struct tt_estimate self;
	uint64_t spin_ns, cpu_wait_ns, gil_ns;
};

/* One process at a time. */
struct sums {
	uint32_t pid;
	struct tt_map callers, helpers; /* struct op_time by op */
	uint64_t helpers_wait_ns;	/* in which they were runnable or throttled */

	struct tt_map ops;		    /* of the processes before it */
	struct op_time in_models, anywhere; /* for probed ops that no sample names */
};

TT_PROCESS_STATE(sampled_ops, struct tt_map, metrics_of);

static bool waits_for_cpu(enum tt_time_state state)
{
	return state == TT_STATE_RUNNABLE || state == TT_STATE_THROTTLED;
}

static void add_spot(struct op_time *op, union tt_spot spot, const struct tt_estimate *time)
{
	if (waits_for_cpu(spot.state)) {
		op->cpu_wait_ns += time->ns;
	} else if (spot.state == TT_STATE_GIL) {
		op->gil_ns += time->ns;
	} else if (spot.state != TT_STATE_SYNC && !spot.idle) {
		tt_estimate_add(&op->self, time);
		op->spin_ns += spot.use == TT_USE_SPIN ? time->ns : 0;
	}
}

static void add_op(struct op_time *sum, const struct op_time *part)
{
	tt_estimate_add(&sum->self, &part->self);
	sum->spin_ns += part->spin_ns;
	sum->cpu_wait_ns += part->cpu_wait_ns;
	sum->gil_ns += part->gil_ns;
}

/* While a helper waits for a CPU, the caller waits for it at the barrier: that is lost time too. */
static int end_process(struct sums *sums)
{
	const struct tt_map *ops = tt_map_count(&sums->callers) ? &sums->callers : &sums->helpers;
	uint64_t spin_ns = 0;
	int result = 0;

	tt_map_each(const struct op_time, op, ops)
		spin_ns += op->spin_ns;
	tt_map_each(struct op_time, op, ops) {
		struct op_time *sum = tt_map_obtain(&sums->ops, tt_map_key(op), sizeof(*sum));
		uint64_t lost = (unsigned __int128)op->spin_ns *
				TT_MIN(sums->helpers_wait_ns, spin_ns) / (spin_ns ?: 1);

		op->spin_ns -= lost;
		op->self.ns -= lost;
		op->cpu_wait_ns += lost;
		if (sum)
			add_op(sum, op);
		else
			result = -ENOMEM;
	}
	tt_map_clear(&sums->callers);
	tt_map_clear(&sums->helpers);
	sums->helpers_wait_ns = 0;
	return result;
}

static int take(void *context, struct tt_owner owner, union tt_spot spot,
		const struct tt_estimate *time)
{
	struct sums *sums = context;
	struct op_time *op;

	if (owner.pid != sums->pid && end_process(sums))
		return -ENOMEM;
	sums->pid = owner.pid;
	if (spot.in_pool && waits_for_cpu(spot.state))
		sums->helpers_wait_ns += time->ns;
	if (!spot.in_pool && spot.state <= TT_STATE_THROTTLED)
		add_spot(&sums->anywhere, spot, time);
	if (!spot.in_pool && (spot.op || spot.use == TT_USE_MODEL))
		add_spot(&sums->in_models, spot, time);
	if (!spot.op)
		return 0;
	op = tt_map_obtain(spot.in_pool ? &sums->helpers : &sums->callers, spot.op, sizeof(*op));
	if (!op)
		return -ENOMEM;
	add_spot(op, spot, time);
	return 0;
}

static double length_of(const struct op_time *op)
{
	return (double)op->self.ns + (double)op->cpu_wait_ns + (double)op->gil_ns;
}

/*
 * A thread loses its CPU wherever it happens to be, so an op with few samples is taken to have lost
 * the same share as @all of them.
 */
static void estimate_waits(struct tt_op_row *row, const struct op_time *own,
			   const struct op_time *all, uint64_t period_ns)
{
	double prior_ns = PRIOR_SAMPLES * (double)period_ns;
	double prior = prior_ns / fmax(length_of(all), LEAST_SAMPLES * (double)period_ns);
	double scale = (double)row->self_ns / (length_of(own) + prior_ns);
	double cpu_wait = scale * ((double)own->cpu_wait_ns + prior * (double)all->cpu_wait_ns);
	double gil = scale * ((double)own->gil_ns + prior * (double)all->gil_ns);

	row->cpu_wait_ns = TT_MIN((uint64_t)fmin(cpu_wait, 0x1p63), row->self_ns);
	row->gil_ns = TT_MIN((uint64_t)fmin(gil, 0x1p63), row->self_ns - row->cpu_wait_ns);
}

static void report_waits(const struct tt_analysis *analysis, const struct sums *sums,
			 struct tt_report *report)
{
	struct op_time all = { 0 }, none = { 0 };

	tt_map_each(const struct op_time, op, &sums->ops)
		add_op(&all, op);
	if (!length_of(&all))
		all = length_of(&sums->in_models) ? sums->in_models : sums->anywhere;
	if (!length_of(&all) || !report->sampling.period_ns)
		return;
	tt_vector_each(row, &report->ops) {
		uint32_t name =
			tt_names_find(&analysis->stacks.op_names, row->name, strlen(row->name));

		estimate_waits(row, tt_map_find(&sums->ops, name) ?: &none, &all,
			       report->sampling.period_ns);
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_sampled_op_row *a = left, *b = right;

	return TT_COMPARE(b->self_ns, a->self_ns) ?: strcmp(a->name, b->name);
}

static void report_ops(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct sums sums = { 0 };
	int result = tt_thread_time_each(analysis, take, &sums);

	report->out_of_memory |= end_process(&sums) || result;
	tt_map_each(const struct op_time, op, &sums.ops)
		if (length_of(op))
			tt_report_add(report, sampled_ops,
				      (struct tt_sampled_op_row){
					      .name = tt_report_string(
						      report, tt_op_name(analysis, tt_map_key(op))),
					      .self_ns = op->self.ns,
					      .samples = op->self.samples,
					      .error_ns = tt_estimate_error(&op->self),
					      .spin_ns = op->spin_ns,
					      .cpu_wait_ns = op->cpu_wait_ns,
					      .gil_ns = op->gil_ns,
				      });
	tt_vector_sort(&report->sampled_ops, compare_rows);
	report_waits(analysis, &sums, report);
	tt_map_clear(&sums.ops);
}

static int count_for_metrics(const struct tt_input *input)
{
	const struct tt_sample_item *sample = input->data;
	struct tt_names *names = &input->analysis->stacks.op_names;
	struct tt_map *rows = metrics_of(input->process);
	uint64_t *self_ns;
	uint32_t op;

	if (!input->analysis->keeps_metrics || !input->text || !*input->text ||
	    (sample->state != TT_STATE_RUNNING && sample->state != TT_STATE_BLOCKED))
		return 0;
	op = tt_names_find(names, input->text, strlen(input->text));
	if (tt_map_lacks_room(rows, op, TT_METRICS_OPS))
		op = 0;
	self_ns = tt_map_obtain(rows, op, sizeof(*self_ns));
	if (!self_ns)
		return -ENOMEM;
	*self_ns += sample->ns;
	return 0;
}

static int snapshot(const struct tt_process *process, struct tt_process_metrics *metrics)
{
	tt_map_each(const uint64_t, self_ns, metrics_of(process)) {
		uint32_t op = tt_map_key(self_ns);

		if (tt_vector_push(&metrics->sampled_ops,
				   (struct tt_sampled_op_metrics){
					   op ? tt_op_name(process->analysis, op) : TT_OTHER_NAME,
					   *self_ns }))
			return -ENOMEM;
	}
	return 0;
}

static void destroy_process(struct tt_process *process)
{
	tt_map_clear(metrics_of(process));
}

const struct tt_reducer tt_sampled_ops_reducer = {
	.items[TT_ITEM_SAMPLE] = count_for_metrics,
	.report = report_ops,
	.snapshot = snapshot,
	.destroy_process = destroy_process,
};
