/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A layer is no span: it takes no time from the ops in it, and gives them none. */
#include "analysis/ops/layers.h"

#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/named_metrics.h"
#include "bpf/python_records.h"
#include "model/ops/layers.h"
#include "model/placeholders.h"

#define MAX_CLASSES 4096
#define MAX_LAYER_OPS 65536

#define UNREADABLE \
	"the class of some calls could not be read, as in a free-threaded or unknown Python"
#define UNPLACED "the Python stack of some calls could not be read, so they count as no steps"
#define ABANDONED \
	"some layers were left without a return, as by a greenlet switch, and do not count"
#define IMPLIED                                                                                   \
	"some outermost layers were called as .__call__(), and are timed from their first inner " \
	"layer to the last event in them, which can be too short"
#define MERGED "the end of some calls that were made as .__call__() was not seen"

struct layers {
	struct tt_names names;
	TT_VECTOR(struct tt_layer_row) rows; /* by the number of the name, without it */
	struct tt_map ops; /* struct tt_layer_op_row by layer and op, without its strings */
	bool probed, has_read, implied;
	bool unreadable, unplaced, abandoned, merged, out_of_classes, out_of_ops;
};

struct process_layers {
	uint64_t step_packs; /* as bits */
	uint64_t open_since;
	bool has_steps;
};

struct layer {
	uint32_t name;	   /* 0 if the call is no layer after all */
	uint64_t inner_ns; /* in the layers directly inside it, and in compiling */
	uint64_t own_ns;   /* what the calls of its own class inside it have added to the total */
	uint64_t compiled_ns; /* by its thread, before it */
};

TT_ANALYSIS_STATE(layers, struct layers, layers_of);
TT_PROCESS_STATE(layers, struct process_layers, state_of);
TT_CALL_STATE(struct layer, layer_of);

/* The innermost layer beneath @end on the thread's stack, of class @name unless that is 0. */
static struct layer *find_outer(const struct tt_thread *thread, const struct tt_call *end,
				uint32_t name)
{
	for (const struct tt_call *call = end; call != thread->calls.items;) {
		struct layer *layer = layer_of(--call);

		if (call->known->spec.event == TT_EVENT_LAYER && layer->name &&
		    (!name || layer->name == name))
			return layer;
		if (!(call->outer_events & TT_ON(LAYER)))
			break;
	}
	return NULL;
}

uint32_t tt_layer_around(const struct tt_thread *thread, const struct tt_call *call)
{
	const struct layer *layer = NULL;

	if (thread->calls.count)
		layer = find_outer(thread, call ?: thread->calls.items + thread->calls.count, 0);
	return layer ? layer->name : 0;
}

static bool counts(const struct tt_call *call)
{
	return call->ending == TT_RETURNED || call->ending == TT_CAUGHT;
}

uint32_t tt_layer_of(const struct tt_call *call)
{
	return counts(call) ? layer_of(call)->name : 0;
}

uint64_t tt_layer_self_ns(const struct tt_call *call)
{
	uint64_t length = call->end - call->start;

	return length - TT_MIN(length, layer_of(call)->inner_ns);
}

const char *tt_layer_name(const struct tt_analysis *analysis, uint32_t layer)
{
	return tt_names_text(&layers_of(analysis)->names, layer);
}

/* The outermost, or NULL. */
static const struct tt_call *open_step(const struct tt_thread *thread)
{
	tt_vector_each(call, &thread->calls)
		if (call->known->spec.event == TT_EVENT_STEP && !call->transparent)
			return call;
	return NULL;
}

bool tt_steps_are_layers(const struct tt_process *process, uint32_t pack)
{
	return pack < 64 && state_of(process)->step_packs >> pack & 1;
}

const uint64_t *tt_layers_open_since(const struct tt_process *process)
{
	return state_of(process)->has_steps ? &state_of(process)->open_since : NULL;
}

static int probed(struct tt_process *process, const struct tt_probe_change *change)
{
	const struct tt_probe_spec *spec = &change->known->spec;

	if (change->status != TT_PROBE_STATUS_PROBED)
		return 0;
	layers_of(process->analysis)->probed |= spec->event == TT_EVENT_LAYER;
	if (spec->event == TT_EVENT_STEP && tt_probe_spec_has(spec, TT_OPERAND_STATE) &&
	    spec->pack < 64)
		state_of(process)->step_packs |= UINT64_C(1) << spec->pack;
	return 0;
}

static int name_layer(struct layers *layers, const struct tt_hit *hit, const struct tt_call *call)
{
	const struct tt_record *record = hit->record;
	const char *text = tt_op_name(hit->analysis, hit->hook->op);
	size_t length = strlen(text);
	int name;

	if (call->known->spec.flags & TT_PROBE_READS_NAME && tt_hit_has_attachment(hit)) {
		text = (const char *)&record->values[record->count];
		length = strnlen(text, record->attached);
	}
	if (!length)
		return tt_names_add(&layers->names, TT_UNKNOWN_NAME, strlen(TT_UNKNOWN_NAME));
	name = tt_names_add_within(&layers->names, text, length, MAX_CLASSES);
	layers->out_of_classes |= !name;
	return name ?: tt_names_add(&layers->names, TT_OTHER_NAME, strlen(TT_OTHER_NAME));
}

/* It counts only if it began in the window, and so after the thread was seen outside any. */
static void enter_implied(const struct tt_hit *hit, struct tt_call *call)
{
	const struct tt_call *outer = tt_call_outer(hit->thread, call, call->known->spec.event);

	if (outer && outer->implied)
		layers_of(hit->analysis)->merged = true;
	call->transparent = outer || !hit->thread->placed;
	call->implied = !call->transparent;
	layers_of(hit->analysis)->implied |= call->implied;
}

static int enter_step(const struct tt_hit *hit, struct tt_call *call)
{
	uint64_t verdict = tt_call_value(call, TT_OPERAND_STATE);

	if (verdict == TT_CALL_IMPLIED)
		enter_implied(hit, call);
	hit->thread->placed |= verdict == TT_CALL_OUTERMOST;
	state_of(hit->process)->has_steps |= verdict && !call->transparent;
	return 0;
}

static int enter_layer(const struct tt_hit *hit, struct tt_call *call)
{
	struct layers *layers = layers_of(hit->analysis);
	uint64_t verdict = tt_call_value(call, TT_OPERAND_STATE);
	int name;

	if (verdict == TT_CALL_UNREADABLE) {
		layers->unreadable = true;
		return 0;
	}
	layers->has_read = true;
	layers->unplaced |= verdict == TT_CALL_UNPLACED;
	hit->thread->placed |= verdict == TT_CALL_OUTERMOST;
	if (verdict == TT_CALL_IMPLIED)
		enter_implied(hit, call);
	if (call->transparent)
		return 0;
	name = name_layer(layers, hit, call);
	if (name < 0 || tt_vector_extend(&layers->rows, (size_t)name + 1))
		return -ENOMEM;
	layer_of(call)->name = name;
	layer_of(call)->compiled_ns = hit->thread->compiled_ns;
	return 0;
}

static int exit_layer(const struct tt_hit *hit, struct tt_call *call)
{
	struct layers *layers = layers_of(hit->analysis);
	struct layer *layer = layer_of(call), *outer, *same;
	uint64_t length = call->end - call->start;
	uint64_t compiled_ns = hit->thread->compiled_ns - layer->compiled_ns;
	struct tt_layer_row *row;

	if (!layer->name)
		return 0;
	layers->abandoned |= call->ending == TT_ABANDONED;
	outer = find_outer(hit->thread, call, 0);
	same = find_outer(hit->thread, call, layer->name);
	if (outer)
		outer->inner_ns +=
			counts(call) ? length - TT_MIN(length, compiled_ns) : layer->inner_ns;
	layer->inner_ns += compiled_ns;
	if (same)
		same->own_ns += counts(call) ? length : layer->own_ns;
	if (hit->analysis->observer && call->ending != TT_DISMISSED)
		tt_observe_call(
			hit, call,
			(struct tt_span){ .kind = TT_SPAN_LAYER,
					  .name = tt_layer_name(hit->analysis, layer->name) });
	if (!counts(call))
		return 0;
	row = &layers->rows.items[layer->name];
	row->count++;
	row->unwound += !tt_call_succeeded(call);
	row->self_ns += tt_layer_self_ns(call);
	row->total_ns += length - TT_MIN(length, layer->own_ns);
	return tt_count_for_metrics(hit->process, TT_NAMED_LAYER,
				    tt_layer_name(hit->analysis, layer->name), .count = 1,
				    .ns = tt_layer_self_ns(call));
}

/* An op that has been counted is still a span. */
static int exit_op(const struct tt_hit *hit, struct tt_call *call)
{
	struct layers *layers;
	struct tt_layer_op_row *row;
	uint64_t layer, key;

	if (!call->span || !(call->outer_events & TT_ON(LAYER)))
		return 0;
	layers = layers_of(hit->analysis);
	layer = tt_layer_around(hit->thread, call);
	key = layer << 32 | call->op;
	if (!layer)
		return 0;
	if (tt_map_lacks_room(&layers->ops, key, MAX_LAYER_OPS)) {
		layers->out_of_ops = true;
		return 0;
	}
	row = tt_map_obtain(&layers->ops, key, sizeof(*row));
	if (!row)
		return -ENOMEM;
	row->count++;
	row->self_ns += call->self_ns;
	return 0;
}

static int before_end(struct tt_process *process, enum tt_end why)
{
	struct process_layers *state = state_of(process);

	(void)why;
	state->open_since = UINT64_MAX;
	tt_map_each(const struct tt_thread, thread, &process->threads) {
		const struct tt_call *step = open_step(thread);

		if (step)
			state->open_since = TT_MIN(state->open_since, step->start);
	}
	return 0;
}

static int compare_layers(const void *left, const void *right)
{
	const struct tt_layer_row *a = left, *b = right;

	return TT_COMPARE(b->self_ns, a->self_ns) ?: strcmp(a->name, b->name);
}

static int compare_ops(const void *left, const void *right)
{
	const struct tt_layer_op_row *a = left, *b = right;

	return TT_COMPARE(b->self_ns, a->self_ns)
		?: strcmp(a->layer, b->layer) ?: strcmp(a->op, b->op);
}

static void report_coverage(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_coverage *domain = &report->domains[TT_DOMAIN_LAYERS];
	struct tt_coverage *steps = &report->domains[TT_DOMAIN_STEPS];
	const struct layers *layers = layers_of(analysis);

	if (!layers->probed)
		tt_domain_lower(domain, TT_UNAVAILABLE,
				tt_coverage_why_unprobed(analysis, TT_ON(LAYER), report)
					?: "no runtime that has layers was probed");
	if (layers->unreadable) {
		tt_domain_lower(domain, layers->has_read ? TT_PARTIAL : TT_UNAVAILABLE, UNREADABLE);
		tt_domain_lower(steps, TT_PARTIAL, UNREADABLE);
	}
	if (layers->abandoned) {
		tt_domain_lower(domain, TT_PARTIAL, ABANDONED);
		tt_domain_lower(steps, TT_PARTIAL, ABANDONED);
	}
	if (layers->merged)
		tt_domain_lower(steps, TT_PARTIAL, MERGED);
	if (layers->implied) {
		tt_domain_lower(domain, TT_INFERRED, IMPLIED);
		tt_domain_lower(steps, TT_INFERRED, IMPLIED);
	}
	/* What hides calls from the steps hides them from the layers. */
	tt_domain_share_misses(domain, steps);
	tt_coverage_share_gaps(analysis, TT_ON(LAYER), report, TT_DOMAIN_LAYERS);
	if (layers->out_of_classes || layers->out_of_ops)
		tt_domain_lower(domain, TT_PARTIAL, TT_FULL_LIST);
	if (layers->unplaced)
		tt_domain_lower(steps, TT_PARTIAL, UNPLACED);
}

static void report_layers(const struct tt_analysis *analysis, struct tt_report *report)
{
	const struct layers *layers = layers_of(analysis);

	for (size_t name = 0; name < layers->rows.count; name++) {
		struct tt_layer_row row = layers->rows.items[name];

		if (!row.count)
			continue;
		row.name = tt_report_string(report, tt_layer_name(analysis, name));
		tt_report_add(report, layers, row);
	}
	tt_map_each(const struct tt_layer_op_row, figures, &layers->ops) {
		struct tt_layer_op_row row = *figures;
		uint64_t key = tt_map_key(figures);

		row.layer = tt_report_string(report, tt_layer_name(analysis, key >> 32));
		row.op = tt_report_string(report, tt_op_name(analysis, (uint32_t)key));
		tt_report_add(report, layer_ops, row);
	}
	tt_vector_sort(&report->layers, compare_layers);
	tt_vector_sort(&report->layer_ops, compare_ops);
	report_coverage(analysis, report);
}

static void destroy(struct tt_analysis *analysis)
{
	struct layers *layers = layers_of(analysis);

	tt_names_clear(&layers->names);
	tt_vector_clear(&layers->rows);
	tt_map_clear(&layers->ops);
}

const struct tt_reducer tt_layers_reducer = {
	.calls = { { TT_ON(LAYER), .enter = enter_layer, .exit = exit_layer },
		   { TT_ON(STEP), .enter = enter_step },
		   { TT_ON(OP), .exit = exit_op } },
	.probed = probed,
	.before_end = before_end,
	.report = report_layers,
	.destroy = destroy,
};
