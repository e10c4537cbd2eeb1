/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/process/following.h"

#include <stdio.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/files.h"
#include "session/attach/admission.h"
#include "session/attach/coverage_items.h"
#include "session/attach/jumps.h"
#include "session/attach/links.h"
#include "session/attach/pending_files.h"
#include "session/attach/preattach.h"
#include "session/attach/scan.h"
#include "session/attach/unprobed.h"
#include "session/process/target_select.h"
#include "session/sampling/sampling.h"
#include "target/process.h"

/* The linker maps a file, and only then calls the probe that holds the command: within this. */
#define HOLD_DELAY (2 * TT_SECOND)

void tt_following_note_exits(struct tt_process_table *table)
{
	struct epoll_event event;

	while (epoll_wait(table->exits, &event, 1, 0) == 1) {
		struct tt_tracee *tracee = tt_map_find(&table->tracees, event.data.u32);

		if (tracee)
			tracee->gone_at = tt_now();
	}
}

static bool can_scan(const struct tt_process_table *table, const struct tt_tracee *tracee)
{
	return table->attached && !tracee->gone_at && !tracee->borrows_memory &&
	       !tracee->leaderless;
}

static int scan(struct tt_process_table *table, struct tt_tracee *tracee, uint64_t blind_since,
		struct tt_error *error)
{
	int result = tt_scan(table->tracer, tracee, blind_since, error);

	if (!result)
		tt_preattach_link(table->tracer, tracee);
	return result;
}

static int catch_up(struct tt_process_table *table, struct tt_tracee *tracee, bool held,
		    struct tt_error *error)
{
	uint64_t since = tt_earliest(tracee->changed_at, tt_pending_files_since(tracee));
	uint64_t blind_since = held && !tracee->changed_at ? 0 : since;
	uint32_t inherited = tracee->inherited_fields;
	int result = 0;

	tracee->changed_at = tracee->inherited_fields = 0;
	if (can_scan(table, tracee))
		result = scan(table, tracee, blind_since, error);
	if (result)
		return result;

	/* What it did with its parent's runtime, before an early exec or exit, no link has seen. */
	if (!tracee->left_in_scan)
		inherited &= ~tt_probed_fields(table->tracer, tracee);
	if (inherited)
		result = tt_emit_blind(table->tracer, tracee, since, inherited,
				       "a process was gone before it could be probed");
	/* It may have brought a runtime along, and left it behind in an exec. */
	if (!result && tracee->has_joined)
		result = tt_emit_blind(table->tracer, tracee, since, TT_ALL_FIELDS,
				       "a process joined the cgroup, and was not probed yet");
	tracee->has_joined = false;
	result = result ?: tt_preattach_emit(table->tracer, tracee);
	result = result ?: tt_pending_files_flush(table->tracer, tracee);
	return tt_fail_if(error, result, "cannot follow a child");
}

static int inherit_jumps(struct tt_process_table *table, const struct tt_notice *notice,
			 struct tt_tracee *child)
{
	const struct tt_tracee *parent = tt_map_find(&table->tracees, notice->parent);

	if (!parent || !child || notice->flags & TT_NOTICE_BORROWED_MEMORY)
		return 0;
	return tt_jumps_inherit(child, parent);
}

/*
 * A forked child inherits its parent's breakpoints and pays for each, though nothing listens.
 * The scan of a tracee with no number takes them out.
 */
static int untrace_child(struct tt_process_table *table, const struct tt_notice *notice,
			 struct tt_error *error)
{
	struct tt_tracee child = { .pid = (pid_t)notice->pid };
	int result;

	tt_capture_unwatch(table->tracer->capture, child.pid);
	if (!table->attached || (notice->flags & TT_NOTICE_BORROWED_MEMORY))
		return 0;
	child.pidfd = tt_process_open(child.pid, NULL);
	result = inherit_jumps(table, notice, &child) ? tt_out_of_memory(error) : 0;
	if (!result && child.pidfd >= 0)
		result = tt_scan(table->tracer, &child, 0, error);
	tt_links_drop_all(table->tracer, &child);
	tt_tracee_clear(&child);
	return result;
}

/* Its pid is another's by now, so it cannot wait for its turn. */
static int remove_at_once(struct tt_process_table *table, struct tt_tracee *tracee)
{
	int result;

	tracee->gone_at = tt_now();
	result = catch_up(table, tracee, false, NULL) ?: tt_capture_drain(table->tracer->capture);
	return result ?: tt_process_table_remove(table, tracee);
}

static int on_fork(struct tt_process_table *table, const struct tt_notice *notice)
{
	const struct tt_tracee *parent = tt_map_find(&table->tracees, notice->parent);
	struct tt_tracee *child = tt_map_find(&table->tracees, notice->pid);
	uint32_t fields =
		parent ? tt_probed_fields(table->tracer, parent) | parent->inherited_fields : 0;
	int result;

	/* One that an earlier fork has told of is gone, though its pidfd may be the newcomer's. */
	if (child && !child->gone_at && !(notice->kind == TT_NOTICE_FORK && child->started_at) &&
	    !tt_process_has_exited(child->pidfd))
		return 0;
	if (child && (result = remove_at_once(table, child)))
		return result;
	result = tt_process_table_add_noticed(table, notice, fields);
	return result ?: inherit_jumps(table, notice, tt_map_find(&table->tracees, notice->pid));
}

/* The notice comes from whoever moved it, and so bears another's name and parent. */
static int on_join(struct tt_process_table *table, struct tt_notice notice)
{
	if ((pid_t)notice.pid == getpid()) {
		tt_capture_unwatch(table->tracer->capture, getpid());
		return 0;
	}
	notice.parent = 0;
	tt_process_name((pid_t)notice.pid, notice.name, sizeof(notice.name));
	return on_fork(table, &notice);
}

static int on_notice(struct tt_process_table *table, const struct tt_notice *notice, bool held)
{
	struct tt_tracee *tracee = tt_map_find(&table->tracees, notice->pid);

	if (notice->kind == TT_NOTICE_FORK)
		return on_fork(table, notice);
	if (notice->kind == TT_NOTICE_JOIN)
		return on_join(table, *notice);
	if (!tracee)
		return 0;
	if (notice->kind == TT_NOTICE_LEADER_EXIT) {
		tracee->leaderless = true;
		return tt_emit_leaderless(table->tracer, tracee, false);
	}
	if (notice->kind == TT_NOTICE_JUMP) {
		tracee->changed_at = tracee->changed_at ?: held ? 0 : notice->time;
		return tt_jumps_note(table->tracer, tracee, notice->jump.site,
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
		tt_links_drop_all(table->tracer, tracee);
	snprintf(tracee->name, sizeof(tracee->name), "%s", notice->name);
	return tt_process_table_announce(table, tracee);
}

/* Anything may have happened since the last look, even a child's whole life. */
static int on_lost_notices(struct tt_process_table *table, struct tt_error *error)
{
	const struct tt_tracee *oldest = tt_map_oldest(&table->tracees);

	table->lost_notices = tt_capture_unrecorded(table->tracer->capture).lost_notices;
	if (oldest && tt_emit_blind(table->tracer, oldest, table->followed_at, TT_ALL_FIELDS,
				    "processes forked or loaded code too fast to be followed"))
		return tt_out_of_memory(error);
	tt_map_each(struct tt_tracee, tracee, &table->tracees)
		tracee->changed_at = tt_earliest(tracee->changed_at, table->followed_at);
	return tt_target_select_add_members(table, error)
		       ?: tt_process_table_add_descendants(table, error);
}

/* Only those that are there already, since a target may fork faster than it can be followed. */
static int read_notices(struct tt_process_table *table, struct tt_notice *held,
			struct tt_error *error)
{
	struct tt_capture *capture = table->tracer->capture;
	unsigned long end = tt_capture_notices_end(capture);
	struct tt_notice notice;
	int result = 0;

	while (!result && tt_capture_next_notice(capture, end, &notice)) {
		bool is_held = tt_hold_is_on(table->hold, notice.time) &&
			       (pid_t)notice.pid == table->command.pid;

		if (is_held)
			*held = notice;
		if (notice.kind == TT_NOTICE_FORK &&
		    table->tracer->options.flags & TT_SESSION_NO_CHILDREN) {
			result = untrace_child(table, &notice, error);
			continue;
		}
		result = on_notice(table, &notice, is_held);
		if (result)
			tt_error_set(error, "cannot follow process %u: %s", notice.pid,
				     strerror(-result));
	}
	if (result || tt_capture_unrecorded(capture).lost_notices == table->lost_notices)
		return result;
	return on_lost_notices(table, error);
}

static int on_mapped(void *context, const struct tt_mapped *mapped)
{
	struct tt_process_table *table = context;
	struct tt_tracee *tracee = tt_map_find(&table->tracees, mapped->pid);

	if (!tracee)
		return 0;
	tt_sampling_note_mapping(table->tracer->sampling, tracee);
	return table->tracer->sample_only ? tt_unprobed_add(table->tracer, tracee, mapped)
					  : tt_pending_files_add(table->tracer, tracee, mapped);
}

/* With the notices before @now read, it is known whose mappings to keep. */
static int read_sideband(struct tt_process_table *table, uint64_t now, bool *complete,
			 struct tt_error *error)
{
	int result = tt_sideband_read(&table->sideband, now, on_mapped, table, complete);

	tt_map_each(struct tt_tracee, tracee, &table->tracees) {
		if (result || *complete || tracee->loaded_at <= table->followed_at)
			continue;
		result = tt_emit_blind(
			table->tracer, tracee, tt_earliest(tracee->changed_at, tracee->loaded_at),
			TT_ALL_FIELDS,
			"a process loaded code, and perf events could not tell which");
		tracee->loaded_at = 0;
	}
	return result ? tt_out_of_memory(error) : 0;
}

/* With @mappings_known, the sideband has told of all that was mapped before @notice. */
static int serve_hold(struct tt_process_table *table, struct tt_tracee *command,
		      const struct tt_notice *notice, bool mappings_known, struct tt_error *error)
{
	struct tt_tracer *tracer = table->tracer;
	bool scans, lasted;
	int result;

	if (notice->kind == TT_NOTICE_EXEC)
		tt_command_await_stop(&table->command);
	command->in_linker = notice->kind == TT_NOTICE_LIBRARY;
	scans = !command->in_linker || !mappings_known || command->changed_at ||
		tt_scan_is_needed(command);
	result = scans ? catch_up(table, command, true, error) : 0;
	command->in_linker = false;

	/* A link should not outlast the hold on a file that it could rewrite and map unheld. */
	lasted = tt_hold_is_on(table->hold, notice->time);
	tt_preattach_prune(tracer, command);
	tt_links_await_closing(tracer, command);
	lasted &= tt_hold_release(table->hold, notice->time);
	if (!lasted && scans && !result &&
	    tt_emit_blind(tracer, command, notice->time, TT_ALL_FIELDS,
			  "the command went on before its new code was probed"))
		return tt_out_of_memory(error);
	return !scans && tt_scan_for_stacks(tracer, command) ? tt_out_of_memory(error) : result;
}

static bool has_changed(const struct tt_process_table *table, const struct tt_tracee *tracee,
			uint64_t now)
{
	uint64_t mapped_at = tt_pending_files_since(tracee);
	bool hold_may_come = tracee->pid == table->command.pid && can_scan(table, tracee) &&
			     now - mapped_at < HOLD_DELAY;

	return tracee->changed_at || (mapped_at && !hold_may_come);
}

bool tt_cutoff_is_reached(struct tt_cutoff cutoff)
{
	return (cutoff.deadline && tt_now() >= cutoff.deadline) || tt_is_readable(cutoff.wake_fd);
}

static int catch_up_all(struct tt_process_table *table, uint64_t now, struct tt_cutoff cutoff,
			struct tt_error *error)
{
	struct tt_probed_until_item item = { now };

	/* A needless scan could meet a library before its hold, and take it to have run unseen. */
	if (tt_capture_saw_rewrite(table->tracer->capture))
		tt_map_each(struct tt_tracee, tracee, &table->tracees)
			if (!can_scan(table, tracee) || tt_scan_has_stale_file(tracee))
				tracee->retry_at = now;
	tt_map_each(struct tt_tracee, tracee, &table->tracees) {
		int result;

		if (tracee->retry_at && tracee->retry_at <= now && can_scan(table, tracee))
			tracee->changed_at = tt_earliest(tracee->changed_at, tracee->retry_at);
		if (!has_changed(table, tracee, now))
			continue;
		table->behind = tt_cutoff_is_reached(cutoff);
		if (table->behind)
			return 0;
		result = catch_up(table, tracee, false, error);
		if (result)
			return result;
	}
	return tt_sink_put(&table->tracer->sink, TT_ITEM_PROBED_UNTIL, &item, NULL);
}

/* Of one that was gone before @now, all notices and mappings have been read. */
static int remove_exited(struct tt_process_table *table, uint64_t now, struct tt_cutoff cutoff,
			 struct tt_error *error)
{
	bool drained = false;
	int result = 0;

	tt_map_each(struct tt_tracee, tracee, &table->tracees) {
		uint64_t ended_at = table->tracer->ended_at;

		if (result || !tracee->gone_at || (ended_at && tracee->gone_at > ended_at))
			continue;
		if (tracee->gone_at > now || tt_cutoff_is_reached(cutoff)) {
			table->behind = true;
			continue;
		}
		tracee->awaits_samples = !tt_sampling_release(table->tracer->sampling, tracee);
		if (tracee->awaits_samples)
			continue;
		/* Its last records must come before the word of its end. */
		result = (drained ? 0 : tt_capture_drain(table->tracer->capture))
				 ?: tt_process_table_remove(table, tracee);
		drained = true;
	}
	return tt_fail_if(error, result, "cannot account for an exit");
}

int tt_following_update(struct tt_process_table *table, struct tt_cutoff cutoff,
			struct tt_error *error)
{
	struct tt_notice held = { 0 };
	struct tt_tracee *command;
	bool complete = false;
	uint64_t now;
	int result;

	tt_following_note_exits(table);
	now = tt_now();
	result = read_notices(table, &held, error) ?: read_sideband(table, now, &complete, error);
	command = held.time ? tt_map_find(&table->tracees, held.pid) : NULL;
	if (command && !result)
		result = serve_hold(table, command, &held, complete && held.time < now, error);
	else if (held.time)
		tt_hold_release(table->hold, held.time);
	table->followed_at = now;
	table->behind = false;
	result = result ?: catch_up_all(table, now, cutoff, error);
	tt_map_each(struct tt_tracee, tracee, &table->tracees)
		tt_preattach_prune(table->tracer, tracee);
	if (result || table->behind)
		return result;
	tt_capture_note_followed(table->tracer->capture, now);
	return remove_exited(table, now, cutoff, error);
}

int tt_following_remove_exited(struct tt_process_table *table, struct tt_error *error)
{
	int result = 0;

	tt_map_each(struct tt_tracee, tracee, &table->tracees)
		if (!result && tracee->awaits_samples)
			result = tt_capture_drain(table->tracer->capture)
					 ?: tt_process_table_remove(table, tracee);
	return tt_fail_if(error, result, "cannot account for an exit");
}

int tt_following_attach(struct tt_process_table *table, struct tt_error *error)
{
	int result = tt_following_update(table, TT_NO_CUTOFF, error);

	table->attached = true;
	tt_admission_defer_ops(table->tracer);
	tt_map_each(struct tt_tracee, tracee, &table->tracees)
		if (!result && can_scan(table, tracee) && !tt_command_waits(&table->command))
			result = scan(table, tracee, 0, error);
	result = result ?: tt_admission_grant_ops(table->tracer, error);
	return result ?: tt_following_update(table, TT_NO_CUTOFF, error);
}

int tt_following_start(struct tt_process_table *table, struct tt_error *error)
{
	int result;

	tt_hold_enable(table->hold, true);
	/* Nothing is proved until the changes from just before the window have been followed. */
	result = tt_following_update(table, TT_NO_CUTOFF, error);
	return result ?: tt_command_release(&table->command, error);
}

int tt_following_detach(struct tt_process_table *table, struct tt_error *error)
{
	int result;

	table->attached = false;
	result = tt_following_update(table, TT_NO_CUTOFF, error);
	if (!result && table->behind)
		result = tt_following_update(table, TT_NO_CUTOFF, error);
	tt_map_each(struct tt_tracee, tracee, &table->tracees)
		tt_links_drop_all(table->tracer, tracee);
	tt_capture_unguard(table->tracer->capture);
	if (!tt_capture_await_unlinks(table->tracer->capture))
		tt_warn(&table->tracer->warnings,
			"the kernel cannot take the probes out while a process that maps their "
			"files is stuck; tensortap will exit once it has");
	return result;
}
