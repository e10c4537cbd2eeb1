/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "doctor/doctor.h"

#include "base/units.h"
#include "cli/cli.h"
#include "cli/options/options.h"
#include "cli/options/outputs.h"

#define LABEL_FORMAT "  %-5s %-12s "

struct arguments {
	struct tt_probe_options probes;
	pid_t pid;
};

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
	{ .doc = "Help:", .group = TT_GROUP_OTHER },
	{ 0 },
};

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct arguments *arguments = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = &arguments->probes;
		return 0;
	case 'p':
		tt_option_sole_pid(state, argument, &arguments->pid);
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
	.children = (const struct argp_child[]){ { .argp = &tt_probe_argp }, { 0 } },
};

static void show_check(void *page, const struct tt_check *check)
{
	static const struct {
		const char *word;
		enum tt_style style;
	} marks[] = {
		[TT_HEALTH_GOOD] = { "ok", TT_STYLE_PLAIN },
		[TT_HEALTH_UNKNOWN] = { "?", TT_STYLE_FAINT },
		[TT_HEALTH_LIMITED] = { "warn", TT_STYLE_CAUTION },
		[TT_HEALTH_BROKEN] = { "FAIL", TT_STYLE_ALARM },
	};
	char label[64];

	snprintf(label, sizeof(label), LABEL_FORMAT, marks[check->health].word, check->subject);
	tt_page_item(page, marks[check->health].style, label, "%s", check->finding);
	if (!check->fix)
		return;
	snprintf(label, sizeof(label), LABEL_FORMAT "fix: ", "", "");
	tt_page_item(page, TT_STYLE_PLAIN, label, "%s", check->fix);
}

static int examine(const struct arguments *arguments, const struct tt_catalog *catalog,
		   struct tt_outputs *outputs)
{
	struct tt_doctor doctor = { .tell = show_check, .context = &outputs->page };
	unsigned int problems, limits;

	tt_page_heading(&outputs->page, "This machine");
	tt_doctor_examine_host(&doctor);
	if (arguments->pid) {
		tt_page_heading(&outputs->page, "Process %d", arguments->pid);
		tt_doctor_examine_process(&doctor, arguments->pid, catalog, arguments->probes.ops);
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
	tt_cleanup(tt_catalog_clear) struct tt_catalog catalog = { 0 };
	tt_cleanup(tt_outputs_close) struct tt_outputs outputs = { 0 };
	struct arguments arguments = { 0 };
	int status;

	if (argp_parse(&argp, argc, argv, 0, NULL, &arguments))
		status = TT_EXIT_FAILED;
	else
		status = tt_load_packs(&arguments.probes, &catalog);
	if (!status)
		status = tt_outputs_open(&outputs, NULL);
	if (!status)
		status = examine(&arguments, &catalog, &outputs);
	tt_probe_options_clear(&arguments.probes);
	return status;
}
