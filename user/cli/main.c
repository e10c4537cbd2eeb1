/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Chooses the command by the first word, and runs it. */
#include <argp.h>
#include <fcntl.h>
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/terminal/messages.h"
#include "cli/terminal/signals.h"
#include "library/options.h"

const char *argp_program_version = "tensortap " TT_VERSION;

static const struct command {
	const char *name;
	int (*main)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "record", tt_record_main, "Trace processes or a command, and print a report" },
	{ "session", tt_session_main, "Start and stop captures by commands from a script" },
	{ "report", tt_report_main, "Print the report of a saved trace" },
	{ "dump", tt_dump_main, "Show the state and the stack of every thread now" },
	{ "diff", tt_diff_main, "Show what changed between two traces or reports" },
	{ "top", tt_top_main, "Show live rates, memory, and the top ops and sites" },
	{ "serve", tt_serve_main, "Trace without end, and serve metrics to Prometheus" },
	{ "probes", tt_probes_main, "Show what would be probed, what not, and why" },
	{ "doctor", tt_doctor_main,
	  "Check whether tracing will work here, and say the fix if not" },
};

static const char help[] =
	"Traces the ops and the memory of unmodified inference runtimes, with eBPF.\v"
	"Examples:\n"
	"  sudo tensortap record -p 1234 -d 5s\n"
	"  sudo tensortap record --json report.json -- python3 model.py\n"
	"  sudo tensortap probes -p 1234\n"
	"\n"
	"'tensortap COMMAND --help' has the options of a command.";

struct choice {
	const struct command *command;
	int position;
};

static const struct command *find_command(const char *name)
{
	for (size_t index = 0; index < TT_ARRAY_SIZE(commands); index++)
		if (!strcmp(commands[index].name, name))
			return &commands[index];
	return NULL;
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct choice *choice = state->input;

	switch (key) {
	case ARGP_KEY_ARG:
		choice->command = find_command(argument);
		if (!choice->command)
			argp_error(state, "unknown command '%s'", argument);
		choice->position = state->next - 1;
		state->next = state->argc;
		return 0;
	case ARGP_KEY_NO_ARGS:
		argp_state_help(state, stderr,
				(ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK) | ARGP_HELP_EXIT_ERR);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static struct choice choose(int argc, char **argv)
{
	struct argp_option entries[TT_ARRAY_SIZE(commands) + 3] = { { .doc = "Commands:" } };
	struct argp argp = {
		.options = entries,
		.parser = parse,
		.args_doc = "COMMAND [ARGUMENT...]",
		.doc = help,
	};
	struct choice choice = { 0 };
	size_t count = 1;

	for (size_t index = 0; index < TT_ARRAY_SIZE(commands); index++)
		entries[count++] = (struct argp_option){
			.name = commands[index].name,
			.flags = OPTION_DOC | OPTION_NO_USAGE,
			.doc = commands[index].summary,
		};
	entries[count] = (struct argp_option){ .doc = "Options:", .group = -1 };
	argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &choice);
	return choice;
}

/* If stderr were closed, the next file opened would take its number, and its messages. */
static void occupy_standard_descriptors(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDONLY);
	while (fd >= 0 && fd <= STDERR_FILENO);
	tt_close(&fd);
}

int main(int argc, char **argv)
{
	static char title[64];
	struct tt_error warning;
	struct choice choice;

	occupy_standard_descriptors();
	tt_signals_mute_writes();
	argp_err_exit_status = TT_EXIT_USAGE;
	choice = choose(argc, argv);
	if (!choice.command)
		return TT_EXIT_FAILED;
	if (tt_environment_check(&warning))
		tt_say("warning: %s", warning.message);

	/* argp names the program after the first word. */
	snprintf(title, sizeof(title), "tensortap %s", choice.command->name);
	argv[choice.position] = title;
	return choice.command->main(argc - choice.position, argv + choice.position);
}
