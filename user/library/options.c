/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "library/options.h"

#include <signal.h>
#include <string.h>

#include "analysis/analysis.h"
#include "capture/features.h"

#define KNOWN_FLAGS                                                                              \
	(TT_SESSION_NO_CHILDREN | TT_SESSION_STDOUT_TO_STDERR | TT_SESSION_PREPARE_PROCESS |     \
	 TT_SESSION_STACKS | TT_SESSION_NO_SAMPLING | TT_SESSION_SAMPLE_ONLY | TT_SESSION_HEAP | \
	 TT_SESSION_SHAPES)
#define KNOWN_TRIGGERS (2 * TT_TRIGGER_STALL - 1)
#define LARGEST_OPTIONS 4096

_Static_assert(sizeof(struct tt_session_options) ==
		       offsetof(struct tt_session_options, sample_rate) + sizeof(uint64_t),
	       "padding at the end would be garbage in the field that is added next");

static bool has_unknown_options(const struct tt_session_options *given)
{
	for (size_t offset = sizeof(*given); offset < given->size; offset++)
		if (((const char *)given)[offset])
			return true;
	return false;
}

static bool discards_exit_statuses(void)
{
	struct sigaction action;

	return !sigaction(SIGCHLD, NULL, &action) &&
	       (action.sa_handler == SIG_IGN || action.sa_flags & SA_NOCLDWAIT);
}

/* These two return what is wrong, or NULL. */
static const char *find_sampling_fault(const struct tt_session_options *options)
{
	if (options->sample_rate > TT_MOST_SAMPLE_RATE)
		return "sample_rate is more than TT_MOST_SAMPLE_RATE";
	if (options->sample_rate && options->flags & TT_SESSION_NO_SAMPLING)
		return "sample_rate does not go with TT_SESSION_NO_SAMPLING";
	if (options->flags & TT_SESSION_SHAPES &&
	    (options->flags & TT_SESSION_SAMPLE_ONLY || options->ops == TT_OPS_NONE))
		return "TT_SESSION_SHAPES reads the inputs of probed ops, so it does not go with "
		       "TT_SESSION_SAMPLE_ONLY or TT_OPS_NONE";
	if (!(options->flags & TT_SESSION_SAMPLE_ONLY))
		return NULL;
	if (options->flags & TT_SESSION_NO_SAMPLING)
		return "TT_SESSION_SAMPLE_ONLY with TT_SESSION_NO_SAMPLING leaves nothing to trace";
	if (options->flags & (TT_SESSION_STACKS | TT_SESSION_HEAP) || options->ring_size ||
	    options->triggers & TT_PROBED_TRIGGERS)
		return "TT_SESSION_SAMPLE_ONLY does not go with what is for probes: "
		       "TT_SESSION_STACKS, TT_SESSION_HEAP, ring_size, TT_TRIGGER_DOUBLE_FREE and "
		       "TT_TRIGGER_STALL";
	return NULL;
}

static const char *find_fault(const struct tt_session_options *options, bool discover)
{
	bool running = options->pid_count || options->name_count || options->cgroup || discover;

	if ((options->pid_count && !options->pids) || (options->name_count && !options->names) ||
	    (options->pack_count && !options->packs))
		return "a list in the options has a count, and is NULL";
	if (!running && !(options->command && options->command[0]))
		return "no target: set pids, names, cgroup or command";
	if (running && options->command)
		return "set running processes (pids, names, cgroup) or a command, not both";
	if (options->cgroup && options->flags & TT_SESSION_NO_CHILDREN)
		return "TT_SESSION_NO_CHILDREN does not go with a cgroup, which holds them too";
	if ((unsigned int)options->ops > TT_OPS_ALL)
		return "ops is none of enum tt_ops";
	if (!options->last_ns && (options->triggers || options->last_size))
		return "triggers and last_size need last_ns";
	if (options->last_size && options->last_size < TT_LEAST_LAST_SIZE)
		return "last_size is less than TT_LEAST_LAST_SIZE";
	if (options->triggers & TT_TRIGGER_STALL &&
	    (!options->stall_ns || options->stall_ns >= options->last_ns))
		return "TT_TRIGGER_STALL needs a stall_ns between 0 and last_ns";
	if (!(options->max_overhead == 0 ||
	      (options->max_overhead >= TT_LEAST_OVERHEAD && options->max_overhead < 1)))
		return "max_overhead is a share, at least TT_LEAST_OVERHEAD and less than 1";
	if (options->max_overhead && options->last_ns)
		return "max_overhead does not go with last_ns: a pause could hide a trigger";
	if (options->ring_size > TT_LARGEST_RING)
		return "ring_size is more than 2 GiB";
	if (options->command && !(options->flags & TT_SESSION_PREPARE_PROCESS) &&
	    discards_exit_statuses())
		return "a command cannot be launched while SIGCHLD is ignored";
	return find_sampling_fault(options);
}

int tt_session_options_import(const struct tt_session_options *given, bool discover,
			      struct tt_session_options *options, struct tt_error *error)
{
	const char *fault;

	if (!given || !given->size || given->size > LARGEST_OPTIONS || given->size % sizeof(size_t))
		return tt_fail(error, -EINVAL,
			       "set the options' size to sizeof(struct tt_session_options)");
	memset(options, 0, sizeof(*options));
	memcpy(options, given, TT_MIN(given->size, sizeof(*options)));
	if (has_unknown_options(given) || options->flags & ~(uint64_t)KNOWN_FLAGS ||
	    options->triggers & ~(uint64_t)KNOWN_TRIGGERS)
		return tt_fail(error, -E2BIG,
			       "an option is set that libtensortap " TT_VERSION " does not know");
	fault = find_fault(options, discover);
	return fault ? tt_fail(error, -EINVAL, "%s", fault) : 0;
}

uint32_t tt_trigger_find(const char *name)
{
	for (uint32_t trigger = 1; tt_trigger_name(trigger); trigger <<= 1)
		if (!strcmp(name, tt_trigger_name(trigger)))
			return trigger;
	return 0;
}

int tt_environment_check(struct tt_error *error)
{
	return tt_features_check_names(error);
}
