/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Follows the code that a sampled process runs: its mappings, which go to the namer with their
 * files open, and its Python interpreter, which goes to BPF.
 */
#pragma once

#include "session/sampling/pipeline.h"
#include "session/stacks/python.h"
#include "trace/trace.h"

struct tt_program {
	uint32_t process;
	pid_t pid;
	uint32_t id; /* see TT_PROGRAM(); 0 until its code is known */
	uint64_t code_pages;
	uint64_t read_at, may_read_at;
	struct tt_map sent; /* the mappings that the namer has, by their start: their inode */
	bool has_python;
	struct tt_python python;
};

/* What all programs share. The table of frames only takes notes of unreadable interpreters. */
struct tt_programs {
	struct tt_pipeline *pipeline;
	struct tt_python_cache interpreters;
	struct tt_frame_table notes;
	struct tt_warnings silence;
	struct tt_sink sink;
	uint32_t current;
};

void tt_programs_init(struct tt_programs *programs, struct tt_pipeline *pipeline);
void tt_programs_clear(struct tt_programs *programs);

/* Reads the code that it has now. @tid serves if the main thread has ended. */
void tt_program_read(struct tt_programs *programs, struct tt_program *program, pid_t tid);

/* The same, if a reading shows that the code has changed, and that can be afforded. */
void tt_program_follow(struct tt_programs *programs, struct tt_program *program,
		       const struct tt_record *record);

void tt_program_forget(struct tt_programs *programs, struct tt_program *program);
