/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/ops/compilation_report.h"

#include "analysis/core/coverage.h"

void tt_compiling_report(const struct tt_compiling *state, const struct tt_process *process,
			 const struct tt_names *names, struct tt_report *report)
{
	const struct tt_analysis *analysis = process->analysis;
	uint64_t now = analysis->capturing && !process->exited ? tt_stream_capture_end(analysis)
							       : state->watched_until;
	struct tt_compilation_row sampled = {
		.pid = process->pid, .function = "", .sampled = true, .total_ns = state->sampled_ns
	};

	tt_map_each(const struct tt_compiled_function, function, &state->functions) {
		struct tt_compilation_row row = function->row;

		row.pid = process->pid;
		row.function = tt_report_string(report, tt_names_text(names, function->name));
		row.stack = tt_stacks_report(&analysis->stacks, function->stack, report);
		row.quiet_ns = now - TT_MIN(now, row.last_ns);
		row.later_work = state->work - TT_MIN(state->work, function->work);
		tt_report_add(report, compilations, row);
	}
	tt_map_each(const struct tt_compiler, compiler, &state->compilers)
		sampled.total_ns += compiler->sampled_ns + compiler->attempt.sampled_ns;
	if (!sampled.total_ns)
		return;
	sampled.stack = tt_stacks_report(&analysis->stacks, state->sampled_stack, report);
	tt_report_add(report, compilations, sampled);
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_compilation_row *a = left, *b = right;

	return TT_COMPARE(b->total_ns, a->total_ns)
		       ?: TT_COMPARE(a->pid, b->pid) ?: strcmp(a->function, b->function);
}

void tt_compiling_report_coverage(const struct tt_analysis *analysis, bool is_probed,
				  struct tt_report *report)
{
	struct tt_coverage *coverage = &report->domains[TT_DOMAIN_COMPILATIONS];
	bool is_sampled = false;

	tt_vector_sort(&report->compilations, compare_rows);
	tt_vector_each(row, &report->compilations)
		is_sampled |= row->sampled;
	if (!is_probed && !is_sampled)
		tt_domain_lower(coverage, TT_UNAVAILABLE,
				analysis->sample_only ? TT_SAMPLE_ONLY : "no compiler was probed");
	else if (!is_probed)
		tt_domain_lower(coverage, TT_PARTIAL,
				"only samples saw the compiler: its time is an estimate, and "
				"nothing was counted");
	else if (analysis->losses)
		tt_domain_lower(coverage, TT_PARTIAL, TT_LOSSES);
	else if (report->budget.pauses)
		tt_domain_lower(coverage, TT_PARTIAL, "only samples saw the budget's pauses");
	else if (is_sampled)
		tt_domain_lower(coverage, TT_INFERRED,
				"only samples saw some compiling, so that time can be too high or "
				"too low, and is in no count");
	tt_coverage_share_gaps(analysis, TT_ON_COMPILE_BEGINNINGS | TT_ON(COMPILE_END), report,
			       TT_DOMAIN_COMPILATIONS);
}

void tt_compiling_snapshot(const struct tt_compiling *state, struct tt_process_metrics *metrics)
{
	metrics->compiling.probed = state->sees_ends;
	metrics->compiling.sampled_ns = state->all_sampled_ns;
	tt_map_each(const struct tt_compiled_function, function, &state->functions) {
		metrics->compiling.count += function->row.count;
		metrics->compiling.total_ns += function->row.total_ns;
	}
}
