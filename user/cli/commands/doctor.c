/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* tensortap doctor: whether tracing will work here, and the fix if not. */
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/options/outputs.h"
#include "cli/options/tracing.h"
#include "cli/terminal/messages.h"
#include "doctor/host.h"
#include "doctor/process.h"

static const char help[] =
	"Checks whether tracing will work here, and says how to fix what is in the way. With -p, "
	"also attaches to the process for a moment. Without root, checks what it can.\v"
	"Examples:\n"
	"  sudo tensortap doctor\n"
	"  sudo tensortap doctor -p 1234\n"
	"\n"
	"Exit status: 0 if tracing will work, 1 if not.";

static const struct argp_option options[] = {
	{ .doc = "Checks:", .group = TT_GROUP_OWN },
	{ "pid", 'p', "PID", 0, "Check this process too", 0 },
	{ 0 },
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	switch (key) {
	case 'p':
		tt_option_sole_pid(state, argument, state->input);
		return 0;
	case ARGP_KEY_ARG:
		argp_error(state, "unexpected '%s': a pid goes after -p", argument);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp argp = {
	.options = options,
	.parser = parse,
	.doc = help,
};

static int diagnose(pid_t pid, const struct tt_probe_options *probes, struct tt_outputs *outputs)
{
	struct tt_doctor doctor = { .page = &outputs->page };
	unsigned int problems, limits;

	tt_page_heading(&outputs->page, "This machine");
	tt_doctor_check_host(&doctor);
	if (pid) {
		tt_page_heading(&outputs->page, "Process %d", pid);
		tt_doctor_check_process(&doctor, pid, &probes->catalog, probes->ops);
	}
	problems = doctor.counts[TT_HEALTH_BROKEN];
	limits = doctor.counts[TT_HEALTH_LIMITED];
	if (problems)
		tt_page_heading(&outputs->page, "Tracing will not work: %u problem%s to fix.",
				problems, tt_plural(problems));
	else if (limits)
		tt_page_heading(&outputs->page, "Tracing will work, with %u warning%s.", limits,
				tt_plural(limits));
	else
		tt_page_heading(&outputs->page, "Tracing will work.");
	return tt_outputs_commit(outputs) || problems ? TT_EXIT_FAILED : TT_EXIT_DONE;
}

int tt_doctor_main(int argc, char **argv)
{
	tt_cleanup(tt_probe_options_clear) struct tt_probe_options probes = { 0 };
	tt_cleanup(tt_outputs_close) struct tt_outputs outputs = { 0 };
	pid_t pid = 0;
	int status;

	tt_options_parse(argc, argv, 0, &argp, &pid, &tt_probe_argp, &probes);
	status = tt_probe_options_load(&probes) ?: tt_outputs_open(&outputs, NULL);
	return status ?: diagnose(pid, &probes, &outputs);
}
