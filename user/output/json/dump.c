/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/json/dump.h"

#include "output/json/report.h"

#define FORMAT_VERSION 1

static void write_id(struct tt_json *json, const char *key, uint32_t id)
{
	if (id)
		tt_json_number(json, key, id);
	else
		tt_json_null(json, key);
}

static void write_process(struct tt_json *json, const struct tt_dumped_process *process)
{
	char version[16];

	snprintf(version, sizeof(version), "3.%u", process->python_minor);
	tt_json_row(json, NULL);
	tt_json_number(json, "pid", process->pid);
	tt_json_string(json, "name", process->name);
	if (process->python_minor)
		tt_json_string(json, "python", version);
	else
		tt_json_null(json, "python");
	tt_json_end_object(json);
}

static void write_thread(struct tt_json *json, const struct tt_dump *dump, uint32_t pid,
			 const struct tt_dumped_thread *thread)
{
	/* Those of a stack, which begin with its site, are the same as in a report. */
	const struct tt_schema_field *stack_fields =
		tt_schema_find(tt_report_section("threads")->members, "site");

	tt_json_object(json, NULL);
	tt_json_number(json, "pid", pid);
	tt_json_number(json, "tid", thread->tid);
	tt_json_string(json, "name", thread->name);
	tt_json_string(json, "state", tt_dump_state_name(thread->state));
	tt_json_bool(json, "holds_gil", thread->holds_gil);
	tt_json_string(json, "op", thread->op);
	tt_json_string(json, "system_call", thread->system_call);
	tt_json_string(json, "channel", thread->channel);
	write_id(json, "holder", thread->holder);
	tt_json_bool(json, "whole", thread->whole);
	tt_report_write_json_fields(json, dump->report, stack_fields, &thread->stack);
	tt_json_end_object(json);
}

void tt_dump_write_json(FILE *stream, const struct tt_dump *dump)
{
	struct tt_json json = { .stream = stream };

	tt_json_object(&json, NULL);
	tt_json_number(&json, "format_version", FORMAT_VERSION);
	tt_json_array(&json, "processes");
	tt_vector_each(process, &dump->processes)
		write_process(&json, process);
	tt_json_end_array(&json);
	tt_json_array(&json, "threads");
	tt_vector_each(process, &dump->processes)
		tt_vector_each(thread, &process->threads)
			write_thread(&json, dump, process->pid, thread);
	tt_json_end_array(&json);
	tt_report_write_json_section(&json, dump->report, "stack_notes");
	tt_json_end_object(&json);
}
