/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/options/tracing.h"

#include <ctype.h>

#include "base/units.h"
#include "cli/terminal/messages.h"
#include "library/options.h"
#include "packs/language/loader.h"

enum {
	KEY_OPS = TT_FIRST_LONG_KEY,
	KEY_PACK,
	KEY_CGROUP,
	KEY_NO_CHILDREN,
	KEY_RING_SIZE,
	KEY_STACKS,
	KEY_HEAP,
	KEY_SHAPES,
	KEY_MAX_OVERHEAD,
	KEY_SAMPLE_RATE,
	KEY_SAMPLE_ONLY,
};

static enum tt_ops parse_ops(struct argp_state *state, const char *text)
{
	if (!strcmp(text, "none"))
		return TT_OPS_NONE;
	if (!strcmp(text, "all"))
		return TT_OPS_ALL;
	if (strcmp(text, "compute"))
		argp_error(state, "--ops: '%s' is not one of none, compute and all", text);
	return TT_OPS_COMPUTE;
}

static error_t parse_probe_option(int key, char *argument, struct argp_state *state)
{
	struct tt_probe_options *options = state->input;

	switch (key) {
	case KEY_OPS:
		options->ops = parse_ops(state, argument);
		return 0;
	case KEY_SHAPES:
		options->catalog.with_shapes = true;
		return 0;
	case KEY_HEAP:
		options->catalog.with_heap = true;
		return 0;
	case KEY_PACK:
		tt_option_need_memory(state, !tt_vector_push(&options->packs, argument));
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option probe_options[] = {
	{ .doc = "Probes:", .group = TT_GROUP_PROBES },
	{ "ops", KEY_OPS, "WHICH", 0,
	  "none, compute (the default) or all; compute leaves out the ops that only touch metadata",
	  0 },
	{ "shapes", KEY_SHAPES, NULL, 0, "List ops by the types and sizes of their inputs", 0 },
	{ "heap", KEY_HEAP, NULL, 0,
	  "Find the lines behind growth outside tensors: probe malloc, free and mappings", 0 },
	{ "pack", KEY_PACK, "FILE", 0, "Load a probe pack; may be repeated", 0 },
	{ 0 },
};

const struct argp tt_probe_argp = { .options = probe_options, .parser = parse_probe_option };

static void add_pid(struct argp_state *state, struct tt_trace_options *options, pid_t pid)
{
	tt_vector_each(known, &options->pids)
		if (*known == pid)
			return;
	tt_option_need_memory(state, !tt_vector_push(&options->pids, pid));
}

/* Blanks separate too, so that -p "$(pidof NAME)" works. */
static void add_pids(struct argp_state *state, struct tt_trace_options *options, const char *list)
{
	static const char separators[] = ", \t\n";
	tt_autofree char *copy = strdup(list);
	char *rest = copy, *word;

	tt_option_need_memory(state, copy);
	if (!list[strspn(list, separators)])
		argp_error(state, "--pid: no process id is given");
	while ((word = strsep(&rest, separators)))
		if (*word)
			add_pid(state, options, tt_option_pid(state, word));
}

static size_t parse_ring_size(struct argp_state *state, const char *text)
{
	uint64_t size = tt_option_size(state, "--ring-size", text);

	if (!size || size > TT_LARGEST_RING)
		argp_error(state, "--ring-size: must be more than zero, and at most %s",
			   tt_format_bytes(TT_LARGEST_RING).text);
	return size;
}

/* A bare number could be meant as a share or as a percentage. */
static double parse_overhead(struct argp_state *state, const char *text)
{
	struct tt_error error;
	double share = 0;

	if (!strcmp(text, "none"))
		return 0;
	if (tt_parse_percentage(text, &share, &error))
		argp_error(state, "--max-overhead: %s", error.message);
	if (!strchr(text, '%'))
		argp_error(state, "--max-overhead: '%s' needs a percent sign, as in 2%%", text);
	if (share < TT_LEAST_OVERHEAD || share >= 1)
		argp_error(state,
			   "--max-overhead: must be at least %g%%, and less than 100%%; or none",
			   100 * TT_LEAST_OVERHEAD);
	return share;
}

static void set_sample_rate(struct argp_state *state, struct tt_session_options *session,
			    const char *text)
{
	char *end;

	session->flags &= ~(uint64_t)TT_SESSION_NO_SAMPLING;
	session->sample_rate = strtoull(text, &end, 10);
	if (!strcmp(text, "none"))
		session->flags |= TT_SESSION_NO_SAMPLING;
	else if (!isdigit((unsigned char)*text) || (*end && strcasecmp(end, "Hz")) ||
		 !session->sample_rate || session->sample_rate > TT_MOST_SAMPLE_RATE)
		argp_error(state,
			   "--sample-rate: '%s' is neither a whole number from 1 to %d nor none",
			   text, TT_MOST_SAMPLE_RATE);
}

static void check_sample_only(struct argp_state *state, const struct tt_trace_options *options)
{
	const struct tt_session_options *session = &options->session;

	if (!(session->flags & TT_SESSION_SAMPLE_ONLY))
		return;
	if (session->flags & TT_SESSION_NO_SAMPLING)
		argp_error(state, "--sample-only with --sample-rate none leaves nothing to trace");
	if (session->flags & TT_SESSION_STACKS)
		argp_error(state, "--sample-only does not go with --stacks, which is for the hits "
				  "of probes; samples have their stacks without it");
	if (options->probes.catalog.with_heap)
		argp_error(state, "--sample-only does not go with --heap, which probes malloc; the "
				  "kinds of resident memory are shown without it");
	if (options->probes.catalog.with_shapes)
		argp_error(state, "--sample-only does not go with --shapes, which reads the inputs "
				  "of probed ops");
	if (session->ring_size)
		argp_error(state,
			   "--sample-only does not go with --ring-size, which is for probes");
}

static void take_command(struct argp_state *state, struct tt_trace_options *options)
{
	int first = state->next - 1;

	if (options->running_only)
		argp_error(state, "unexpected '%s': give a running process, as in -p PID",
			   state->argv[first]);
	if (!state->quoted || first < state->quoted)
		argp_error(state, "unexpected '%s': a pid goes after -p, and a command after --",
			   state->argv[first]);
	options->session.command = (const char *const *)&state->argv[first];
	state->next = state->argc;
}

static void check_targets(struct argp_state *state, const struct tt_trace_options *options)
{
	bool no_children = options->session.flags & TT_SESSION_NO_CHILDREN;
	bool running = options->pids.count || options->names.count || options->session.cgroup;

	if (options->discover && (running || options->session.command || no_children))
		argp_error(state, "--discover chooses the targets: leave out -p, -n, --cgroup, "
				  "--no-children and -- COMMAND");
	if (!running && options->running_only)
		argp_error(state, "no target: give -p PID, -n NAME or --cgroup PATH");
	if (!running && !options->session.command && !options->discover)
		argp_error(state, "no target: give %s-p PID, -n NAME, --cgroup PATH or -- COMMAND",
			   options->can_discover ? "--discover, " : "");
	if (running && options->session.command)
		argp_error(state,
			   "give running processes (-p, -n, --cgroup) or -- COMMAND, not both");
	if (options->session.cgroup && no_children)
		argp_error(state,
			   "--no-children does not go with --cgroup, which holds the children too");
}

static void warn(void *context, const char *message)
{
	(void)context;
	tt_say("warning: %s", message);
}

static void complete(struct tt_trace_options *options)
{
	struct tt_session_options *session = &options->session;

	session->size = sizeof(*session);
	session->pids = options->pids.items;
	session->pid_count = options->pids.count;
	session->names = options->names.items;
	session->name_count = options->names.count;
	session->packs = options->probes.packs.items;
	session->pack_count = options->probes.packs.count;
	session->ops = options->probes.ops;
	session->flags |= TT_SESSION_PREPARE_PROCESS;
	session->warn = warn;
	session->flags |= options->probes.catalog.with_heap ? TT_SESSION_HEAP : 0;
	session->flags |= options->probes.catalog.with_shapes ? TT_SESSION_SHAPES : 0;
}

static error_t parse_trace_option(int key, char *argument, struct argp_state *state)
{
	struct tt_trace_options *options = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		if (!options->running_only)
			state->child_inputs[0] = &options->probes;
		return 0;
	case KEY_PACK:
		tt_option_need_memory(state, !tt_vector_push(&options->probes.packs, argument));
		return 0;
	case 'p':
		add_pids(state, options, argument);
		return 0;
	case 'n':
		if (!*argument)
			argp_error(state, "--name: no name is given");
		tt_option_need_memory(state, !tt_vector_push(&options->names, argument));
		return 0;
	case KEY_CGROUP:
		if (!*argument || options->session.cgroup)
			argp_error(state, "--cgroup: give one path");
		options->session.cgroup = argument;
		return 0;
	case KEY_NO_CHILDREN:
		options->session.flags |= TT_SESSION_NO_CHILDREN;
		return 0;
	case KEY_STACKS:
		options->session.flags |= TT_SESSION_STACKS;
		return 0;
	case KEY_RING_SIZE:
		options->session.ring_size = parse_ring_size(state, argument);
		return 0;
	case KEY_MAX_OVERHEAD:
		options->session.max_overhead = parse_overhead(state, argument);
		return 0;
	case KEY_SAMPLE_RATE:
		set_sample_rate(state, &options->session, argument);
		return 0;
	case KEY_SAMPLE_ONLY:
		options->session.flags |= TT_SESSION_SAMPLE_ONLY;
		return 0;
	case ARGP_KEY_ARG:
		take_command(state, options);
		return 0;
	case ARGP_KEY_END:
		check_targets(state, options);
		check_sample_only(state, options);
		if (options->probes.catalog.with_shapes && options->probes.ops == TT_OPS_NONE)
			argp_error(state, "--ops none does not go with --shapes, which reads the "
					  "inputs of ops");
		complete(options);
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option trace_options[] = {
	/* First, so that tt_stackless_argp can leave it out. */
	{ "stacks", KEY_STACKS, NULL, 0, "Record the stacks of allocations, frees and syncs",
	  TT_GROUP_TARGETS },
	{ .doc = "Tracing:", .group = TT_GROUP_TARGETS },
	{ "pid", 'p', "PID[,PID]", 0, "Trace running processes; may be repeated", 0 },
	{ "name", 'n', "NAME", 0,
	  "Trace the running processes of a program or script; may be repeated", 0 },
	{ "cgroup", KEY_CGROUP, "PATH", 0,
	  "Trace all that is in a cgroup or below it, now or later", 0 },
	{ "no-children", KEY_NO_CHILDREN, NULL, 0, "Leave the targets' children alone", 0 },
	{ "sample-rate", KEY_SAMPLE_RATE, "HZ", 0,
	  "Sample each thread's stack this many times a second, at most 1000; the default is 99, "
	  "and none takes no samples",
	  0 },
	{ "sample-only", KEY_SAMPLE_ONLY, NULL, 0,
	  "Place no probe: see where the time goes, at almost no cost, and count nothing", 0 },
	{ "max-overhead", KEY_MAX_OVERHEAD, "PERCENT", 0,
	  "Slow a target by at most this, such as 2%: shed ops, then pause probes at times; none "
	  "sets no "
	  "limit",
	  0 },
	{ "ring-size", KEY_RING_SIZE, "SIZE", 0,
	  "The size of the event buffer, such as 64M; raise it if events are lost", 0 },
	{ 0 },
};

static const struct argp_child children[] = { { .argp = &tt_probe_argp }, { 0 } };

const struct argp tt_trace_argp = {
	.options = trace_options,
	.parser = parse_trace_option,
	.children = children,
};
const struct argp tt_stackless_argp = {
	.options = trace_options + 1,
	.parser = parse_trace_option,
	.children = children,
};

static const struct argp_option running_options[] = {
	{ .doc = "Targets:", .group = TT_GROUP_TARGETS },
	{ "pid", 'p', "PID[,PID]", 0, "Read running processes; may be repeated", 0 },
	{ "name", 'n', "NAME", 0,
	  "Read the running processes of a program or script; may be repeated", 0 },
	{ "cgroup", KEY_CGROUP, "PATH", 0, "Read all that is in a cgroup or below it", 0 },
	{ "no-children", KEY_NO_CHILDREN, NULL, 0, "Leave the targets' children out", 0 },
	{ "pack", KEY_PACK, "FILE", 0, "Load a pack, to name its ops; may be repeated", 0 },
	{ 0 },
};

const struct argp tt_running_argp = { .options = running_options, .parser = parse_trace_option };

void tt_probe_options_clear(struct tt_probe_options *options)
{
	tt_vector_clear(&options->packs);
	tt_catalog_clear(&options->catalog);
}

void tt_trace_options_clear(struct tt_trace_options *options)
{
	tt_probe_options_clear(&options->probes);
	tt_vector_clear(&options->pids);
	tt_vector_clear(&options->names);
}

int tt_probe_options_load(struct tt_probe_options *options)
{
	struct tt_error error;
	int result;

	options->catalog.warn = warn;
	result = tt_catalog_load(&options->catalog, options->packs.items, options->packs.count,
				 &error);
	if (result)
		return tt_complain(result == -EINVAL ? TT_EXIT_USAGE : TT_EXIT_FAILED, &error);
	return TT_EXIT_DONE;
}
