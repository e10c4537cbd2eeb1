/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The options that commands share, as argp children. A wrong one exits with status 2. */
#pragma once

#include <argp.h>

#include "packs/plan.h"

/* The order of the groups in --help. A command's own options come first. */
enum tt_help_group {
	TT_GROUP_OWN = 1,
	TT_GROUP_TARGETS,
	TT_GROUP_PROBES,
	TT_GROUP_FLIGHT,
	TT_GROUP_RULES,
	TT_GROUP_OTHER = -1,
};

/* The keys of options that have no letter. Each parser numbers its own from here. */
#define TT_FIRST_LONG_KEY 0x100

/* What to probe. */
struct tt_probe_options {
	tt_strings packs;
	enum tt_ops ops;
};

extern const struct argp tt_probe_argp;

/* Whom to trace, and how. This takes in the options above, and the words after "--". */
struct tt_trace_options {
	struct tt_probe_options probes;
	TT_VECTOR(pid_t) pids;
	TT_VECTOR(const char *) names;
	const char *cgroup;
	char **command;
	bool can_discover, discover; /* the command has that option, and it is given */
	bool no_children;
	bool stacks;
	size_t ring_size;
	double max_overhead;
};

extern const struct argp tt_trace_argp;
extern const struct argp tt_stackless_argp; /* the same, but for --stacks */

void tt_probe_options_clear(struct tt_probe_options *options);
void tt_trace_options_clear(struct tt_trace_options *options);

/* Says what went wrong, and returns an exit status. */
int tt_load_packs(const struct tt_probe_options *options, struct tt_catalog *catalog);

/* Borrows from @options. Warnings go to stderr. */
struct tt_session_options tt_session_options_from(const struct tt_trace_options *options);

/* For a command that takes one process. *@pid is 0 until it is given. */
void tt_option_sole_pid(struct argp_state *state, const char *text, pid_t *pid);

/* Refuses an @output of @option that would replace @input. Either may be NULL. */
void tt_option_spare(struct argp_state *state, const char *option, const char *output,
		     const char *input);

/* More than zero. @option names it in errors. */
uint64_t tt_option_duration(struct argp_state *state, const char *option, const char *text);
