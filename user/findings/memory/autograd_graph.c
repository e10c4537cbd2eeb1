/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds graphs for a backward pass that pile up with the tensors that they have saved. They are
 * judged together, since a model spreads them over many sites that are each too small to tell.
 */
#include <inttypes.h>

#include "base/text.h"
#include "base/units.h"
#include "findings/memory/growth.h"
#include "findings/memory/site_growth.h"
#include "model/memory/autograd.h"

static int add_finding(struct tt_check *check, const struct tt_ledger_row *row,
		       const struct tt_autograd_row *graphs)
{
	const struct tt_live_row *saved = &graphs->saved;
	struct tt_finding_row finding = {
		.pid = saved->pid,
		.stack = saved->stack,
		.advice = "run the model under torch.inference_mode() or torch.no_grad(), in the "
			  "thread that calls it: model.eval() does not turn gradients off. If they "
			  "are needed, call .detach() or .item() on each result that is kept or "
			  "summed",
	};
	char results[96] = "";

	if (graphs->result_bytes >= saved->bytes / 16)
		tt_text_append(results, ". Those results take %s more",
			       tt_format_bytes(graphs->result_bytes).text);
	return tt_growth_add(check, row, finding,
			     "autograd graphs hold %s in %" PRIu64 " tensors in process %" PRIu32
			     ", which piled up over %s: the model runs with gradients on, and "
			     "results that are kept or summed keep each call's activations for a "
			     "backward pass that has not come%s",
			     tt_format_bytes(saved->bytes).text, saved->allocs, saved->pid,
			     tt_format_duration(saved->last_ns - saved->first_ns).text, results);
}

static int find(const struct tt_report *report, struct tt_check *check)
{
	const struct tt_ledger_row *host = NULL;

	check->unchecked = report->capturing ? TT_AGES_AT_END : tt_growth_tensors_unjudged(report);
	tt_vector_each(row, &report->ledger) {
		host = row->place.memory == TT_MEMORY_HOST ? row : host;
		tt_vector_each(graphs, &report->autograd)
			if (tt_held_tensors_grow(report, row, host, &graphs->saved) &&
			    add_finding(check, row, graphs))
				return -ENOMEM;
	}
	return 0;
}

const struct tt_finding_rule tt_autograd_graph_rule = { .kind = "autograd_graph", .find = find };
