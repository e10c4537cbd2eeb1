/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/stream.h"
#include "analysis/metrics_snapshot.h"
#include "analysis/ops/histogram.h"
#include "base/pattern.h"

#define UNKNOWN_NAME "(unknown)"
#define OTHER_NAME "(other)"

struct tt_op {
	uint64_t unwound, self_ns, total_ns, probe_ns;
	struct tt_histogram durations;
};

struct tt_hidden_op {
	uint32_t pack;
	const char *pattern;
	bool used;
};

int tt_ops_hide(struct tt_op_books *ops, uint32_t pack, const char *pattern)
{
	tt_vector_each(hidden, &ops->hidden)
		if (hidden->pack == pack && !strcmp(hidden->pattern, pattern))
			return 0;
	tt_map_clear(&ops->verdicts);
	return tt_vector_push(&ops->hidden, (struct tt_hidden_op){ pack, pattern, false });
}

void tt_ops_use_pack(struct tt_op_books *ops, uint32_t pack)
{
	tt_vector_each(hidden, &ops->hidden)
		hidden->used |= hidden->pack == pack;
}

static bool is_hidden(const struct tt_op_books *ops, uint32_t pack, const char *name)
{
	tt_vector_each(hidden, &ops->hidden)
		if (hidden->pack == pack && tt_pattern_match(hidden->pattern, name, NULL))
			return true;
	return false;
}

static bool is_plausible(const struct tt_probe_spec *spec, const char *name)
{
	if (!(spec->flags & TT_PROBE_READS_NAME) || !spec->name_like[0])
		return name[0];
	return name[0] && tt_pattern_match(spec->name_like, name, NULL);
}

/* These three return the op that a call of this name is, 0 if it is hidden, or -ENOMEM. */
static int judge(struct tt_op_books *ops, const struct tt_probe_spec *spec, const char *name)
{
	if (!is_plausible(spec, name))
		name = UNKNOWN_NAME;
	return is_hidden(ops, spec->pack, name) ? 0 : tt_names_add(&ops->names, name, strlen(name));
}

static int resolve_number(struct tt_op_books *ops, const struct tt_known_spec *known, uint32_t name)
{
	uint64_t key = (uint64_t)known->number << 32 | name;
	int *verdict = tt_map_find(&ops->verdicts, key);
	int op;

	if (verdict)
		return *verdict;
	op = judge(ops, &known->spec, tt_names_text(&ops->names, name));
	verdict = op < 0 ? NULL : tt_map_obtain(&ops->verdicts, key, sizeof(*verdict));
	return verdict ? (*verdict = op) : -ENOMEM;
}

static int resolve_text(struct tt_op_books *ops, const struct tt_known_spec *known,
			const char *text, size_t length)
{
	int number = (int)tt_names_find(&ops->names, text, length);
	char name[TT_LONG_ATTACHMENT + 1];

	if (number)
		return resolve_number(ops, known, number);
	memcpy(name, text, length);
	name[length] = '\0';
	if (!is_plausible(&known->spec, name))
		return resolve_number(ops, known, 0);
	if (ops->names.by_number.count < TT_MAX_OP_NAMES) {
		number = tt_names_add(&ops->names, name, length);
		return number < 0 ? number : resolve_number(ops, known, number);
	}
	if (is_hidden(ops, known->spec.pack, name))
		return 0;
	return tt_names_add(&ops->names, OTHER_NAME, strlen(OTHER_NAME));
}

static uint32_t look_up(const struct tt_process *process, const struct tt_call *call)
{
	uint64_t key;

	return tt_call_evaluate(call, TT_OPERAND_KEY, &key)
		       ? tt_tables_find(&process->tables, call->known->number, key)
		       : 0;
}

int tt_ops_resolve(const struct tt_hit *hit, const struct tt_call *call,
		   const struct tt_site_hook *hook)
{
	const struct tt_record *record = hit->record;
	struct tt_op_books *ops = &hit->analysis->ops;
	const char *text = (const char *)&record->values[record->count];

	if (tt_probe_spec_has(&hook->known->spec, TT_OPERAND_KEY))
		return resolve_number(ops, hook->known, look_up(hit->process, call));
	if (!(hook->known->spec.flags & TT_PROBE_READS_NAME))
		return resolve_number(ops, hook->known, hook->op);
	if (!tt_hook_has_attachment(hook, record))
		return resolve_number(ops, hook->known, 0);
	return resolve_text(ops, hook->known, text, strnlen(text, record->attached));
}

/* The second string of the record, as a number among the names of nodes; 0 if there is none. */
static int name_node(struct tt_op_books *ops, const struct tt_site_hook *hook,
		     const struct tt_record *record)
{
	const char *text = (const char *)&record->values[record->count];
	size_t skipped = record->attached ? strnlen(text, record->attached) + 1 : 0;

	if (skipped >= record->attached || !tt_hook_has_attachment(hook, record))
		return 0;
	if (ops->node_names.by_number.count >= TT_MAX_OP_NAMES)
		return (int)tt_names_find(&ops->node_names, text + skipped,
					  record->attached - skipped);
	return tt_names_add(&ops->node_names, text + skipped, record->attached - skipped);
}

static int count_node(struct tt_op_books *ops, const struct tt_call *call)
{
	uint64_t key = (uint64_t)call->op << 32 | call->node;
	struct tt_node_row *row;

	if (tt_map_count(&ops->nodes) >= TT_MAX_OP_NAMES && !tt_map_find(&ops->nodes, key))
		return 0;
	row = tt_map_obtain(&ops->nodes, key, sizeof(*row));
	if (!row)
		return -ENOMEM;
	row->count++;
	row->self_ns += call->self_ns;
	row->total_ns += call->end - call->start;
	return 0;
}

int tt_ops_count_graph(const struct tt_hit *hit, const struct tt_call *call)
{
	struct tt_graph_row *row =
		tt_map_obtain(&hit->analysis->ops.graphs, call->node, sizeof(*row));

	if (!row)
		return -ENOMEM;
	row->count++;
	if (call->cut_short) {
		tt_coverage_lower(hit->process, TT_BIT(TT_FIELD_OP_SELF), TT_PARTIAL,
				  "some graphs ran on a backend whose ops are not seen");
		return 0;
	}
	row->timed++;
	row->total_ns += call->end - call->start;
	return 0;
}

static bool continues_outer_op(const struct tt_thread *thread, const struct tt_call *call)
{
	const struct tt_call *outer;
	uint64_t id, outer_id;

	if (!tt_call_evaluate(call, TT_OPERAND_ID, &id))
		return false;
	outer = tt_call_outer(thread, call, TT_EVENT_OP);
	return outer && tt_call_evaluate(outer, TT_OPERAND_ID, &outer_id) && id == outer_id;
}

static int enter_op(const struct tt_hit *hit, struct tt_call *call, const struct tt_site_hook *hook)
{
	int op, node;

	if (call->known->spec.flags & TT_PROBE_UNPROBED) {
		/* An op around it gets the time, so then none is missing. */
		if (!call->op)
			tt_coverage_lower(
				hit->process, TT_BIT(TT_FIELD_OP_SELF) | TT_BIT(TT_FIELD_WALLCLOCK),
				TT_PARTIAL, tt_names_text(&hit->analysis->ops.names, hook->op));
		return 0;
	}
	if (continues_outer_op(hit->thread, call))
		return 0;
	op = tt_ops_resolve(hit, call, hook);
	node = op > 0 ? name_node(&hit->analysis->ops, hook, hit->record) : 0;
	if (op <= 0 || node < 0)
		return TT_MIN(op, node);
	call->node = node;
	call->op = op;
	call->span = true;
	return 0;
}

static struct tt_op *obtain_op(struct tt_op_books *ops, uint32_t number)
{
	if (tt_vector_extend(&ops->figures, (size_t)number + 1))
		return NULL;
	if (!ops->figures.items[number])
		ops->figures.items[number] = calloc(1, sizeof(struct tt_op));
	return ops->figures.items[number];
}

static int count_for_metrics(const struct tt_hit *hit, const struct tt_call *call)
{
	struct tt_map *snapshot = &hit->process->ops;
	struct tt_op_metrics *metrics = tt_map_find(snapshot, call->op);
	int op = (int)call->op;

	if (!metrics && tt_map_count(snapshot) >= TT_METRICS_OPS)
		op = tt_names_add(&hit->analysis->ops.names, OTHER_NAME, strlen(OTHER_NAME));
	if (!metrics && (op < 0 || !(metrics = tt_map_obtain(snapshot, op, sizeof(*metrics)))))
		return -ENOMEM;
	metrics->count++;
	metrics->self_ns += call->self_ns;
	return 0;
}

/* A name that makes no sense casts doubt on the others, which were read from the same place. */
static void doubt_names(const struct tt_hit *hit, const struct tt_call *call)
{
	const struct tt_probe_spec *spec = &call->known->spec;

	if ((tt_probe_spec_has(spec, TT_OPERAND_KEY) || spec->flags & TT_PROBE_READS_NAME) &&
	    !strcmp(tt_names_text(&hit->analysis->ops.names, call->op), UNKNOWN_NAME))
		tt_coverage_lower(
			hit->process, TT_BIT(TT_FIELD_OP_SELF), TT_PARTIAL,
			"some ops are " UNKNOWN_NAME ": this build may have a layout that "
			"its pack does not know, so other names and sizes may be wrong too");
}

static int exit_op(const struct tt_hit *hit, struct tt_call *call, enum tt_ending ending)
{
	bool unwound = ending == TT_CAUGHT || ending == TT_ABANDONED;
	struct tt_op *op;

	if (!unwound && !tt_call_succeeded(call, ending))
		call->span = false;
	if (!call->span)
		return 0;
	op = obtain_op(&hit->analysis->ops, call->op);
	if (!op || tt_histogram_add(&op->durations, call->end - call->start))
		return -ENOMEM;
	if (hit->analysis->keeps_metrics && count_for_metrics(hit, call))
		return -ENOMEM;
	op->unwound += unwound;
	op->self_ns += call->self_ns;
	op->probe_ns += call->probe_ns;
	op->total_ns += call->end - call->start;
	hit->process->summary.total_op_self_ns += call->self_ns;
	tt_wallclocks_add(hit, call->start, call->end);
	doubt_names(hit, call);
	if (ending == TT_ABANDONED)
		tt_coverage_lower(hit->process, TT_BIT(TT_FIELD_OP_SELF), TT_INFERRED,
				  "some ops were left without a return, as by a longjmp or a fibre "
				  "switch: each ends where it was last seen, which may be early");
	return call->node ? count_node(&hit->analysis->ops, call) : 0;
}

const struct tt_handler tt_op_handler = { .enter = enter_op, .exit = exit_op };

const char *tt_ops_report_name(const struct tt_op_books *ops, struct tt_report *report, uint32_t op)
{
	return tt_report_string(report, tt_names_text(&ops->names, op));
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_op_row *a = left, *b = right;

	return TT_COMPARE(b->self_ns, a->self_ns) ?: strcmp(a->name, b->name);
}

static int compare_nodes(const void *left, const void *right)
{
	const struct tt_node_row *a = left, *b = right;

	return TT_COMPARE(b->self_ns, a->self_ns) ?: strcmp(a->name, b->name);
}

static int report_nodes(const struct tt_op_books *ops, struct tt_report *report)
{
	tt_map_each(const struct tt_node_row, figures, &ops->nodes) {
		struct tt_node_row row = *figures;

		row.op = tt_ops_report_name(ops, report, tt_map_key(figures) >> 32);
		row.name = tt_report_string(
			report, tt_names_text(&ops->node_names, (uint32_t)tt_map_key(figures)));
		if (tt_vector_push(&report->nodes, row))
			return -ENOMEM;
	}
	tt_vector_sort(&report->nodes, compare_nodes);
	return 0;
}

static int report_graphs(const struct tt_op_books *ops, struct tt_report *report)
{
	tt_map_each(const struct tt_graph_row, figures, &ops->graphs) {
		struct tt_graph_row row = *figures;

		row.backend = tt_ops_report_name(ops, report, tt_map_key(figures));
		if (tt_vector_push(&report->graphs, row))
			return -ENOMEM;
	}
	return 0;
}

static int report_choice(const struct tt_op_books *ops, struct tt_report *report)
{
	report->op_level = ops->level;
	tt_vector_each(hidden, &ops->hidden)
		if (hidden->used && tt_vector_push(&report->left_out_ops,
						   tt_report_string(report, hidden->pattern)))
			return -ENOMEM;
	return 0;
}

int tt_ops_report(const struct tt_op_books *ops, struct tt_report *report)
{
	for (size_t number = 0; number < ops->figures.count; number++) {
		const struct tt_op *op = ops->figures.items[number];
		struct tt_op_row *row;

		if (!op)
			continue;
		row = tt_vector_add(&report->ops);
		if (!row)
			return -ENOMEM;
		*row = (struct tt_op_row){
			.name = tt_ops_report_name(ops, report, number),
			.count = op->durations.count,
			.unwound = op->unwound,
			.self_ns = op->self_ns,
			.total_ns = op->total_ns,
			.probe_ns = op->probe_ns,
			.p50_ns = tt_histogram_percentile(&op->durations, 50),
			.p99_ns = tt_histogram_percentile(&op->durations, 99),
		};
	}
	tt_vector_sort(&report->ops, compare_rows);
	return report_nodes(ops, report) ?: report_graphs(ops, report) ?: report_choice(ops, report);
}

void tt_ops_clear(struct tt_op_books *ops)
{
	tt_vector_each(op, &ops->figures) {
		if (*op)
			tt_histogram_clear(&(*op)->durations);
		free(*op);
	}
	tt_vector_clear(&ops->figures);
	tt_vector_clear(&ops->hidden);
	tt_map_clear(&ops->verdicts);
	tt_map_clear(&ops->nodes);
	tt_map_clear(&ops->graphs);
	tt_names_clear(&ops->node_names);
	tt_names_clear(&ops->names);
}
