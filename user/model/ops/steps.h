/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whole runs of a model: all of them, those of each phase, their tokens, and the slowest. */
#pragma once

#include "base/vector.h"
#include "model/schema.h"

struct tt_step_row {
	uint32_t pid;
	const char *pack;
	uint64_t count, total_ns, p50_ns, p99_ns, worst_ns;
};

enum tt_phase {
	TT_PHASE_OTHER, /* no tokens were read */
	TT_PHASE_PREFILL,
	TT_PHASE_DECODE,
	TT_PHASE_MIXED,
	TT_PHASE_UNKNOWN, /* tokens were read, but not how they divide into sequences */
	TT_PHASE_COUNT
};

extern const char *const tt_phase_names[TT_PHASE_COUNT + 1];

/* Steps are compared only with those that agree in all of this. */
struct tt_step_kind {
	uint32_t pid;
	const char *pack, *name;
	enum tt_phase phase;
};

struct tt_phase_row {
	struct tt_step_kind kind;
	uint64_t count, total_ns, p50_ns, p90_ns, p99_ns, worst_ns;
	uint64_t tokens, token_ns;
	double tokens_per_s;
};

struct tt_token_row {
	uint32_t pid;
	const char *pack;
	uint64_t prefill, decode, undivided, span_ns;
	double prefill_per_s, decode_per_s;
};

/* All but layers divide a step's time among them. Layers divide the same time once more. */
enum tt_part {
	TT_PART_OUTSIDE,
	TT_PART_OP,
	TT_PART_PAUSE,
	TT_PART_COMPILE,
	TT_PART_SYNC,
	TT_PART_ENQUEUE,
	TT_PART_COLLECTIVE,
	TT_PART_LAYER,
	TT_PART_COUNT
};

extern const char *const tt_part_names[TT_PART_COUNT + 1];

struct tt_difference_row {
	enum tt_part part;
	const char *name;
	uint64_t ns, usual_ns, count, usual_count;
};

struct tt_step_figures {
	uint64_t duration_ns, tokens, cpu_wait_ns, gil_ns;
};

struct tt_slow_step_row {
	struct tt_step_kind kind;
	uint32_t tid;
	uint64_t start_ns;
	struct tt_step_figures own, usual; /* the latter is all zeros for the only one of a kind */
	TT_VECTOR(struct tt_difference_row) differences;
};

extern const struct tt_schema_field tt_step_fields[], tt_phase_fields[], tt_token_fields[],
	tt_slow_step_fields[];
