/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The options that say whom to trace and what to probe, as argp children. */
#pragma once

#include "cli/options/values.h"
#include "packs/plan.h"

/* What to probe. */
struct tt_probe_options {
	tt_strings packs;
	enum tt_ops ops;
	struct tt_catalog catalog; /* empty until it is loaded */
};

extern const struct argp tt_probe_argp;

/* Whom to trace, and how. This takes in the options above, and the words after "--". */
struct tt_trace_options {
	/* Complete after the parse. It borrows from the rest, and sends warnings to stderr. */
	struct tt_session_options session;
	struct tt_probe_options probes;
	TT_VECTOR(pid_t) pids;
	TT_VECTOR(const char *) names;
	bool can_discover, discover; /* the command has that option, and it is given */
	bool running_only;	     /* the command launches none */
};

#define TT_RUNNING_USAGE "-p PID[,PID]\n-n NAME\n--cgroup PATH"
#define TT_TARGETS_USAGE TT_RUNNING_USAGE "\n-- COMMAND [ARGUMENT...]"

extern const struct argp tt_trace_argp;
extern const struct argp tt_stackless_argp; /* the same, but for --stacks */
extern const struct argp tt_running_argp;   /* running processes and packs alone */

/* Loads the catalog. Says what went wrong, and returns an exit status. */
int tt_probe_options_load(struct tt_probe_options *options);

void tt_probe_options_clear(struct tt_probe_options *options);
void tt_trace_options_clear(struct tt_trace_options *options);
