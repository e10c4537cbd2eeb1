/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What all parsers of options share. A wrong value ends the program, with status 2. */
#pragma once

#include <argp.h>

#include "base/common.h"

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

/*
 * Parses a command line with two parsers, the command's own and a shared one, and returns only if
 * all is well. At the end of the words, @second makes its checks before @first does.
 */
void tt_options_parse(int argc, char **argv, unsigned int flags, const struct argp *first,
		      void *first_input, const struct argp *second, void *second_input);

/* Ends the program, with status 1, unless an allocation has worked. */
void tt_option_need_memory(struct argp_state *state, bool allocated);

/* In these, @option names it in errors. A duration is more than zero. */
uint64_t tt_option_duration(struct argp_state *state, const char *option, const char *text);
uint64_t tt_option_size(struct argp_state *state, const char *option, const char *text);

pid_t tt_option_pid(struct argp_state *state, const char *text);

/* For a command that takes one process. *@pid is 0 until it is given. */
void tt_option_sole_pid(struct argp_state *state, const char *text, pid_t *pid);

/* Refuses an @output of @option that would replace @input. Either may be NULL. */
void tt_option_protect_input(struct argp_state *state, const char *option, const char *output,
			     const char *input);
