/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps the family, and its links, in step with the forks, execs, mappings and exits. */
#include <stdio.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/files.h"
#include "session/attach/cover.h"
#include "session/attach/jumps.h"
#include "session/attach/preattach.h"
#include "session/attach/scan.h"
#include "session/attach/shedding.h"
#include "session/attach/shortage.h"
#include "session/process/arrivals.h"
#include "session/process/process_table.h"
#include "session/process/target_select.h"
#include "target/process.h"

/* The linker maps a file, and only then calls the probe that holds the command: within this. */
#define HOLD_DELAY (2 * TT_SECOND)

static void note_exits(struct tt_process_table *family)
{
	struct epoll_event event;

	while (epoll_wait(family->exits, &event, 1, 0) == 1) {
		struct tt_tracee *tracee = tt_map_find(&family->tracees, event.data.u32);

		if (tracee)
			tracee->gone_at = tt_now();
	}
}

static bool can_scan(const struct tt_process_table *family, const struct tt_tracee *tracee)
{
	return family->attached && !tracee->gone_at && !tracee->borrows_memory &&
	       !tracee->leaderless;
}

static int scan(struct tt_process_table *family, struct tt_tracee *tracee, uint64_t blind_since,
		struct tt_error *error)
{
	int result = tt_tracee_scan(family->tracer, tracee, blind_since, error);

	if (!result)
		tt_preattach_link(family->tracer, &family->tracees, tracee);
	return result;
}

static int catch_up(struct tt_process_table *family, struct tt_tracee *tracee, bool held,
		    struct tt_error *error)
{
	uint64_t since = tt_earliest(tracee->changed_at, tt_arrivals_since(tracee));
	uint64_t blind_since = held && !tracee->changed_at ? 0 : since;
	uint32_t inherited = tracee->inherited_fields;
	int result = 0;

	tracee->changed_at = tracee->inherited_fields = 0;
	if (can_scan(family, tracee))
		result = scan(family, tracee, blind_since, error);
	if (result)
		return result;

	/* What it did with its parent's runtime, before an early exec or exit, no link has seen. */
	if (!tracee->left_in_scan)
		inherited &= ~tt_cover_fields(family->tracer, tracee);
	if (inherited)
		result = tt_cover_blind(family->tracer, tracee, since, inherited,
					"a process was gone before it could be probed");
	/* It may have brought a runtime along, and left it behind in an exec. */
	if (!result && tracee->has_joined)
		result = tt_cover_blind(family->tracer, tracee, since, TT_ALL_FIELDS,
					"a process joined the cgroup, and was not probed yet");
	tracee->has_joined = false;
	result = result ?: tt_preattach_credit(family->tracer, tracee);
	result = result ?: tt_arrivals_settle(family->tracer, tracee);
	return result ? tt_fail(error, result, "cannot follow a child: %s", strerror(-result)) : 0;
}

static int inherit_jumps(struct tt_process_table *family, const struct tt_notice *notice,
			 struct tt_tracee *child)
{
	const struct tt_tracee *parent = tt_map_find(&family->tracees, notice->parent);

	if (!parent || !child || notice->flags & TT_NOTICE_BORROWED_MEMORY)
		return 0;
	return tt_jumps_inherit(child, parent);
}

/*
 * A forked child inherits its parent's breakpoints and pays for each, though nothing listens.
 * The scan of a tracee with no number takes them out.
 */
static int free_child(struct tt_process_table *family, const struct tt_notice *notice,
		      struct tt_error *error)
{
	struct tt_tracee child = { .pid = (pid_t)notice->pid };
	int result;

	tt_capture_unwatch(family->tracer->capture, child.pid);
	if (!family->attached || (notice->flags & TT_NOTICE_BORROWED_MEMORY))
		return 0;
	child.pidfd = tt_process_open(child.pid, NULL);
	result = inherit_jumps(family, notice, &child) ? tt_out_of_memory(error) : 0;
	if (!result && child.pidfd >= 0)
		result = tt_tracee_scan(family->tracer, &child, 0, error);
	tt_tracee_clear(family->tracer, &child);
	return result;
}

/* Its pid is another's by now, so it cannot wait for its turn. */
static int bury_at_once(struct tt_process_table *family, struct tt_tracee *tracee)
{
	int result;

	tracee->gone_at = tt_now();
	result = catch_up(family, tracee, false, NULL) ?: tt_capture_drain(family->tracer->capture);
	return result ?: tt_process_table_bury(family, tracee);
}

static int on_fork(struct tt_process_table *family, const struct tt_notice *notice)
{
	const struct tt_tracee *parent = tt_map_find(&family->tracees, notice->parent);
	struct tt_tracee *child = tt_map_find(&family->tracees, notice->pid);
	uint32_t fields =
		parent ? tt_cover_fields(family->tracer, parent) | parent->inherited_fields : 0;
	int result;

	/* One that an earlier fork has told of is gone, though its pidfd may be the newcomer's. */
	if (child && !child->gone_at && !(notice->kind == TT_NOTICE_FORK && child->started_at) &&
	    !tt_process_has_exited(child->pidfd))
		return 0;
	if (child && (result = bury_at_once(family, child)))
		return result;
	result = tt_process_table_add_noticed(family, notice, fields);
	return result ?: inherit_jumps(family, notice, tt_map_find(&family->tracees, notice->pid));
}

/* The notice comes from whoever moved it, and so bears another's name and parent. */
static int on_join(struct tt_process_table *family, struct tt_notice notice)
{
	if ((pid_t)notice.pid == getpid()) {
		tt_capture_unwatch(family->tracer->capture, getpid());
		return 0;
	}
	notice.parent = 0;
	tt_process_name((pid_t)notice.pid, notice.name, sizeof(notice.name));
	return on_fork(family, &notice);
}

static int on_notice(struct tt_process_table *family, const struct tt_notice *notice, bool held)
{
	struct tt_tracee *tracee = tt_map_find(&family->tracees, notice->pid);

	if (notice->kind == TT_NOTICE_FORK)
		return on_fork(family, notice);
	if (notice->kind == TT_NOTICE_JOIN)
		return on_join(family, *notice);
	if (!tracee)
		return 0;
	if (notice->kind == TT_NOTICE_LEADER_EXIT) {
		tracee->leaderless = true;
		return tt_cover_leaderless(family->tracer, tracee, false);
	}
	if (notice->kind == TT_NOTICE_JUMP) {
		tracee->changed_at = tracee->changed_at ?: held ? 0 : notice->time;
		return tt_jumps_note(family->tracer, tracee, notice->jump.site,
				     notice->jump.address);
	}
	if (!held) {
		tracee->changed_at = tracee->changed_at ?: notice->time;
		tracee->loaded_at = notice->time;
	}
	if (notice->kind != TT_NOTICE_EXEC)
		return 0;
	tracee->borrows_memory = tracee->leaderless = false;
	tracee->started_at = held ? 0 : notice->time;
	if (notice->flags & TT_NOTICE_NEW_LEADER)
		tt_tracee_detach(family->tracer, tracee);
	snprintf(tracee->name, sizeof(tracee->name), "%s", notice->name);
	return tt_process_table_announce(family, tracee);
}

/* Anything may have happened since the last look, even a child's whole life. */
static int on_lost_notices(struct tt_process_table *family, struct tt_error *error)
{
	const struct tt_tracee *eldest = tt_map_oldest(&family->tracees);

	family->lost_notices = tt_capture_lost_notices(family->tracer->capture);
	if (eldest && tt_cover_blind(family->tracer, eldest, family->followed_at, TT_ALL_FIELDS,
				     "processes forked or loaded code too fast to be followed"))
		return tt_out_of_memory(error);
	tt_map_each(struct tt_tracee, tracee, &family->tracees)
		tracee->changed_at = tt_earliest(tracee->changed_at, family->followed_at);
	return tt_target_select_add_members(family, error)
		       ?: tt_process_table_add_descendants(family, error);
}

/* Only those that are there already, since a target may fork faster than it can be followed. */
static int read_notices(struct tt_process_table *family, struct tt_notice *held,
			struct tt_error *error)
{
	struct tt_capture *capture = family->tracer->capture;
	unsigned long end = tt_capture_notices_end(capture);
	struct tt_notice notice;
	int result = 0;

	while (!result && tt_capture_next_notice(capture, end, &notice)) {
		bool is_held = tt_hold_is_on(family->hold, notice.time) &&
			       (pid_t)notice.pid == family->command.pid;

		if (is_held)
			*held = notice;
		if (notice.kind == TT_NOTICE_FORK && family->tracer->options.no_children) {
			result = free_child(family, &notice, error);
			continue;
		}
		result = on_notice(family, &notice, is_held);
		if (result)
			tt_error_set(error, "cannot follow process %u: %s", notice.pid,
				     strerror(-result));
	}
	if (result || tt_capture_lost_notices(capture) == family->lost_notices)
		return result;
	return on_lost_notices(family, error);
}

static int on_mapped(void *context, const struct tt_mapped *mapped)
{
	struct tt_process_table *family = context;
	struct tt_tracee *tracee = tt_map_find(&family->tracees, mapped->pid);

	return tracee ? tt_arrivals_add(family->tracer, tracee, mapped) : 0;
}

/* With the notices before @now read, it is known whose mappings to keep. */
static int read_sideband(struct tt_process_table *family, uint64_t now, bool *complete,
			 struct tt_error *error)
{
	int result = tt_sideband_read(&family->sideband, now, on_mapped, family, complete);

	tt_map_each(struct tt_tracee, tracee, &family->tracees) {
		if (result || *complete || tracee->loaded_at <= family->followed_at)
			continue;
		result = tt_cover_blind(
			family->tracer, tracee, tt_earliest(tracee->changed_at, tracee->loaded_at),
			TT_ALL_FIELDS,
			"a process loaded code, and perf events could not tell which");
		tracee->loaded_at = 0;
	}
	return result ? tt_out_of_memory(error) : 0;
}

/* With @mappings_known, the sideband has told of all that was mapped before @notice. */
static int serve_hold(struct tt_process_table *family, struct tt_tracee *command,
		      const struct tt_notice *notice, bool mappings_known, struct tt_error *error)
{
	struct tt_tracer *tracer = family->tracer;
	bool scans, lasted;
	int result;

	if (notice->kind == TT_NOTICE_EXEC)
		tt_command_await_stop(&family->command);
	command->in_linker = notice->kind == TT_NOTICE_LIBRARY;
	scans = !command->in_linker || !mappings_known || command->changed_at ||
		tt_tracee_needs_scan(command);
	result = scans ? catch_up(family, command, true, error) : 0;
	command->in_linker = false;

	/* A link should not outlast the hold on a file that it could rewrite and map unheld. */
	lasted = tt_hold_is_on(family->hold, notice->time);
	tt_preattach_prune(tracer, &family->tracees, command);
	tt_tracee_await_closing(tracer, command);
	lasted &= tt_hold_release(family->hold, notice->time);
	if (!lasted && scans && !result &&
	    tt_cover_blind(tracer, command, notice->time, TT_ALL_FIELDS,
			   "the command went on before its new code was probed"))
		return tt_out_of_memory(error);
	return !scans && tt_tracee_learn_code(tracer, command) ? tt_out_of_memory(error) : result;
}

static bool has_changed(const struct tt_process_table *family, const struct tt_tracee *tracee,
			uint64_t now)
{
	uint64_t arrived = tt_arrivals_since(tracee);
	bool hold_may_come = tracee->pid == family->command.pid && can_scan(family, tracee) &&
			     now - arrived < HOLD_DELAY;

	return tracee->changed_at || (arrived && !hold_may_come);
}

static bool has_run_out(struct tt_patience patience)
{
	return (patience.deadline && tt_now() >= patience.deadline) ||
	       tt_is_readable(patience.wake_fd);
}

static int catch_up_all(struct tt_process_table *family, uint64_t now, struct tt_patience patience,
			struct tt_error *error)
{
	struct tt_probed_until_item item = { now };

	if (tt_capture_saw_rewrite(family->tracer->capture))
		tt_map_each(struct tt_tracee, tracee, &family->tracees)
			tracee->retry_at = now;
	tt_map_each(struct tt_tracee, tracee, &family->tracees) {
		int result;

		if (tracee->retry_at && tracee->retry_at <= now && can_scan(family, tracee))
			tracee->changed_at = tt_earliest(tracee->changed_at, tracee->retry_at);
		if (!has_changed(family, tracee, now))
			continue;
		family->behind = has_run_out(patience);
		if (family->behind)
			return 0;
		result = catch_up(family, tracee, false, error);
		if (result)
			return result;
	}
	return tt_sink_put(&family->tracer->sink, TT_ITEM_PROBED_UNTIL, &item, NULL);
}

/* Of one that was gone before @now, all notices and mappings have been read. */
static int bury_gone(struct tt_process_table *family, uint64_t now, struct tt_patience patience,
		     struct tt_error *error)
{
	bool drained = false;
	int result = 0;

	tt_map_each(struct tt_tracee, tracee, &family->tracees) {
		if (result || !tracee->gone_at)
			continue;
		if (tracee->gone_at > now || has_run_out(patience)) {
			family->behind = true;
			continue;
		}
		/* Its last records must come before the word of its end. */
		result = (drained ? 0 : tt_capture_drain(family->tracer->capture))
				 ?: tt_process_table_bury(family, tracee);
		drained = true;
	}
	return result ? tt_fail(error, result, "cannot account for an exit: %s", strerror(-result))
		      : 0;
}

int tt_process_table_follow(struct tt_process_table *family, struct tt_patience patience,
			    struct tt_error *error)
{
	struct tt_notice held = { 0 };
	struct tt_tracee *command;
	bool complete = false;
	uint64_t now;
	int result;

	note_exits(family);
	now = tt_now();
	result = read_notices(family, &held, error) ?: read_sideband(family, now, &complete, error);
	command = held.time ? tt_map_find(&family->tracees, held.pid) : NULL;
	if (command && !result)
		result = serve_hold(family, command, &held, complete && held.time < now, error);
	else if (held.time)
		tt_hold_release(family->hold, held.time);
	family->followed_at = now;
	family->behind = false;
	result = result ?: catch_up_all(family, now, patience, error);
	tt_map_each(struct tt_tracee, tracee, &family->tracees)
		tt_preattach_prune(family->tracer, &family->tracees, tracee);
	if (result || family->behind)
		return result;
	tt_capture_note_followed(family->tracer->capture, now);
	return bury_gone(family, now, patience, error);
}

static int placing_failed(int result, struct tt_error *error)
{
	return result ? tt_fail(error, result, "cannot put the probes in: %s", strerror(-result))
		      : 0;
}

int tt_process_table_attach(struct tt_process_table *family, struct tt_error *error)
{
	int result = tt_process_table_follow(family, TT_ENDLESS_PATIENCE, error);

	family->attached = true;
	tt_shortage_defer_ops(family->tracer);
	tt_map_each(struct tt_tracee, tracee, &family->tracees)
		if (!result && can_scan(family, tracee) && !tt_command_waits(&family->command))
			result = scan(family, tracee, 0, error);
	result = result ?: placing_failed(tt_shortage_grant_ops(family->tracer), error);
	return result ?: tt_process_table_follow(family, TT_ENDLESS_PATIENCE, error);
}

int tt_process_table_raise(struct tt_process_table *family, enum tt_level level,
			   struct tt_error *error)
{
	int result = 0;

	family->tracer->level = level;
	tt_map_each(struct tt_tracee, tracee, &family->tracees)
		result = result ?: tt_shedding_undo(family->tracer, tracee);
	return placing_failed(result, error);
}

int tt_process_table_keep_room(struct tt_process_table *family, struct tt_error *error)
{
	return family->attached ? placing_failed(tt_shortage_look(family->tracer), error) : 0;
}

uint64_t tt_process_table_patience(const struct tt_process_table *family)
{
	return family->behind ? 0 : tt_shortage_patience(family->tracer);
}

int tt_process_table_start(struct tt_process_table *family, struct tt_error *error)
{
	int result;

	tt_hold_enable(family->hold, true);
	/* Nothing is proved until the changes from just before the window have been followed. */
	result = tt_process_table_follow(family, TT_ENDLESS_PATIENCE, error);
	return !result && tt_command_waits(&family->command)
		       ? tt_command_release(&family->command, error)
		       : result;
}

int tt_process_table_detach(struct tt_process_table *family, struct tt_error *error)
{
	int result;

	family->attached = false;
	result = tt_process_table_follow(family, TT_ENDLESS_PATIENCE, error);
	if (!result && family->behind)
		result = tt_process_table_follow(family, TT_ENDLESS_PATIENCE, error);
	tt_map_each(struct tt_tracee, tracee, &family->tracees)
		tt_tracee_detach(family->tracer, tracee);
	tt_capture_unguard(family->tracer->capture);
	tt_capture_await_unlinks(family->tracer->capture);
	return result;
}
