/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What record and session share: their options, and all that comes before and after captures. */
#pragma once

#include "cli/options/outputs.h"
#include "cli/options/tracing.h"

struct tt_recording {
	/* From the command line. */
	struct tt_trace_options targets;
	struct tt_rule_options rules;
	uint64_t duration; /* 0 for no limit */
	const char *json_path, *trace_path;
	bool device_timing;

	/* Stdout is for the answers to a script: no text goes there, nor a command's output. */
	bool scripted;

	struct tt_outputs outputs;
	struct tt_file *trace;
	bool begun, failed_to_begin; /* the latter only while no capture has begun */
	int stop_fd;		     /* readable once the user has asked to stop */
	struct tt_session *session;
};

#define TT_RECORDING_INIT ((struct tt_recording){ .stop_fd = -1 })

/* Its input is a struct tt_recording. */
extern const struct argp tt_recording_argp;

/* For a parser, once all options are read: refuses outputs that would replace @input. */
void tt_recording_protect_input(struct argp_state *state, const struct tt_recording *recording,
				const char *input);

/* Opens the outputs and the session. Says what went wrong, and returns an exit status. */
int tt_recording_open(struct tt_recording *recording);

/* As tt_session_begin(). The first capture gives the trace its name. */
int tt_recording_begin(struct tt_recording *recording, struct tt_error *error);

/* Puts the line that scripts wait for on stderr, with @ending after what is traced. */
void tt_recording_announce(struct tt_recording *recording, const char *ending);

/* After the last capture: completes the outputs, applies the rules, and returns an exit status. */
int tt_recording_finish(struct tt_recording *recording);

void tt_recording_close(struct tt_recording *recording);
