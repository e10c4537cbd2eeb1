/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/options/flight_recorder.h"

#include <string.h>

#include "cli/options/values.h"
#include "library/options.h"

#define STALL "stall>"

enum {
	KEY_LAST = TT_FIRST_LONG_KEY,
	KEY_LAST_SIZE,
	KEY_TRIGGER,
};

static void add_trigger(struct argp_state *state, struct tt_session_options *session,
			const char *word)
{
	uint32_t trigger = tt_trigger_find(word);

	if (!strncmp(word, STALL, strlen(STALL))) {
		session->stall_ns =
			tt_option_duration(state, "--trigger stall", word + strlen(STALL));
		trigger = TT_TRIGGER_STALL;
	} else if (trigger == TT_TRIGGER_STALL) {
		argp_error(state, "--trigger: stall needs a time, and quotes against the shell: "
				  "'stall>2s'");
	} else if (!trigger) {
		argp_error(state,
			   "--trigger: '%s' is not one of oom, exit, double-free and stall>TIME",
			   word);
	}
	session->triggers |= trigger;
}

static void add_triggers(struct argp_state *state, struct tt_session_options *session,
			 const char *list)
{
	tt_autofree char *copy = strdup(list);
	char *rest = copy, *word;

	tt_option_need_memory(state, copy);
	while ((word = strsep(&rest, ",")))
		add_trigger(state, session, word);
}

static void check(struct argp_state *state, const struct tt_session_options *session)
{
	if (!session->last_ns && (session->triggers || session->last_size))
		argp_error(state, "%s needs --last TIME, the past to keep",
			   session->triggers ? "--trigger" : "--last-size");
	if (session->stall_ns && session->stall_ns >= session->last_ns)
		argp_error(state, "--last must be longer than the stall, to show what led to it");
}

static error_t parse(int key, char *argument, struct argp_state *state)
{
	struct tt_session_options *session = state->input;

	switch (key) {
	case KEY_LAST:
		session->last_ns = tt_option_duration(state, "--last", argument);
		return 0;
	case KEY_LAST_SIZE:
		session->last_size = tt_option_size(state, "--last-size", argument);
		if (session->last_size < TT_LEAST_LAST_SIZE)
			argp_error(state, "--last-size: must be at least 64K");
		return 0;
	case KEY_TRIGGER:
		add_triggers(state, session, argument);
		return 0;
	case ARGP_KEY_END:
		check(state, session);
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

const struct argp tt_flight_recorder_argp = { .options = options, .parser = parse };
