/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/options/flight.h"

#include "analysis/analysis.h"
#include "base/units.h"
#include "cli/cli.h"

#define STALL "stall>"

enum {
	KEY_LAST = TT_FIRST_LONG_KEY,
	KEY_LAST_SIZE,
	KEY_TRIGGER,
};

static void add_trigger(struct argp_state *state, struct tt_flight_options *flight,
			const char *word)
{
	if (!strncmp(word, STALL, strlen(STALL))) {
		flight->stall_ns =
			tt_option_duration(state, "--trigger stall", word + strlen(STALL));
		flight->triggers |= TT_TRIGGER_STALL;
		return;
	}
	if (!strcmp(word, "stall"))
		argp_error(
			state,
			"--trigger: stall needs a time, and quotes against the shell: 'stall>2s'");
	for (uint32_t trigger = 1; tt_trigger_name(trigger); trigger <<= 1) {
		if (!strcmp(word, tt_trigger_name(trigger))) {
			flight->triggers |= trigger;
			return;
		}
	}
	argp_error(state, "--trigger: '%s' is not one of oom, exit, double-free and stall>TIME",
		   word);
}

static void add_triggers(struct argp_state *state, struct tt_flight_options *flight,
			 const char *list)
{
	tt_autofree char *copy = strdup(list);
	char *rest = copy, *word;

	if (!copy)
		argp_failure(state, TT_EXIT_FAILED, 0, "out of memory");
	while ((word = strsep(&rest, ",")))
		add_trigger(state, flight, word);
}

static void check(struct argp_state *state, const struct tt_flight_options *flight)
{
	if (!flight->last_ns && (flight->triggers || flight->size))
		argp_error(state, "%s needs --last TIME, the past to keep",
			   flight->triggers ? "--trigger" : "--last-size");
	if (flight->stall_ns && flight->stall_ns >= flight->last_ns)
		argp_error(state, "--last must be longer than the stall, to show what led to it");
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct tt_flight_options *flight = state->input;
	struct tt_error error;

	switch (key) {
	case KEY_LAST:
		flight->last_ns = tt_option_duration(state, "--last", argument);
		return 0;
	case KEY_LAST_SIZE:
		if (tt_parse_size(argument, &flight->size, &error))
			argp_error(state, "--last-size: %s", error.message);
		if (flight->size < TT_LEAST_LAST_SIZE)
			argp_error(state, "--last-size: must be at least 64K");
		return 0;
	case KEY_TRIGGER:
		add_triggers(state, flight, argument);
		return 0;
	case ARGP_KEY_END:
		check(state, flight);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ .doc = "Flight recorder:", .group = TT_GROUP_FLIGHT },
	{ "last", KEY_LAST, "TIME", 0, "Keep only the last TIME, in memory, and report on that",
	  0 },
	{ "last-size", KEY_LAST_SIZE, "SIZE", 0, "Keep it in at most SIZE; the default is 64M", 0 },
	{ "trigger", KEY_TRIGGER, "LIST", 0,
	  "Stop at the first of these: oom, exit, double-free, 'stall>TIME'", 0 },
	{ 0 },
};

const struct argp tt_flight_argp = { .options = options, .parser = parse };
