/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/ops/steps.h"

#include "model/schema_macros.h"

const char *const tt_phase_names[] = { "other", "prefill", "decode", "mixed", "unknown", NULL };
const char *const tt_part_names[] = { "outside", "op",	       "pause", "compile", "sync",
				      "enqueue", "collective", "layer", NULL };

/* clang-format off */
#define ROW struct tt_step_row
SHARED_FIELDS(step,
	PID,
	FIELD(pack, "The pack of the runtime."),
	COUNT(count, "Steps."),
	TIME(total_ns, "Their summed durations."),
	TIME(p50_ns, "The median.", .flags = TT_HIGHEST),
	TIME(p99_ns, "The 99th percentile.", .flags = TT_HIGHEST),
	TIME(worst_ns, "The longest.", .flags = TT_HIGHEST));
#undef ROW

#define ROW struct tt_step_kind
FIELDS(step_kind,
	PID,
	FIELD(pack, "The pack of the runtime."),
	FIELD(name, "The class of the module that was called, or `\"\"` if the runtime has none."),
	{ "phase", "What the batch held. With `unknown` only its tokens could be read, and with "
	  "`other` not even those.", ONE_OF(phase, .names = tt_phase_names) });
#undef ROW

#define ROW struct tt_phase_row
#define OF_TOKENS IF(tokens), .domains = DOMAIN(TOKENS)
SHARED_FIELDS(phase,
	GROUP(kind, step_kind),
	COUNT(count, "Steps."),
	TIME(total_ns, "Their summed durations."),
	TIME(p50_ns, "The median.", .flags = TT_HIGHEST),
	TIME(p90_ns, "The 90th percentile.", .flags = TT_HIGHEST),
	TIME(p99_ns, "The 99th percentile.", .flags = TT_HIGHEST),
	TIME(worst_ns, "The longest.", .flags = TT_HIGHEST),
	COUNT(tokens, "The tokens that went into them, with padding. Absent for `other`, like "
	      "the next two.", OF_TOKENS),
	TIME(token_ns, "The time in these steps for each token.", OF_TOKENS, .flags = TT_HIGHEST),
	COUNT(tokens_per_s, "Tokens for each second in these steps.", OF_TOKENS,
	      .flags = TT_LOWEST | TT_RATE));
#undef ROW

#define ROW struct tt_token_row
SHARED_FIELDS(token,
	PID,
	FIELD(pack, "The pack of the runtime."),
	COUNT(prefill, "Tokens of prompts, with those in mixed steps."),
	COUNT(decode, "Tokens that continued a sequence, likewise."),
	COUNT(undivided, "Tokens of mixed and unknown steps that may be either."),
	TIME(span_ns, "The wall time from the first step with tokens to the end of the last, "
	     "summed over captures.", .flags = TT_HIGHEST),
	COUNT(prefill_per_s, "`prefill` for each second of that wall time.", .flags = TT_RATE),
	COUNT(decode_per_s, "`decode` for each second of that wall time.", .flags = TT_RATE));
#undef ROW

#define ROW struct tt_difference_row
FIELDS(difference,
	{ "part", "What took the time. `outside` is the time in none of the others. A `layer` "
	  "has its ops in its time.", ONE_OF(part, .names = tt_part_names) },
	FIELD(name, "Of the op, the pause or the layer's class; else `\"\"`."),
	TIME(ns, "Its self time in this step."),
	TIME(usual_ns, "The same in the usual step."),
	COUNT(count, "Its calls in this step."),
	COUNT(usual_count, "The same in the usual step."));
#undef ROW

#define ROW struct tt_step_figures
FIELDS(step_figures,
	TIME(duration_ns, "How long it took.", .flags = TT_HIGHEST),
	COUNT(tokens, "Its tokens. Absent if they could not be read.", IF(tokens),
	      .flags = TT_HIGHEST),
	TIME(cpu_wait_ns, "How long samples found its thread waiting for a CPU, or throttled.",
	     .domains = DOMAIN(SAMPLES), .flags = TT_HIGHEST),
	TIME(gil_ns, "The same for Python's lock.", .domains = DOMAIN(SAMPLES),
	     .flags = TT_HIGHEST));
#undef ROW

#define ROW struct tt_slow_step_row
SHARED_FIELDS(slow_step,
	GROUP(kind, step_kind),
	TID,
	START,
	GROUP(own, step_figures),
	OBJECT(usual, step_figures, "A step of the same kind and of median length. Absent if "
	       "there was no other.", IF(usual.duration_ns)),
	LIST(differences, difference, "What took longer than in the usual step, by most extra "
	     "time: up to 6 parts, and then up to 3 layers."));
#undef ROW
/* clang-format on */
