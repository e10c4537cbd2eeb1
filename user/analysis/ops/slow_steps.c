/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Keeps the slowest steps of each kind, and a random few of all, each with what its time went to.
 * The usual step is a real one, the median of the few, so the differences add up to the extra time.
 */
#include "analysis/core/reducer.h"
#include "analysis/ops/layers.h"
#include "analysis/ops/steps.h"
#include "model/placeholders.h"

#define MAX_KINDS 256
#define SLOWEST 5
#define DRAWN 31
#define MAX_PARTS 256 /* of one step; the rest are "(other)" */
#define OTHER_PART UINT32_MAX
#define LISTED_PARTS 6
#define LISTED_LAYERS 3
#define REMEMBERED_WAITS 1024

struct part {
	uint64_t key; /* its enum tt_part, and then the number of its name */
	uint64_t ns, count;
};

struct kept_step {
	uint32_t tid;
	uint64_t start;
	struct tt_step_figures figures;
	TT_VECTOR(struct part) parts;
};

struct kind {
	struct tt_step_kind name;
	uint64_t process, count;
	struct kept_step steps[SLOWEST + DRAWN]; /* an empty place has no duration */
};

struct open_step {
	struct open_step *outer; /* of another pack */
	struct tt_map parts;
	uint64_t compiled_ns; /* by its thread, before it */
};

struct recent {
	struct tt_map open; /* by thread and pack */
	/* A ring. Samples and records come by different ways, and either may be the earlier. */
	TT_VECTOR(struct tt_sample_item) waits;
	size_t next_wait;
};

struct worker {
	struct open_step *innermost;
	uint32_t pause_name;
};

TT_ANALYSIS_STATE(slow_steps, struct tt_map, kinds_of); /* struct kind by its number */
TT_PROCESS_STATE(slow_steps, struct recent, recent_of);
TT_THREAD_STATE(slow_steps, struct worker, worker_of);

static uint64_t key_of(enum tt_part part, uint32_t name)
{
	return (uint64_t)part << 32 | name;
}

static int add_part(const struct tt_hit *hit, enum tt_part kind, uint32_t name, uint64_t ns)
{
	for (struct open_step *open = worker_of(hit->thread)->innermost; open; open = open->outer) {
		uint64_t key = key_of(kind, name);
		struct part *part = tt_map_find(&open->parts, key);

		if (!part && name && tt_map_count(&open->parts) >= MAX_PARTS)
			key = key_of(kind, OTHER_PART);
		part = part ?: tt_map_obtain(&open->parts, key, sizeof(*part));
		if (!part)
			return -ENOMEM;
		*part = (struct part){ key, part->ns + ns, part->count + 1 };
	}
	return 0;
}

static int exit_span(const struct tt_hit *hit, struct tt_call *call)
{
	static const enum tt_part parts[TT_EVENT_COUNT] = {
		[TT_EVENT_OP] = TT_PART_OP,
		[TT_EVENT_SYNC] = TT_PART_SYNC,
		[TT_EVENT_ENQUEUE] = TT_PART_ENQUEUE,
		[TT_EVENT_COLLECTIVE] = TT_PART_COLLECTIVE,
	};
	enum tt_part part;

	if (!call->span || !worker_of(hit->thread)->innermost)
		return 0;
	part = parts[call->known->spec.event];
	return add_part(hit, part, part == TT_PART_OP ? call->op : 0, call->self_ns);
}

static int exit_layer(const struct tt_hit *hit, struct tt_call *call)
{
	uint32_t class = tt_layer_of(call);

	return class ? add_part(hit, TT_PART_LAYER, class, tt_layer_self_ns(call)) : 0;
}

/* These two run before stalls.c has begun or ended the thread's pause. */
static int begin_pause(const struct tt_hit *hit, struct tt_call *call)
{
	(void)call;
	if (!hit->thread->paused_since)
		worker_of(hit->thread)->pause_name = hit->hook->op;
	return 0;
}

static int end_pause(const struct tt_hit *hit, struct tt_call *call)
{
	uint64_t start = hit->thread->paused_since;

	if (call->ending != TT_RETURNED || !start || start > call->end)
		return 0;
	return add_part(hit, TT_PART_PAUSE, worker_of(hit->thread)->pause_name, call->end - start);
}

static void add_wait(struct kept_step *step, const struct tt_sample_item *wait)
{
	uint64_t start = TT_MAX(step->start, wait->time - wait->ns);
	uint64_t end = TT_MIN(step->start + step->figures.duration_ns, wait->time);

	if (wait->tid != step->tid || end <= start)
		return;
	if (wait->state == TT_STATE_GIL)
		step->figures.gil_ns += end - start;
	else
		step->figures.cpu_wait_ns += end - start;
}

static int put_sample(const struct tt_input *input)
{
	const struct tt_sample_item *sample = input->data;
	struct recent *recent = recent_of(input->process);

	if (sample->state != TT_STATE_RUNNABLE && sample->state != TT_STATE_THROTTLED &&
	    sample->state != TT_STATE_GIL)
		return 0;
	tt_map_each(struct kind, kind, kinds_of(input->analysis))
		for (size_t i = 0; kind->process == sample->process && i < SLOWEST + DRAWN; i++)
			add_wait(&kind->steps[i], sample);
	if (input->process->exited)
		return 0;
	if (recent->waits.count < REMEMBERED_WAITS)
		return tt_vector_push(&recent->waits, *sample);
	recent->waits.items[recent->next_wait++ % REMEMBERED_WAITS] = *sample;
	return 0;
}

static int keep(struct kept_step *step, const struct tt_hit *hit, const struct tt_call *call,
		const struct open_step *open)
{
	uint64_t compiled_ns = hit->thread->compiled_ns - open->compiled_ns;
	uint64_t outside = call->end - call->start;

	step->tid = tt_map_key(hit->thread);
	step->start = call->start;
	step->figures = (struct tt_step_figures){ outside, .tokens = tt_step_of(call)->tokens };
	step->parts.count = 0;
	tt_vector_each(wait, &recent_of(hit->process)->waits)
		add_wait(step, wait);
	tt_map_each(const struct part, part, &open->parts) {
		if (part->key >> 32 != TT_PART_LAYER)
			outside -= TT_MIN(outside, part->ns);
		if (tt_vector_push(&step->parts, *part))
			return -ENOMEM;
	}
	outside -= TT_MIN(outside, compiled_ns);
	if (tt_vector_push(&step->parts,
			   (struct part){ key_of(TT_PART_COMPILE, 0), .ns = compiled_ns }))
		return -ENOMEM;
	return tt_vector_push(&step->parts,
			      (struct part){ key_of(TT_PART_OUTSIDE, 0), .ns = outside });
}

/* A reservoir's place for the step with this @index. The same trace gives the same draw. */
static uint64_t draw(uint64_t index)
{
	uint64_t mixed = index * 0x9e3779b97f4a7c15ULL;

	mixed = (mixed ^ mixed >> 31) * 0xbf58476d1ce4e5b9ULL;
	return index < DRAWN ? index : (mixed ^ mixed >> 29) % (index + 1);
}

static int offer(const struct tt_hit *hit, const struct tt_call *call, const struct open_step *open)
{
	const struct tt_step *step = tt_step_of(call);
	struct tt_map *kinds = kinds_of(hit->analysis);
	struct kind *kind = tt_map_find(kinds, step->kind_number);
	struct kept_step *fastest;
	uint64_t place;

	if (!kind && tt_map_count(kinds) >= MAX_KINDS)
		return 0;
	kind = kind ?: tt_map_obtain(kinds, step->kind_number, sizeof(*kind));
	if (!kind)
		return -ENOMEM;
	kind->name = step->kind;
	kind->process = tt_map_key(hit->process);
	place = draw(kind->count++);
	if (place < DRAWN && keep(&kind->steps[SLOWEST + place], hit, call, open))
		return -ENOMEM;
	fastest = kind->steps;
	for (size_t i = 1; i < SLOWEST; i++)
		if (kind->steps[i].figures.duration_ns < fastest->figures.duration_ns)
			fastest = &kind->steps[i];
	if (call->end - call->start <= fastest->figures.duration_ns)
		return 0;
	return keep(fastest, hit, call, open);
}

static uint64_t open_key(const struct tt_hit *hit, const struct tt_call *call)
{
	return tt_map_key(hit->thread) << 16 | call->known->spec.pack;
}

static int enter_step(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_map *steps = &recent_of(hit->process)->open;
	struct worker *worker = worker_of(hit->thread);
	struct open_step *open;

	if (!tt_step_of(call)->outermost || tt_map_find(steps, open_key(hit, call)))
		return 0;
	open = tt_map_obtain(steps, open_key(hit, call), sizeof(*open));
	if (!open)
		return -ENOMEM;
	open->outer = worker->innermost;
	open->compiled_ns = hit->thread->compiled_ns;
	worker->innermost = open;
	return 0;
}

static int exit_step(const struct tt_hit *hit, struct tt_call *call)
{
	struct tt_map *steps = &recent_of(hit->process)->open;
	struct open_step **link = &worker_of(hit->thread)->innermost, *open;
	int result;

	open = tt_step_of(call)->outermost ? tt_map_find(steps, open_key(hit, call)) : NULL;
	if (!open)
		return 0;
	result = tt_step_of(call)->kind_number ? offer(hit, call, open) : 0;
	while (*link && *link != open)
		link = &(*link)->outer;
	if (*link)
		*link = open->outer;
	tt_map_clear(&open->parts);
	tt_map_remove(steps, open);
	return result;
}

static int compare_durations(const void *left, const void *right)
{
	const struct kept_step *a = left, *b = right;

	return TT_COMPARE(a->figures.duration_ns, b->figures.duration_ns)
		       ?: TT_COMPARE(a->start, b->start);
}

/* Of two in the middle, the faster. It borrows its parts. */
static struct kept_step usual_of(const struct kind *kind)
{
	size_t count = TT_MIN(kind->count, (uint64_t)DRAWN);
	struct kept_step drawn[DRAWN];

	if (count < 2)
		return (struct kept_step){ 0 };
	memcpy(drawn, &kind->steps[SLOWEST], sizeof(drawn));
	qsort(drawn, count, sizeof(*drawn), compare_durations);
	return drawn[(count - 1) / 2];
}

static const char *name_of(const struct tt_analysis *analysis, uint64_t key)
{
	uint32_t name = key;

	if (name == OTHER_PART)
		return TT_OTHER_NAME;
	return key >> 32 == TT_PART_LAYER ? tt_layer_name(analysis, name)
					  : tt_op_name(analysis, name);
}

static int compare_differences(const void *left, const void *right)
{
	const struct tt_difference_row *a = left, *b = right;

	return TT_COMPARE(a->part == TT_PART_LAYER, b->part == TT_PART_LAYER)
		       ?: TT_COMPARE(b->ns - b->usual_ns, a->ns - a->usual_ns)
		       ?: strcmp(a->name, b->name);
}

static void add_differences(const struct tt_analysis *analysis, const struct kept_step *step,
			    const struct kept_step *usual, struct tt_slow_step_row *row,
			    struct tt_report *report)
{
	size_t room[2] = { LISTED_PARTS, LISTED_LAYERS }, listed = 0;

	tt_vector_each(part, &step->parts) {
		struct tt_difference_row difference = { part->key >> 32,
							name_of(analysis, part->key), part->ns,
							.count = part->count };

		tt_vector_each(other, &usual->parts) {
			if (other->key != part->key)
				continue;
			difference.usual_ns = other->ns;
			difference.usual_count = other->count;
		}
		if (difference.ns > difference.usual_ns)
			tt_report_push(report, &row->differences, difference);
	}
	tt_vector_sort(&row->differences, compare_differences);
	tt_vector_each(difference, &row->differences) {
		size_t *left = &room[difference->part == TT_PART_LAYER];

		if (!*left)
			continue;
		--*left;
		difference->name = tt_report_string(report, difference->name);
		row->differences.items[listed++] = *difference;
	}
	row->differences.count = listed;
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_slow_step_row *a = left, *b = right;

	return TT_COMPARE(b->own.duration_ns - b->usual.duration_ns,
			  a->own.duration_ns - a->usual.duration_ns)
		       ?: TT_COMPARE(a->start_ns, b->start_ns);
}

static void report_slow_steps(const struct tt_analysis *analysis, struct tt_report *report)
{
	tt_map_each(const struct kind, kind, kinds_of(analysis)) {
		struct kept_step usual = usual_of(kind);

		for (const struct kept_step *step = kind->steps; step < kind->steps + SLOWEST;
		     step++) {
			struct tt_slow_step_row row = { tt_step_kind_report(kind->name, report),
							step->tid, step->start, step->figures,
							.usual = usual.figures };

			if (row.own.duration_ns <= row.usual.duration_ns)
				continue;
			add_differences(analysis, step, &usual, &row, report);
			if (!tt_vector_push(&report->slow_steps, row))
				continue;
			tt_vector_clear(&row.differences);
			report->out_of_memory = true;
		}
	}
	tt_vector_sort(&report->slow_steps, compare_rows);
}

/* Once no more steps can come, only the usual one of those drawn needs its parts. */
static void settle_draw(struct kind *kind)
{
	struct kept_step usual = usual_of(kind);

	for (size_t i = SLOWEST; i < SLOWEST + DRAWN; i++)
		if (kind->steps[i].parts.items != usual.parts.items)
			tt_vector_clear(&kind->steps[i].parts);
}

static int end(struct tt_process *process, enum tt_end why)
{
	if (why != TT_END_EXIT)
		return 0;
	tt_vector_clear(&recent_of(process)->waits);
	tt_map_each(struct kind, kind, kinds_of(process->analysis))
		if (kind->process == tt_map_key(process))
			settle_draw(kind);
	return 0;
}

static void destroy_process(struct tt_process *process)
{
	struct recent *recent = recent_of(process);

	tt_map_each(struct open_step, open, &recent->open)
		tt_map_clear(&open->parts);
	tt_map_clear(&recent->open);
	tt_vector_clear(&recent->waits);
}

static void destroy(struct tt_analysis *analysis)
{
	tt_map_each(struct kind, kind, kinds_of(analysis))
		for (size_t i = 0; i < SLOWEST + DRAWN; i++)
			tt_vector_clear(&kind->steps[i].parts);
	tt_map_clear(kinds_of(analysis));
}

const struct tt_reducer tt_slow_steps_reducer = {
	.items[TT_ITEM_SAMPLE] = put_sample,
	.calls = {
		{ TT_ON(STEP), .enter = enter_step, .exit = exit_step },
		{ TT_ON(OP) | TT_ON(SYNC) | TT_ON(ENQUEUE) | TT_ON(COLLECTIVE),
		  .exit = exit_span },
		{ TT_ON(LAYER), .exit = exit_layer },
		{ TT_ON(PAUSE) | TT_ON(PAUSE_BEGIN), .enter = begin_pause },
		{ TT_ON(PAUSE) | TT_ON(PAUSE_END), .exit = end_pause },
	},
	.end = end,
	.report = report_slow_steps,
	.destroy_process = destroy_process,
	.destroy = destroy,
};
