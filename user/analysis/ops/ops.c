/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/ops/ops.h"

#include "analysis/core/coverage.h"
#include "analysis/core/observe.h"
#include "analysis/core/reducer.h"
#include "analysis/named_metrics.h"
#include "analysis/ops/histogram.h"
#include "base/pattern.h"
#include "model/placeholders.h"

struct op {
	uint64_t unwound, self_ns, total_ns, probe_ns;
	struct tt_histogram durations;
};

struct hidden_op {
	uint32_t pack;
	const char *pattern;
	bool used;
};

struct ops {
	TT_VECTOR(struct op *) figures; /* by the number of the name; NULL if none has counted */
	enum tt_ops level;
	TT_VECTOR(struct hidden_op) hidden;
	struct tt_map resolved; /* by spec and name: the op that such a call is, 0 for none */
	struct tt_names node_names;
	struct tt_map nodes;  /* struct tt_node_row by op and node, without its strings */
	struct tt_map graphs; /* struct tt_graph_row by backend */
};

struct process_ops {
	struct tt_map tables; /* a map for each spec, from a key to the number of its name */
};

TT_ANALYSIS_STATE(ops, struct ops, ops_of);
TT_PROCESS_STATE(ops, struct process_ops, state_of);
TT_CALL_STATE(uint32_t, node_of); /* the number of its name, or of an unmet expectation's; or 0 */

static int put_hidden_op(const struct tt_input *input)
{
	const struct tt_hidden_op_item *data = input->data;
	struct ops *ops = ops_of(input->analysis);
	const char *pattern;

	tt_vector_each(hidden, &ops->hidden)
		if (hidden->pack == data->pack && !strcmp(hidden->pattern, input->text))
			return 0;
	tt_map_clear(&ops->resolved);
	pattern = tt_stream_keep_text(input->analysis, input->text, SIZE_MAX);
	return pattern ? tt_vector_push(&ops->hidden,
					(struct hidden_op){ data->pack, pattern, false })
		       : -ENOMEM;
}

static int put_selection(const struct tt_input *input)
{
	const struct tt_op_selection_item *data = input->data;

	if (data->ops > TT_OPS_ALL)
		return -EBADMSG;
	ops_of(input->analysis)->level = data->ops;
	return 0;
}

/* Once the ops of a pack are probed in some process, the report has to tell which it hides. */
static int probed(struct tt_process *process, const struct tt_probe_change *change)
{
	const struct tt_probe_spec *spec = &change->known->spec;

	if (spec->event == TT_EVENT_OP && change->status == TT_PROBE_STATUS_PROBED)
		tt_vector_each(hidden, &ops_of(process->analysis)->hidden)
			hidden->used |= hidden->pack == spec->pack;
	return 0;
}

static bool is_hidden(const struct ops *ops, uint32_t pack, const char *name)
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

static int add_name(struct tt_analysis *analysis, const char *name)
{
	return tt_names_add(&analysis->stacks.op_names, name, strlen(name));
}

static int put_table_entry(const struct tt_input *input)
{
	const struct tt_table_entry_item *data = input->data;
	struct tt_map *table;
	uint32_t *entry;
	int name;

	if (!tt_map_find(&input->analysis->definitions.specs, data->spec))
		return -EBADMSG;
	name = add_name(input->analysis, input->text);
	table = tt_map_obtain(&state_of(input->process)->tables, data->spec, sizeof(*table));
	entry = table && name >= 0 ? tt_map_obtain(table, data->key, sizeof(*entry)) : NULL;
	if (!entry)
		return -ENOMEM;
	*entry = name;
	return 0;
}

/* The name that the call's "key" stands for in this build; 0 if there is none. */
static uint32_t look_up_key(const struct tt_process *process, const struct tt_call *call)
{
	const struct tt_map *table = tt_map_find(&state_of(process)->tables, call->known->number);
	const uint32_t *entry;
	uint64_t key;

	if (!table || !tt_call_evaluate(call, TT_OPERAND_KEY, &key))
		return 0;
	entry = tt_map_find(table, key);
	return entry ? *entry : 0;
}

/* These two return the op that a call of this name is, 0 if it is hidden, or -ENOMEM. */
static int resolve_number(struct tt_analysis *analysis, const struct tt_known_spec *known,
			  uint32_t number)
{
	uint64_t key = (uint64_t)known->number << 32 | number;
	struct ops *ops = ops_of(analysis);
	int *resolved = tt_map_find(&ops->resolved, key);
	const char *name;
	int op;

	if (resolved)
		return *resolved;
	name = tt_op_name(analysis, number);
	if (!is_plausible(&known->spec, name))
		name = TT_UNKNOWN_NAME;
	op = is_hidden(ops, known->spec.pack, name) ? 0 : add_name(analysis, name);
	resolved = op < 0 ? NULL : tt_map_obtain(&ops->resolved, key, sizeof(*resolved));
	return resolved ? (*resolved = op) : -ENOMEM;
}

static int resolve_text(struct tt_analysis *analysis, const struct tt_known_spec *known,
			const char *text, size_t length)
{
	int number = (int)tt_names_find(&analysis->stacks.op_names, text, length);
	char name[TT_LONG_ATTACHMENT + 1];

	if (number)
		return resolve_number(analysis, known, number);
	memcpy(name, text, length);
	name[length] = '\0';
	if (!is_plausible(&known->spec, name))
		return resolve_number(analysis, known, 0);
	if (analysis->stacks.op_names.by_number.count < TT_MAX_OP_NAMES) {
		number = add_name(analysis, name);
		return number < 0 ? number : resolve_number(analysis, known, number);
	}
	return is_hidden(ops_of(analysis), known->spec.pack, name)
		       ? 0
		       : add_name(analysis, TT_OTHER_NAME);
}

int tt_ops_resolve(const struct tt_hit *hit, const struct tt_call *call)
{
	const struct tt_record *record = hit->record;
	const char *text = (const char *)&record->values[record->count];

	if (tt_probe_spec_has(&call->known->spec, TT_OPERAND_KEY))
		return resolve_number(hit->analysis, call->known, look_up_key(hit->process, call));
	if (!(call->known->spec.flags & TT_PROBE_READS_NAME))
		return resolve_number(hit->analysis, call->known, hit->hook->op);
	if (!tt_hit_has_attachment(hit))
		return resolve_number(hit->analysis, call->known, 0);
	return resolve_text(hit->analysis, call->known, text, strnlen(text, record->attached));
}

/* The second string of the record, as a number among the names of nodes; 0 if there is none. */
static int name_node(const struct tt_hit *hit)
{
	const struct tt_record *record = hit->record;
	struct ops *ops = ops_of(hit->analysis);
	const char *text = (const char *)&record->values[record->count];
	size_t skipped = record->attached ? strnlen(text, record->attached) + 1 : 0;

	if (skipped >= record->attached || !tt_hit_has_attachment(hit))
		return 0;
	return tt_names_add_within(&ops->node_names, text + skipped, record->attached - skipped,
				   TT_MAX_OP_NAMES);
}

uint32_t tt_ops_node(const struct tt_call *call)
{
	return *node_of(call);
}

const char *tt_ops_node_name(const struct tt_analysis *analysis, uint32_t node)
{
	return tt_names_text(&ops_of(analysis)->node_names, node);
}

static int count_node(struct ops *ops, const struct tt_call *call, uint32_t node)
{
	uint64_t key = (uint64_t)call->op << 32 | node;
	struct tt_node_row *row;

	if (tt_map_lacks_room(&ops->nodes, key, TT_MAX_OP_NAMES))
		return 0;
	row = tt_map_obtain(&ops->nodes, key, sizeof(*row));
	if (!row)
		return -ENOMEM;
	row->count++;
	row->self_ns += call->self_ns;
	row->total_ns += call->end - call->start;
	return 0;
}

int tt_ops_count_graph(const struct tt_hit *hit, const struct tt_call *call, uint32_t backend)
{
	struct tt_graph_row *row =
		tt_map_obtain(&ops_of(hit->analysis)->graphs, backend, sizeof(*row));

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

/* Such a call is a sign of unprobed ops, unless one that it expects has run inside it. */
static void meet_expectations(const struct tt_hit *hit, const struct tt_call *call)
{
	while ((call = tt_call_outer(hit->thread, call, TT_EVENT_OP)) &&
	       call->known->spec.flags & TT_PROBE_UNPROBED)
		if (tt_pattern_match(call->known->spec.name_like,
				     tt_op_name(hit->analysis, hit->hook->op), NULL))
			*node_of(call) = 0;
}

static void miss_ops(const struct tt_hit *hit, uint32_t reason)
{
	tt_coverage_lower(hit->process, TT_BIT(TT_FIELD_OP_SELF) | TT_BIT(TT_FIELD_WALLCLOCK),
			  TT_PARTIAL, tt_op_name(hit->analysis, reason));
}

static int enter_op(const struct tt_hit *hit, struct tt_call *call)
{
	int op, node;

	if (call->known->spec.flags & TT_PROBE_UNPROBED) {
		/* An op around it gets the time, so then none is missing. */
		if (!call->op && call->known->spec.name_like[0])
			*node_of(call) = hit->hook->op;
		else if (!call->op)
			miss_ops(hit, hit->hook->op);
		return 0;
	}
	if (!call->op)
		meet_expectations(hit, call);
	if (continues_outer_op(hit->thread, call))
		return 0;
	op = tt_ops_resolve(hit, call);
	node = op > 0 ? name_node(hit) : 0;
	if (op <= 0 || node < 0)
		return TT_MIN(op, node);
	*node_of(call) = node;
	call->op = op;
	call->span = true;
	return 0;
}

static struct op *obtain_op(struct ops *ops, uint32_t number)
{
	if (tt_vector_extend(&ops->figures, (size_t)number + 1))
		return NULL;
	if (!ops->figures.items[number])
		ops->figures.items[number] = calloc(1, sizeof(struct op));
	return ops->figures.items[number];
}

/* A name that makes no sense casts doubt on the others, which were read from the same place. */
static void check_name(const struct tt_hit *hit, const struct tt_call *call)
{
	const struct tt_probe_spec *spec = &call->known->spec;

	if ((tt_probe_spec_has(spec, TT_OPERAND_KEY) || spec->flags & TT_PROBE_READS_NAME) &&
	    !strcmp(tt_op_name(hit->analysis, call->op), TT_UNKNOWN_NAME))
		tt_coverage_lower(
			hit->process, TT_BIT(TT_FIELD_OP_SELF), TT_PARTIAL,
			"some ops are " TT_UNKNOWN_NAME ": this build may have a layout that "
			"its pack does not know, so other names and sizes may be wrong too");
}

static int exit_op(const struct tt_hit *hit, struct tt_call *call)
{
	bool unwound = call->ending == TT_CAUGHT || call->ending == TT_ABANDONED;
	struct ops *ops = ops_of(hit->analysis);
	uint32_t node = *node_of(call);
	struct op *op;

	if (call->known->spec.flags & TT_PROBE_UNPROBED && node && call->ending == TT_RETURNED)
		miss_ops(hit, node);
	if (!call->span)
		return 0;
	call->span = unwound || tt_call_succeeded(call);
	if (hit->analysis->observer && (call->span || call->ending == TT_DROPPED))
		tt_observe_call(hit, call,
				(struct tt_span){ .kind = TT_SPAN_OP,
						  .name = tt_op_name(hit->analysis, call->op),
						  .node = tt_names_text(&ops->node_names, node) });
	if (!call->span)
		return 0;
	op = obtain_op(ops, call->op);
	if (!op || tt_histogram_add(&op->durations, call->end - call->start))
		return -ENOMEM;
	if (tt_count_for_metrics(hit->process, TT_NAMED_OP, tt_op_name(hit->analysis, call->op),
				 .count = 1, .ns = call->self_ns))
		return -ENOMEM;
	op->unwound += unwound;
	op->self_ns += call->self_ns;
	op->probe_ns += call->probe_ns;
	op->total_ns += call->end - call->start;
	hit->process->summary.total_op_self_ns += call->self_ns;
	tt_process_add_span(hit->process, call->start, call->end);
	check_name(hit, call);
	if (call->ending == TT_ABANDONED)
		tt_coverage_lower(hit->process, TT_BIT(TT_FIELD_OP_SELF), TT_INFERRED,
				  "some ops were left without a return, as by a longjmp or a fibre "
				  "switch: each ends where it was last seen, which may be early");
	return node ? count_node(ops, call, node) : 0;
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

static void report_nodes(const struct tt_analysis *analysis, struct tt_report *report)
{
	const struct ops *ops = ops_of(analysis);

	tt_map_each(const struct tt_node_row, figures, &ops->nodes) {
		struct tt_node_row row = *figures;

		row.op = tt_report_string(report, tt_op_name(analysis, tt_map_key(figures) >> 32));
		row.name = tt_report_string(
			report, tt_names_text(&ops->node_names, (uint32_t)tt_map_key(figures)));
		tt_report_add(report, nodes, row);
	}
	tt_vector_sort(&report->nodes, compare_nodes);
	if (report->nodes.count >= TT_MAX_OP_NAMES)
		tt_domain_lower(&report->domains[TT_DOMAIN_NODES], TT_PARTIAL, TT_FULL_LIST);
}

static void report_graphs(const struct tt_analysis *analysis, struct tt_report *report)
{
	const struct ops *ops = ops_of(analysis);

	tt_map_each(const struct tt_graph_row, figures, &ops->graphs) {
		struct tt_graph_row row = *figures;

		row.backend = tt_report_string(report, tt_op_name(analysis, tt_map_key(figures)));
		tt_report_add(report, graphs, row);
	}
}

static void report_ops(const struct tt_analysis *analysis, struct tt_report *report)
{
	const struct ops *ops = ops_of(analysis);

	for (size_t number = 0; number < ops->figures.count; number++) {
		const struct op *op = ops->figures.items[number];

		if (!op)
			continue;
		tt_report_add(
			report, ops,
			(struct tt_op_row){
				.name = tt_report_string(report, tt_op_name(analysis, number)),
				.count = op->durations.count,
				.unwound = op->unwound,
				.self_ns = op->self_ns,
				.total_ns = op->total_ns,
				.probe_ns = op->probe_ns,
				.p50_ns = tt_histogram_percentile(&op->durations, 50),
				.p99_ns = tt_histogram_percentile(&op->durations, 99),
			});
	}
	tt_vector_sort(&report->ops, compare_rows);
	report_nodes(analysis, report);
	report_graphs(analysis, report);
	report->op_level = ops->level;
	tt_vector_each(hidden, &ops->hidden)
		if (hidden->used)
			tt_report_add(report, left_out_ops,
				      tt_report_string(report, hidden->pattern));
}

static void destroy_process(struct tt_process *process)
{
	struct process_ops *state = state_of(process);

	tt_map_each(struct tt_map, table, &state->tables)
		tt_map_clear(table);
	tt_map_clear(&state->tables);
}

/* A process that has exited may keep its row for long, and that needs no table. */
static int end(struct tt_process *process, enum tt_end why)
{
	if (why == TT_END_EXIT && !process->analysis->keeps_metrics)
		destroy_process(process);
	return 0;
}

static void destroy(struct tt_analysis *analysis)
{
	struct ops *ops = ops_of(analysis);

	tt_vector_each(op, &ops->figures) {
		if (*op)
			tt_histogram_clear(&(*op)->durations);
		free(*op);
	}
	tt_vector_clear(&ops->figures);
	tt_vector_clear(&ops->hidden);
	tt_map_clear(&ops->resolved);
	tt_map_clear(&ops->nodes);
	tt_map_clear(&ops->graphs);
	tt_names_clear(&ops->node_names);
}

const struct tt_reducer tt_ops_reducer = {
	.items[TT_ITEM_HIDDEN_OP] = put_hidden_op,
	.items[TT_ITEM_OP_SELECTION] = put_selection,
	.items[TT_ITEM_TABLE_ENTRY] = put_table_entry,
	.calls = { { TT_ON(OP), .enter = enter_op, .exit = exit_op } },
	.probed = probed,
	.end = end,
	.report = report_ops,
	.destroy_process = destroy_process,
	.destroy = destroy,
};
