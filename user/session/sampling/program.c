/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sampling/program.h"

#include <sys/resource.h>

#include "base/clock.h"

/* Reading its mappings again and again takes one part in this many of a CPU, for each process. */
#define READING_SHARE 50

static int put_note(void *context, const struct tt_item *item)
{
	struct tt_programs *programs = context;

	tt_put_note(&programs->pipeline->records, programs->current, item->text);
	return 0;
}

void tt_programs_init(struct tt_programs *programs, struct tt_pipeline *pipeline)
{
	*programs = (struct tt_programs){
		.pipeline = pipeline,
		.interpreters = { .frames = &programs->notes, .catalog = pipeline->catalog },
		.notes = { .sink = &programs->sink, .warnings = &programs->silence },
		.sink = { put_note, programs },
	};
}

void tt_programs_clear(struct tt_programs *programs)
{
	tt_python_cache_clear(&programs->interpreters);
	tt_frame_table_clear(&programs->notes);
}

static int ignore_code(void *context, const struct tt_python_code *code, size_t lines_size)
{
	(void)context;
	(void)code;
	(void)lines_size;
	return 0;
}

static void find_python(struct tt_programs *programs, struct tt_program *program,
			const struct tt_program_code *code)
{
	struct tt_code_store store = { &(struct tt_map){ 0 }, ignore_code, NULL };
	struct tt_python_sample nobody = { 0 };

	programs->current = program->process;
	program->has_python =
		tt_python_cache_find(&programs->interpreters, program->process, code->thread,
				     &code->mappings, &program->python) > 0;
	if (!program->has_python)
		return;
	/* Even of a thread that does not exist, the walk tells which GIL it would wait for. */
	tt_python_walk(&program->python, code->thread, 1, &store, &nobody);
	if (tt_sampler_set_python(programs->pipeline->sampler, program->id, &program->python,
				  nobody.gil))
		tt_put_note(&programs->pipeline->records, program->process,
			    "no Python frames from some processes: there are too many");
}

/* The process may be gone when the namer gets to it. Probes need descriptors more, though. */
static void hold_new_files(struct tt_pipeline *pipeline, struct tt_program *program,
			   struct tt_program_code *code)
{
	struct rlimit limit = { 0 };
	struct tt_map sent = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	tt_vector_each(mapping, &code->mappings) {
		const uint64_t *before = tt_map_find(&program->sent, mapping->start);
		uint64_t *inode = tt_map_obtain(&sent, mapping->start, sizeof(*inode));

		if (inode)
			*inode = mapping->inode;
		if ((!before || *before != mapping->inode) &&
		    pipeline->held_files + code->held_files < limit.rlim_cur / 8)
			code->held_files += tt_mapping_hold(code->thread, mapping);
	}
	pipeline->held_files += code->held_files;
	tt_map_clear(&program->sent);
	program->sent = sent;
}

/* The mappings are of one program only if no exec has come while they were read. */
static bool read_mappings(struct tt_sampler *sampler, struct tt_program_code *code,
			  struct tt_thread_check *before)
{
	struct tt_thread_check after;

	if (tt_sampler_check_thread(sampler, code->thread, before) &&
	    !tt_mappings_read(code->thread, &code->mappings, NULL) && code->mappings.count &&
	    tt_sampler_check_thread(sampler, code->thread, &after) &&
	    after.program == before->program)
		return true;
	tt_mappings_clear(&code->mappings);
	return false;
}

void tt_program_read(struct tt_programs *programs, struct tt_program *program, pid_t tid)
{
	uint64_t cpu_ns = tt_clock_ns(CLOCK_THREAD_CPUTIME_ID), now = tt_now();
	struct tt_pipeline *pipeline = programs->pipeline;
	struct tt_program_code code = { .thread = program->pid };
	struct tt_thread_check seen;

	if (!read_mappings(pipeline->sampler, &code, &seen)) {
		code.thread = tid;
		if (tid == program->pid || !read_mappings(pipeline->sampler, &code, &seen))
			return;
	}
	cpu_ns = tt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns;
	if (seen.program != program->id)
		tt_program_forget(programs, program);
	program->id = seen.program;
	program->code_pages = seen.code_pages;
	program->read_at = now;
	program->may_read_at = now + cpu_ns * READING_SHARE;
	hold_new_files(pipeline, program, &code);
	if (!program->has_python)
		find_python(programs, program, &code);
	tt_queue_put(&pipeline->records,
		     &(struct tt_message){ .kind = TT_MESSAGE_MAPPINGS,
					   .process = program->process,
					   .value = program->id,
					   .size = sizeof(code) },
		     &code, NULL);
}

void tt_program_follow(struct tt_programs *programs, struct tt_program *program,
		       const struct tt_record *record)
{
	const struct tt_reading *reading = tt_reading_of(record);

	if (record->time < program->read_at || reading->occasion == TT_AT_EXIT)
		return;
	if (record->process != program->id ||
	    (reading->code_pages != program->code_pages &&
	     (reading->occasion == TT_AT_END || tt_now() >= program->may_read_at)))
		tt_program_read(programs, program, (pid_t)record->thread);
}

void tt_program_forget(struct tt_programs *programs, struct tt_program *program)
{
	if (program->has_python)
		tt_sampler_set_python(programs->pipeline->sampler, program->id, NULL, 0);
	program->has_python = false;
	tt_map_clear(&program->sent);
}
