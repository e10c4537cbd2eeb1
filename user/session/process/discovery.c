/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/process/discovery.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/map.h"
#include "base/thread.h"
#include "packs/planner/plan_sandbox.h"
#include "target/mappings.h"
#include "target/sideband.h"

/* Most processes are gone again within this, and so cost nothing. */
#define SHORTEST_REST TT_SECOND

/*
 * A rest is this many times the work of listing the processes. So is the time between two looks at
 * all of them, which it takes to do without the kernel's log.
 */
#define REST_FACTOR 200

#define MAX_PROGRAMS 4096

enum {
	READING,
	WRITING
};

struct process {
	uint64_t round; /* the last in which it was listed */
	bool unchanged;
};

struct tt_discovery {
	const struct tt_catalog *catalog;
	int results[2]; /* a pipe */
	int stop;	/* an eventfd */
	pthread_t thread;
	bool has_thread;

	/* The thread's own. */
	struct tt_sideband sideband;
	struct tt_map processes; /* by pid */
	uint64_t round;
	bool may_have_missed; /* any process may have mapped code unnoticed */
	struct stat own_program;
	uint64_t next_search, next_sweep;
	struct tt_names programs; /* those that have been parsed */
	struct tt_map runtimes;	  /* the numbers of those that have a runtime linked in */
};

static bool has_probed_functions(const struct tt_catalog *catalog, const char *name, int file)
{
	tt_vector_each(pack, &catalog->packs) {
		struct tt_plan_request request = { catalog, pack,
						   .module = { .file = name, .executable = true } };
		tt_cleanup(tt_plan_clear) struct tt_plan plan = { 0 };
		struct tt_error ignored;

		if (!pack->helper && tt_pack_wants(catalog, pack, &request.module) &&
		    !tt_plan_in_sandbox(file, &request, &plan, &ignored) && plan.functions.count)
			return true;
	}
	return false;
}

/* No name tells of a runtime that is linked statically, so each program is parsed, once. */
static bool has_runtime_inside(struct tt_discovery *discovery, pid_t pid,
			       const struct tt_mapping *program)
{
	tt_autoclose int file = tt_mapping_open(pid, program);
	struct tt_content_key key;
	int number;

	if (tt_content_key_of(file, &key))
		return false;
	number = (int)tt_names_find(&discovery->programs, key.text, strlen(key.text));
	if (number)
		return tt_map_find(&discovery->runtimes, number);
	if (discovery->programs.by_number.count >= MAX_PROGRAMS) {
		tt_names_clear(&discovery->programs);
		tt_map_clear(&discovery->runtimes);
	}
	number = tt_names_add(&discovery->programs, key.text, strlen(key.text));
	if (!has_probed_functions(discovery->catalog, program->file, file))
		return false;
	if (number > 0)
		tt_map_obtain(&discovery->runtimes, number, sizeof(bool));
	return true;
}

/* A parser of ours, or another instance. */
static bool is_tensortap(const struct tt_discovery *discovery, pid_t pid)
{
	struct stat status;

	return !stat(tt_proc_path(pid, "exe").text, &status) &&
	       tt_is_same_file(&status, &discovery->own_program);
}

/* Returns 1 or 0, or a negative errno. */
static int has_runtime(struct tt_discovery *discovery, pid_t pid)
{
	tt_cleanup(tt_mappings_clear) tt_mappings mappings = { 0 };
	const struct tt_mapping *program = NULL;
	int result = tt_mappings_read(pid, &mappings, NULL);

	if (result || !mappings.count || is_tensortap(discovery, pid))
		return result;
	tt_vector_each(mapping, &mappings) {
		struct tt_module_name library = { .file = mapping->file };

		if (tt_catalog_runtimes(discovery->catalog,
					tt_catalog_wanting(discovery->catalog, &library)))
			return true;
		if (mapping->executable)
			program = mapping;
	}
	return program && has_runtime_inside(discovery, pid, program);
}

static int on_mapped(void *processes, const struct tt_mapped *mapped)
{
	struct process *process = tt_map_find(processes, mapped->pid);

	if (process)
		process->unchanged = false;
	return 0;
}

/* Whenever it is readable, so that the kernel's log does not fill. */
static void drain_sideband(struct tt_discovery *discovery)
{
	bool complete;

	tt_sideband_read(&discovery->sideband, tt_now(), on_mapped, &discovery->processes,
			 &complete);
	discovery->may_have_missed |= !complete;
}

/*
 * Appends those that are new or have mapped code since the last call, or else @all. A forked child
 * maps nothing, so only the list of processes tells of it.
 */
static int list_changed(struct tt_discovery *discovery, bool all, tt_pids *pids)
{
	tt_pids listed = { 0 };
	int result;

	drain_sideband(discovery);
	discovery->round++;
	result = tt_process_list(&listed);
	for (size_t i = 0; !result && i < listed.count; i++) {
		struct process *process =
			tt_map_obtain(&discovery->processes, listed.items[i], sizeof(*process));

		if (!process) {
			result = -ENOMEM;
			break;
		}
		if (all || !process->unchanged)
			result = tt_vector_push(pids, listed.items[i]);
		*process = (struct process){ discovery->round, !result };
	}
	tt_map_each(struct process, process, &discovery->processes)
		if (process->round != discovery->round)
			tt_map_remove(&discovery->processes, process);
	tt_vector_clear(&listed);
	return result;
}

static void search(struct tt_discovery *discovery)
{
	uint64_t start = tt_now(), work = tt_clock_ns(CLOCK_THREAD_CPUTIME_ID), rest;
	bool sweeps = discovery->may_have_missed && start >= discovery->next_sweep;
	tt_pids pids = { 0 };

	discovery->may_have_missed &= !sweeps;
	if (list_changed(discovery, sweeps, &pids))
		discovery->may_have_missed = true;
	rest = REST_FACTOR * (tt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - work);
	for (size_t i = 0; i < pids.count && !tt_is_readable(discovery->stop); i++) {
		int result = has_runtime(discovery, pids.items[i]);
		struct tt_discovered found = { pids.items[i], TT_MIN(result, 0) };

		if (result && write(discovery->results[WRITING], &found, sizeof(found)) < 0)
			discovery->may_have_missed = true;
		if (result == -EMFILE || result == -ENFILE || result == -ENOMEM)
			discovery->may_have_missed = true;
	}
	tt_vector_clear(&pids);
	discovery->next_search = tt_now() + TT_MAX(rest, SHORTEST_REST);
	if (sweeps)
		discovery->next_sweep =
			start + REST_FACTOR * (tt_clock_ns(CLOCK_THREAD_CPUTIME_ID) - work);
}

/* Returns false if it is time to stop. */
static bool await_next_search(struct tt_discovery *discovery)
{
	struct pollfd events[] = { { .fd = discovery->stop, .events = POLLIN },
				   { .fd = discovery->sideband.epoll, .events = POLLIN } };
	uint64_t deadline = discovery->next_search;

	for (uint64_t now = tt_now(); now < deadline; now = tt_now()) {
		poll(events, TT_ARRAY_SIZE(events), (int)((deadline - now) / TT_MILLISECOND) + 1);
		if (events[0].revents)
			return false;
		drain_sideband(discovery);
	}
	return true;
}

static void *discover(void *context)
{
	struct tt_discovery *discovery = context;

	tt_plan_set_stop_fd(discovery->stop);
	tt_sideband_open(&discovery->sideband);
	do
		search(discovery);
	while (await_next_search(discovery));
	tt_sideband_close(&discovery->sideband);
	tt_map_clear(&discovery->processes);
	tt_names_clear(&discovery->programs);
	tt_map_clear(&discovery->runtimes);
	return NULL;
}

int tt_discovery_start(const struct tt_catalog *catalog, struct tt_discovery **out,
		       struct tt_error *error)
{
	tt_cleanup(tt_discovery_stop) struct tt_discovery *discovery = malloc(sizeof(*discovery));
	int result;

	if (!discovery)
		return tt_out_of_memory(error);
	*discovery = (struct tt_discovery){ .catalog = catalog,
					    .results = { -1, -1 },
					    .stop = eventfd(0, EFD_CLOEXEC) };
	if (discovery->stop < 0 || pipe2(discovery->results, O_CLOEXEC | O_NONBLOCK) ||
	    stat("/proc/self/exe", &discovery->own_program))
		return tt_fail(error, -errno, "cannot look for processes: %m");
	result = tt_thread_start(&discovery->thread, discover, discovery);
	if (result)
		return tt_fail(error, result, "cannot start a thread: %s", strerror(-result));
	discovery->has_thread = true;
	*out = TT_TAKE(discovery);
	return 0;
}

int tt_discovery_fd(const struct tt_discovery *discovery)
{
	return discovery->results[READING];
}

bool tt_discovery_next(struct tt_discovery *discovery, struct tt_discovered *found)
{
	return read(discovery->results[READING], found, sizeof(*found)) == sizeof(*found);
}

void tt_discovery_stop(struct tt_discovery **pointer)
{
	struct tt_discovery *discovery = *pointer;

	if (!discovery)
		return;
	if (discovery->has_thread) {
		eventfd_write(discovery->stop, 1);
		pthread_join(discovery->thread, NULL);
	}
	tt_close(&discovery->results[READING]);
	tt_close(&discovery->results[WRITING]);
	tt_close(&discovery->stop);
	tt_free(pointer);
}
