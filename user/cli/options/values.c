/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/options/values.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/units.h"
#include "cli/terminal/messages.h"
#include "output/writer/file.h"

static error_t hand_out_inputs(int key, char *argument, struct argp_state *state)
{
	(void)argument;
	if (key != ARGP_KEY_INIT)
		return ARGP_ERR_UNKNOWN;
	memcpy(state->child_inputs, state->input, 2 * sizeof(void *));
	return 0;
}

void tt_options_parse(int argc, char **argv, unsigned int flags, const struct argp *first,
		      void *first_input, const struct argp *second, void *second_input)
{
	/* argp adds --help and its kin under this heading. */
	struct argp_option heading[] = { { .doc = "Help:", .group = TT_GROUP_OTHER }, { 0 } };
	struct argp_child children[] = { { .argp = first }, { .argp = second }, { 0 } };
	struct argp argp = { .options = heading, .parser = hand_out_inputs, .children = children };

	if (argp_parse(&argp, argc, argv, flags, NULL, (void *[]){ first_input, second_input }))
		exit(TT_EXIT_FAILED);
}

void tt_option_need_memory(struct argp_state *state, bool allocated)
{
	if (!allocated)
		argp_failure(state, TT_EXIT_FAILED, 0, "out of memory");
}

pid_t tt_option_pid(struct argp_state *state, const char *text)
{
	char *end;
	long pid = strtol(text, &end, 10);

	if (!isdigit((unsigned char)*text) || *end || pid < 1 || pid > INT_MAX)
		argp_error(state, "--pid: '%s' is not a process id", text);
	return (pid_t)pid;
}

void tt_option_sole_pid(struct argp_state *state, const char *text, pid_t *pid)
{
	if (*pid || strchr(text, ','))
		argp_error(state, "--pid: this command takes one process");
	*pid = tt_option_pid(state, text);
}

void tt_option_protect_input(struct argp_state *state, const char *option, const char *output,
			     const char *input)
{
	if (tt_file_would_replace(output, input))
		argp_error(state, "%s would overwrite the input %s", option, input);
}

uint64_t tt_option_duration(struct argp_state *state, const char *option, const char *text)
{
	uint64_t duration = 0;
	struct tt_error error;

	if (tt_parse_duration(text, &duration, &error))
		argp_error(state, "%s: %s", option, error.message);
	if (!duration)
		argp_error(state, "%s: must be more than zero", option);
	return duration;
}

uint64_t tt_option_size(struct argp_state *state, const char *option, const char *text)
{
	struct tt_error error;
	uint64_t size = 0;

	if (tt_parse_size(text, &size, &error))
		argp_error(state, "%s: %s", option, error.message);
	return size;
}
