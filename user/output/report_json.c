/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <inttypes.h>

#include "output/report.h"
#include "output/summary.h"
#include "output/text/ends.h"
#include "output/text/memory.h"
#include "output/text/overhead.h"
#include "output/text/report_devices.h"
#include "output/text/report_model.h"
#include "output/text/stalls.h"
#include "output/text/stuck.h"

#define FORMAT_VERSION 1

static void write_pairing(struct tt_json *json, const struct tt_profile_summary *summary,
			  enum tt_field field)
{
	tt_json_object(json, tt_fields[field].name);
	for (size_t index = 0; index < TT_PAIRING_FIELD_COUNT; index++) {
		const struct tt_pairing_field *member = &tt_pairing_fields[index];

		tt_json_number(json, member->name, tt_summary_pairing(summary, field, member));
	}
	tt_json_end_object(json);
}

void tt_summary_write_json(struct tt_json *json, const char *key,
			   const struct tt_profile_summary *summary)
{
	tt_json_object(json, key);
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++) {
		const struct tt_field_info *info = &tt_fields[field];

		if (info->kind == TT_KIND_PAIRING)
			write_pairing(json, summary, field);
		else if (info->kind == TT_KIND_VERDICT)
			tt_json_bool(json, info->name, tt_summary_verdict(summary, field));
		else
			tt_json_number(json, info->name, tt_summary_total(summary, field));
	}
	tt_json_end_object(json);
}

void tt_write_stack(struct tt_json *json, struct tt_stack stack)
{
	if (stack.count)
		tt_json_string(json, "site", tt_stack_text(stack).text);
	tt_json_array(json, "stack");
	for (const struct tt_frame *frame = stack.frames; stack.count--; frame++) {
		tt_json_row(json, NULL);
		tt_json_string(json, "function", frame->function);
		tt_json_string(json, "file", frame->file);
		tt_json_number(json, "line", frame->line);
		tt_json_string(json, "language", frame->python ? "python" : "native");
		tt_json_bool(json, "own", frame->own);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

static void write_flaw(struct tt_json *json, const char *key, const struct tt_report *report)
{
	if (report->flaw)
		tt_json_string(json, key, report->flaw);
}

static void write_summary(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_summary_write_json(json, key, &report->summary);
}

void tt_coverage_write_json(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_object(json, key);
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++) {
		if (tt_fields[field].kind == TT_KIND_VERDICT)
			continue;
		tt_json_row(json, tt_fields[field].name);
		tt_json_string(json, "status", tt_status_name(report->coverage[field].status));
		tt_json_string(json, "reason", report->coverage[field].reason);
		tt_json_end_object(json);
	}
	tt_json_end_object(json);
}

static void write_quality(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_object(json, key);
	tt_json_number(json, "events", report->quality.events);
	tt_json_number(json, "lost_events", report->quality.lost_events);
	tt_json_number(json, "unproven_frees", report->quality.unproven_frees);
	tt_json_number(json, "replaced_allocs", report->quality.replaced_allocs);
	tt_json_number(json, "opaque_graphs", report->quality.opaque_graphs);
	tt_json_number(json, "estimated_overhead_ns", report->quality.estimated_overhead_ns);
	tt_json_real(json, "estimated_overhead_share",
		     tt_share_of(report->quality.load_ns, report->quality.span_ns));
	tt_json_bool(json, "took_stacks", report->quality.took_stacks);
	tt_json_bool(json, "ran_collector", report->quality.ran_collector);
	tt_json_end_object(json);
}

static void write_command(struct tt_json *json, const char *key, const struct tt_report *report)
{
	if (!report->command.ended)
		return;
	tt_json_row(json, key);
	if (report->command.signal)
		tt_json_number(json, "signal", report->command.signal);
	else
		tt_json_number(json, "exit_status", report->command.exit_status);
	tt_json_end_object(json);
}

static void write_captures(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(capture, &report->captures) {
		tt_json_row(json, NULL);
		tt_json_number(json, "start_ns", capture->start_ns);
		tt_json_number(json, "end_ns", capture->end_ns);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

static void write_capturing(struct tt_json *json, const char *key, const struct tt_report *report)
{
	if (report->capturing)
		tt_json_bool(json, key, true);
}

static void write_marks(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(mark, &report->marks) {
		tt_json_row(json, NULL);
		tt_json_string(json, "name", mark->name);
		tt_json_number(json, "time_ns", mark->time_ns);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

static void write_unavailable(struct tt_json *json, const struct tt_process_row *process)
{
	tt_json_array(json, "unavailable");
	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		if (process->unavailable & TT_BIT(field))
			tt_json_string(json, NULL, tt_fields[field].name);
	tt_json_end_array(json);
}

static void write_processes(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(process, &report->processes) {
		tt_json_object(json, NULL);
		tt_json_number(json, "pid", process->pid);
		tt_json_string(json, "name", process->name);
		tt_json_array(json, "packs");
		tt_vector_each(pack, &process->packs)
			tt_json_string(json, NULL, *pack);
		tt_json_end_array(json);
		tt_json_bool(json, "exited", process->exited);
		tt_write_end(json, process);
		tt_summary_write_json(json, "summary", &process->summary);
		write_unavailable(json, process);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

static void write_unlisted(struct tt_json *json, const char *key, const struct tt_report *report)
{
	if (report->unlisted_processes)
		tt_json_number(json, key, report->unlisted_processes);
}

static void write_past_limits(struct tt_json *json, const char *key, const struct tt_report *report)
{
	const struct tt_past_limits *past = &report->past_limits;

	if (!memcmp(past, &(struct tt_past_limits){}, sizeof(*past)))
		return;
	tt_json_object(json, key);
	tt_json_number(json, "unfollowed_blocks", past->unfollowed_blocks);
	tt_json_number(json, "lost_arguments", past->lost_arguments);
	tt_json_number(json, "folded_processes", past->folded_processes);
	tt_json_number(json, "unlisted_blind_intervals", past->unlisted_blind_intervals);
	tt_json_number(json, "unlisted_gaps", past->unlisted_gaps);
	tt_json_number(json, "skipped_stacks", past->skipped_stacks);
	tt_json_end_object(json);
}

static void write_op_choice(struct tt_json *json, const char *key, const struct tt_report *report)
{
	static const char *const levels[] = {
		[TT_OPS_COMPUTE] = "compute",
		[TT_OPS_NONE] = "none",
		[TT_OPS_ALL] = "all",
	};

	tt_json_row(json, key);
	tt_json_string(json, "level", levels[report->op_level]);
	tt_json_array(json, "left_out");
	tt_vector_each(pattern, &report->left_out_ops)
		tt_json_string(json, NULL, *pattern);
	tt_json_end_array(json);
	tt_json_end_object(json);
}

static void write_ops(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(op, &report->ops) {
		tt_json_row(json, NULL);
		tt_json_string(json, "name", op->name);
		tt_json_number(json, "count", op->count);
		tt_json_number(json, "self_ns", op->self_ns);
		tt_json_number(json, "total_ns", op->total_ns);
		tt_json_number(json, "p50_ns", op->p50_ns);
		tt_json_number(json, "p99_ns", op->p99_ns);
		tt_json_number(json, "unwound", op->unwound);
		tt_json_number(json, "probe_ns", op->probe_ns);
		tt_json_bool(json, "mostly_probes", tt_op_is_mostly_probes(op));
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

static void write_live(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(live, &report->live) {
		tt_json_row(json, NULL);
		tt_json_number(json, "pid", live->pid);
		tt_json_string(json, "tier", tt_tier_name(live->tier));
		tt_place_write_json(json, live->place);
		tt_json_number(json, "allocs", live->allocs);
		tt_json_number(json, "bytes", live->bytes);
		tt_json_string(json, "op", live->op);
		tt_json_number(json, "least_bytes", live->least_bytes);
		tt_json_number(json, "most_bytes", live->most_bytes);
		tt_json_number(json, "oldest_age_ns", live->oldest_age_ns);
		tt_json_number(json, "newest_age_ns", live->newest_age_ns);
		tt_write_stack(json, live->stack);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

static void write_act(struct tt_json *json, const char *key, const struct tt_act_row *act)
{
	if (!act->time_ns) {
		tt_json_null(json, key);
		return;
	}
	tt_json_row(json, key);
	tt_json_number(json, "time_ns", act->time_ns);
	tt_json_number(json, "tid", act->tid);
	tt_json_string(json, "op", act->op);
	tt_write_stack(json, act->stack);
	tt_json_end_object(json);
}

static void write_double_frees(struct tt_json *json, const char *key,
			       const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(row, &report->double_frees) {
		char id[24];

		snprintf(id, sizeof(id), "0x%" PRIx64, row->id);
		tt_json_object(json, NULL);
		tt_json_number(json, "pid", row->pid);
		tt_json_string(json, "tier", tt_tier_name(row->tier));
		tt_place_write_json(json, row->place);
		tt_json_string(json, "id", id);
		write_act(json, "allocated", &row->allocated);
		write_act(json, "freed", &row->freed);
		write_act(json, "freed_again", &row->freed_again);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

static void write_failures(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(row, &report->failed_allocations) {
		tt_json_row(json, NULL);
		tt_json_number(json, "pid", row->pid);
		tt_json_string(json, "tier", tt_tier_name(row->tier));
		tt_place_write_json(json, row->place);
		tt_json_number(json, "count", row->count);
		tt_json_number(json, "largest_bytes", row->largest_bytes);
		tt_json_string(json, "op", row->op);
		tt_write_stack(json, row->stack);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

static void write_blind(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(row, &report->blind_intervals) {
		tt_json_row(json, NULL);
		tt_json_number(json, "pid", row->pid);
		tt_json_number(json, "start_ns", row->start_ns);
		tt_json_number(json, "end_ns", row->end_ns);
		tt_json_string(json, "reason", row->reason);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

static void write_gaps(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(gap, &report->gaps) {
		tt_json_row(json, NULL);
		tt_json_number(json, "pid", gap->pid);
		tt_json_string(json, "reason", gap->reason);
		tt_json_array(json, "events");
		for (enum tt_event event = 0; event < TT_EVENT_COUNT; event++)
			if (gap->events >> event & 1)
				tt_json_string(json, NULL, tt_event_name(event));
		tt_json_end_array(json);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

static void write_stack_notes(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(note, &report->stack_notes)
		tt_json_string(json, NULL, *note);
	tt_json_end_array(json);
}

static void write_findings(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(finding, &report->findings) {
		tt_json_row(json, NULL);
		tt_json_string(json, "kind", finding->kind);
		tt_json_string(json, "message", finding->message);
		tt_json_number(json, "pid", finding->pid);
		tt_json_string(json, "advice", finding->advice);
		tt_write_stack(json, finding->stack);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

static void write_checks(struct tt_json *json, const char *key, const struct tt_report *report)
{
	tt_json_array(json, key);
	tt_vector_each(check, &report->checks) {
		tt_json_row(json, NULL);
		tt_json_string(json, "kind", check->kind);
		tt_json_bool(json, "checked", !*check->unseen);
		tt_json_string(json, "reason", check->unseen);
		tt_json_end_object(json);
	}
	tt_json_end_array(json);
}

static const struct {
	const char *key;
	void (*write)(struct tt_json *json, const char *key, const struct tt_report *report);
} sections[] = {
	{ "incomplete", write_flaw },
	{ "summary", write_summary },
	{ "coverage", tt_coverage_write_json },
	{ "quality", write_quality },
	{ "past_limits", write_past_limits },
	{ "command", write_command },
	{ "recorder", tt_write_recorder },
	{ "budget", tt_write_budget },
	{ "captures", write_captures },
	{ "capturing", write_capturing },
	{ "marks", write_marks },
	{ "processes", write_processes },
	{ "unlisted_processes", write_unlisted },
	{ "steps", tt_write_steps },
	{ "graphs", tt_write_graphs },
	{ "op_choice", write_op_choice },
	{ "ops", write_ops },
	{ "nodes", tt_write_nodes },
	{ "kernels", tt_write_kernels },
	{ "copies", tt_write_copies },
	{ "streams", tt_write_streams },
	{ "live", write_live },
	{ "syncs", tt_write_syncs },
	{ "stalls", tt_write_stalls },
	{ "unlisted_stalls", tt_write_unlisted_stalls },
	{ "open_waits", tt_write_open_waits },
	{ "threads", tt_write_threads },
	{ "memory", tt_memory_write_json },
	{ "allocators", tt_allocators_write_json },
	{ "ledger", tt_ledger_write_json },
	{ "double_frees", write_double_frees },
	{ "failed_allocations", write_failures },
	{ "blind_intervals", write_blind },
	{ "gaps", write_gaps },
	{ "stack_notes", write_stack_notes },
	{ "findings", write_findings },
	{ "checks", write_checks },
};

void tt_report_write_json(FILE *stream, const struct tt_report *report)
{
	struct tt_json json = { .stream = stream };

	tt_json_object(&json, NULL);
	tt_json_number(&json, "format_version", FORMAT_VERSION);
	for (size_t index = 0; index < TT_ARRAY_SIZE(sections); index++)
		sections[index].write(&json, sections[index].key, report);
	tt_json_end_object(&json);
}
