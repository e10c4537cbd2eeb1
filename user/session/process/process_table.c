/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/process/process_table.h"

#include <stdio.h>
#include <sys/epoll.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "session/attach/coverage_items.h"
#include "session/attach/layouts.h"
#include "session/attach/links.h"
#include "session/sampling/sampling.h"
#include "target/process.h"

#define NO_NUMBER_LEFT "the session has seen too many processes"

int tt_process_table_announce(struct tt_process_table *table, const struct tt_tracee *tracee)
{
	struct tt_process_item item = { tracee->number, tracee->pid };

	return tt_sink_put(&table->tracer->sink, TT_ITEM_PROCESS, &item, tracee->name);
}

static void forget(struct tt_process_table *table, struct tt_tracee *tracee)
{
	struct tt_tracer *tracer = table->tracer;

	tt_unwinder_forget(&tracer->symbolizer.unwinder, tracee->number);
	tt_links_drop_all(tracer, tracee);
	if (!tracer->sample_only)
		tt_capture_forget_stacks(tracer->capture, tracee->number);
	tt_layouts_forget(tracer, tracee);
	tt_sampling_forget(tracer->sampling, tracee);
	tt_sources_forget(table->sources, tracee->number);
	tt_tracee_clear(tracee);
	tt_map_remove(&table->tracees, tracee);
}

/* A number is never used again, and must fit the cookie. */
static int open_process(const struct tt_process_table *table, pid_t pid, struct tt_error *error)
{
	if (table->last_number == TT_LAST_PROCESS)
		return tt_fail(error, -EOVERFLOW, "cannot watch process %d: %s", pid,
			       NO_NUMBER_LEFT);
	return tt_process_open(pid, error);
}

/* Takes over @pidfd, which is negative for a child that was gone before it could be met. */
static int adopt(struct tt_process_table *table, pid_t pid, int pidfd, const char *name,
		 struct tt_tracee **out)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLONESHOT, .data.u32 = pid };
	struct tt_tracee *tracee = tt_map_obtain(&table->tracees, pid, sizeof(*tracee));

	if (!tracee) {
		tt_close(&pidfd);
		return -ENOMEM;
	}
	*tracee = (struct tt_tracee){ .number = ++table->last_number, .pid = pid, .pidfd = pidfd };
	*out = tracee;
	snprintf(tracee->name, sizeof(tracee->name), "%s", name);
	if (pidfd >= 0 && epoll_ctl(table->exits, EPOLL_CTL_ADD, pidfd, &event))
		return -errno;
	return tt_process_table_announce(table, tracee);
}

/* Only a descendant that is gone may be passed over in silence. */
static int miss_descendant(struct tt_process_table *table, pid_t pid, int failure)
{
	const struct tt_tracee *oldest = tt_map_oldest(&table->tracees);
	const char *cause = failure == -E2BIG ? "too many processes at once" : strerror(-failure);
	struct tt_error reason;

	tt_capture_unwatch(table->tracer->capture, pid);
	tt_error_set(&reason, "a child process cannot be traced: %s",
		     failure == -EOVERFLOW ? NO_NUMBER_LEFT : cause);
	return oldest ? tt_emit_unseen(table->tracer, oldest, reason.message) : 0;
}

int tt_process_table_add(struct tt_process_table *table, pid_t pid, bool named,
			 struct tt_error *error)
{
	struct tt_tracee *tracee;
	char name[sizeof(tracee->name)];
	int pidfd, result;

	if (tt_map_find(&table->tracees, pid))
		return 0;
	if (pid == getpid())
		return tt_fail(error, -EINVAL, "pid %d is tensortap itself", pid);
	pidfd = open_process(table, pid, error);
	if (pidfd < 0 && named)
		return pidfd;
	if (pidfd < 0)
		return pidfd == -ESRCH ? 0 : miss_descendant(table, pid, pidfd);
	tt_process_name(pid, name, sizeof(name));
	result = adopt(table, pid, pidfd, name, &tracee)
			 ?: tt_capture_watch(table->tracer->capture, pid, tracee->number, false);
	if (result == -E2BIG && !named) {
		struct tt_process_item item = { tracee->number, pid };

		forget(table, tracee);
		return tt_sink_put(&table->tracer->sink, TT_ITEM_HELPER_END, &item, NULL)
			       ?: miss_descendant(table, pid, result);
	}
	if (result)
		return tt_fail(error, result, "cannot watch process %d: %s", pid,
			       strerror(-result));
	tracee->named = named;
	tracee->launched = pid == table->command.pid;
	tracee->changed_at = table->followed_at;
	tracee->leaderless = tt_process_is_leaderless(pid, pidfd);
	return tracee->leaderless ? tt_emit_leaderless(table->tracer, tracee, true) : 0;
}

int tt_process_table_add_noticed(struct tt_process_table *table, const struct tt_notice *notice,
				 uint32_t fields)
{
	pid_t pid = (pid_t)notice->pid;
	struct tt_tracee *child;
	int pidfd, result;

	pidfd = notice->flags & TT_NOTICE_UNWATCHED ? -E2BIG : open_process(table, pid, NULL);
	if (pidfd < 0 && pidfd != -ESRCH)
		return miss_descendant(table, pid, pidfd);
	result = adopt(table, pid, pidfd, notice->name, &child);
	if (result)
		return result;
	if (pidfd < 0 || tt_capture_watch(table->tracer->capture, pid, child->number, true))
		child->gone_at = tt_now();
	child->borrows_memory = notice->flags & TT_NOTICE_BORROWED_MEMORY;
	child->inherited_fields = child->borrows_memory ? 0 : fields;
	child->changed_at = child->started_at = notice->time;
	child->has_joined = notice->kind == TT_NOTICE_JOIN;
	return 0;
}

int tt_process_table_add_descendants(struct tt_process_table *table, struct tt_error *error)
{
	tt_pids pids = { 0 };
	int result = 0;

	if (table->tracer->options.flags & TT_SESSION_NO_CHILDREN)
		return 0;
	tt_map_each(struct tt_tracee, tracee, &table->tracees)
		result = result ?: tt_vector_push(&pids, tracee->pid);
	result = result ?: tt_process_add_descendants(&pids);
	if (result)
		tt_error_set(error, "cannot list the target's children: %s", strerror(-result));
	for (size_t i = 0; !result && i < pids.count; i++)
		result = tt_process_table_add(table, pids.items[i], false, error);
	tt_vector_clear(&pids);
	return result;
}

void tt_process_table_open(struct tt_process_table *table, struct tt_tracer *tracer,
			   struct tt_sources *sources)
{
	*table = (struct tt_process_table){ .tracer = tracer,
					    .sources = sources,
					    .exits = epoll_create1(EPOLL_CLOEXEC) };
	tracer->tracees = tracer->memory.tracees = &table->tracees;
	tt_sideband_open(&table->sideband);
}

int tt_process_table_remove(struct tt_process_table *table, struct tt_tracee *tracee)
{
	struct tt_process_item item = { tracee->number, tracee->pid };
	struct tt_tracer *tracer = table->tracer;
	enum tt_item_type type = tracee->named ? TT_ITEM_PROCESS_END : TT_ITEM_HELPER_END;
	int result = tt_sources_poll(table->sources, TT_POLL_EXIT)
			     ?: tt_sink_put(&tracer->sink, type, &item, NULL);

	if (!result && tracee->pid == table->command.pid) {
		int status = tt_command_reap(&table->command);
		struct tt_command_end_item end = { WEXITSTATUS(status),
						   WIFSIGNALED(status) ? WTERMSIG(status) : 0 };

		tt_hold_enable(table->hold, false);
		result = status < 0 ? status
				    : tt_sink_put(&tracer->sink, TT_ITEM_COMMAND_END, &end, NULL);
	}
	forget(table, tracee);
	return result;
}

bool tt_process_table_is_over(const struct tt_process_table *table)
{
	tt_map_each(const struct tt_tracee, tracee, &table->tracees)
		if (!tracee->awaits_samples)
			return false;
	return !tt_cgroup_exists(&table->cgroup) && !table->tracer->discover;
}

void tt_process_table_close(struct tt_process_table *table)
{
	if (!table->tracer)
		return;
	tt_map_each(struct tt_tracee, tracee, &table->tracees)
		forget(table, tracee);
	tt_hold_close(&table->hold);
	tt_command_abandon(&table->command);
	tt_cgroup_close(&table->cgroup);
	tt_sideband_close(&table->sideband);
	tt_close(&table->exits);
}
