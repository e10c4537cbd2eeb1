/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The one event loop: it drains the ring into the analysis, and keeps up with the targets. */
#include "session/loop.h"

#include <poll.h>
#include <stdio.h>

#include "analysis/analysis.h"
#include "base/clock.h"
#include "replay/reporting.h"
#include "session/attach/cover.h"
#include "session/attach/shedding.h"
#include "session/governor/governor.h"
#include "session/process/process_table.h"
#include "session/process/target_select.h"
#include "session/sources/collectors.h"
#include "session/sources/footprint.h"
#include "session/sources/residents.h"
#include "session/sources/thread_dump.h"
#include "session/sources/throttling.h"
#include "session/stacks/native.h"
#include "target/process.h"
#include "trace/writer.h"

/* The ring wakes the loop as it fills; a quiet one is read this often. */
#define IDLE_TICK (200 * TT_MILLISECOND)

/* How long the window may stay open for the changes that are pending at its end. */
#define LAST_LOOK (100 * TT_MILLISECOND)

struct tt_loop {
	struct tt_analysis *analysis;
	struct tt_writer *writer;     /* NULL without a trace file */
	struct tt_recorder *recorder; /* NULL for none; with one, the file is written at the end */
	struct tt_tracer tracer;
	struct tt_process_table family;
	struct tt_governor governor;
	struct tt_footprint footprint;
	struct tt_demangled demangled;
	struct tt_discovery *discovery; /* NULL unless targets are discovered */
	char *program; /* the command's, whose arguments are borrowed only while it is forked */
	bool capturing;
	bool has_captured, finished;
	uint64_t throttling_read_at;
};

static int analysis_failed(int result, struct tt_error *error)
{
	return result ? tt_fail(error, result, "cannot analyse the trace: %s", strerror(-result))
		      : 0;
}

static int analyse_and_write(void *context, const struct tt_item *item)
{
	struct tt_loop *loop = context;
	struct tt_sink analysis = tt_analysis_sink(loop->analysis);
	struct tt_sink file = tt_writer_sink(loop->writer);

	return analysis.put(analysis.context, item) ?: file.put(file.context, item);
}

static const char *why_unwritten(int result)
{
	return result == -ETIME ? "its reader has stalled" : strerror(-result);
}

/* A file that fails does not end the capture. */
static void flush_trace(struct tt_loop *loop, bool at_once)
{
	struct tt_error warning;
	int result;

	if (!loop->writer)
		return;
	result = at_once ? tt_writer_flush(loop->writer) : tt_writer_tick(loop->writer, tt_now());
	if (!result)
		return;
	tt_error_set(&warning, "cannot write the trace file: %s; going on without it",
		     why_unwritten(result));
	tt_cover_warn(&loop->tracer, warning.message);
}

int tt_loop_open(const struct tt_loop_options *options, struct tt_loop **out,
		 struct tt_error *error)
{
	tt_cleanup(tt_loop_close) struct tt_loop *loop = calloc(1, sizeof(*loop));
	struct tt_capture_options capture = { .ring_size = options->ring_size };
	struct tt_tracer *tracer;
	int result;

	if (!loop || tt_analysis_new(&loop->analysis))
		return tt_out_of_memory(error);
	tt_footprint_open(&loop->footprint);
	tracer = &loop->tracer;
	tracer->options = *options;
	if (options->tallies)
		tt_analysis_keep_metrics(loop->analysis);
	if (options->trace_fd > 0 && tt_writer_new(options->trace_fd, &loop->writer))
		return tt_out_of_memory(error);
	tracer->sink = capture.sink = loop->writer ? (struct tt_sink){ analyse_and_write, loop }
						   : tt_analysis_sink(loop->analysis);
	if (options->recorder.last_ns) {
		if (tt_recorder_new(&options->recorder, loop->analysis, &loop->recorder))
			return tt_out_of_memory(error);
		tracer->sink = capture.sink = tt_recorder_sink(loop->recorder);
	}
	tracer->stacker.tracer = tracer;
	capture.stacks = options->stacks;
	capture.holds = options->command;
	if (options->stacks)
		capture.sink = tt_stacker_sink(&tracer->stacker);
	result = tt_process_check_proc(error) ?: tt_capture_open(&capture, &tracer->capture, error);
	if (result)
		return result;
	loop->governor =
		(struct tt_governor){ .family = &loop->family, .analysis = loop->analysis };
	tracer->modules =
		(struct tt_plan_cache){ .capture = tracer->capture, .sink = &tracer->sink };
	result = analysis_failed(tt_cover_catalog(tracer), error)
			 ?: tt_process_table_open(&loop->family, tracer, error);
	if (!result && options->discover)
		result = tt_discovery_start(options->catalog, &loop->discovery, error);
	if (result)
		return result;
	if (options->command) {
		loop->family.command.program = loop->program = strdup(options->command[0]);
		if (!loop->program)
			return tt_out_of_memory(error);
	}
	*out = TT_TAKE(loop);
	return 0;
}

static tt_pack_set runtimes_in(const struct tt_loop *loop)
{
	tt_pack_set packs = 0;

	tt_map_each(const struct tt_tracee, tracee, &loop->family.tracees)
		packs |= tt_tracee_runtimes(&loop->tracer, tracee);
	return packs;
}

/* Of a process that cannot be probed, nobody can tell; and it has had its own warning. */
static bool lacks_runtime(const struct tt_loop *loop)
{
	tt_map_each(const struct tt_tracee, tracee, &loop->family.tracees)
		if (tracee->leaderless)
			return false;
	return !runtimes_in(loop);
}

static bool is_watching(const struct tt_loop *loop)
{
	return loop->capturing && !tt_governor_is_paused(&loop->governor);
}

static int sample_residents(struct tt_loop *loop, bool edge, struct tt_error *error)
{
	return loop->capturing ? analysis_failed(tt_residents_sample(&loop->family, edge), error)
			       : 0;
}

int tt_loop_begin(struct tt_loop *loop, struct tt_error *error)
{
	const struct tt_loop_options *options = &loop->tracer.options;
	int result;

	if (loop->capturing)
		return tt_fail(error, -EALREADY, "a capture is open already");
	if (loop->recorder && loop->has_captured)
		return tt_fail(error, -EINVAL, "a flight recorder makes only one capture");
	result = tt_governor_attach(&loop->governor, error)
			 ?: analysis_failed(tt_collectors_await(&loop->family, loop->analysis),
					    error);
	if (result)
		return result;
	if (!options->command && !options->discover && lacks_runtime(loop))
		tt_cover_warn(&loop->tracer, "no known runtime is loaded in the target yet; "
					     "watching for one (describe your own with --pack)");
	loop->capturing = loop->has_captured = true;
	tt_footprint_settle(&loop->footprint);
	tt_listing_update(&loop->family, loop->analysis);
	result = analysis_failed(tt_governor_open_window(&loop->governor), error);
	result = result ?: tt_process_table_start(&loop->family, error);
	return result ?: sample_residents(loop, true, error);
}

void tt_loop_describe(const struct tt_loop *loop, char *text, size_t size)
{
	const struct tt_catalog *catalog = loop->tracer.options.catalog;
	const struct tt_process_table *family = &loop->family;
	const struct tt_tracee *first = tt_map_oldest(&family->tracees);
	size_t count = tt_map_count(&family->tracees), sites = 0;
	tt_pack_set runtimes = runtimes_in(loop);
	const char *separator = " with ";
	FILE *out;

	*text = '\0';
	out = fmemopen(text, size, "w");
	if (!out)
		return;
	if (first)
		fprintf(out, "%s (pid %d)",
			family->command.pid ? family->command.program : first->name, first->pid);
	else if (loop->discovery)
		fputs("whatever has a known runtime", out);
	else if (family->cgroup.id)
		fputs("whatever enters the cgroup", out);
	else
		fputs("nothing: the target has exited", out);
	if (count > 1)
		fprintf(out, " and %zu more", count - 1);
	for (size_t i = 0; i < catalog->packs.count; i++) {
		if (!(runtimes & TT_PACK_BIT(i)))
			continue;
		fprintf(out, "%s%s", separator, catalog->packs.items[i].name);
		separator = ", ";
	}
	tt_map_each(const struct tt_tracee, tracee, &family->tracees) {
		struct tt_site_counts counts = tt_shedding_count_one(tracee, tracee->shortage);

		sites += counts.ops + counts.others;
	}
	if (runtimes)
		fprintf(out, ", %zu probes", sites);
	fclose(out);
}

static int read_throttling(struct tt_loop *loop, uint64_t now, struct tt_error *error)
{
	if (!is_watching(loop) || now < loop->throttling_read_at + IDLE_TICK / 2)
		return 0;
	loop->throttling_read_at = now;
	return analysis_failed(tt_throttling_sample(&loop->family), error);
}

/* Nobody need be waiting for a trigger, so it ends the capture itself. Returns 1 if one has. */
static int heed_triggers(struct tt_loop *loop, uint64_t now, struct tt_error *error)
{
	int fired = loop->recorder ? tt_recorder_check(loop->recorder, now) : 0;

	if (fired <= 0)
		return analysis_failed(fired, error);
	return tt_loop_end(loop, error) ?: 1;
}

static int heed_footprint(struct tt_loop *loop, struct tt_error *error)
{
	int result = loop->capturing
			     ? tt_footprint_check(&loop->footprint, &loop->tracer.room, error)
			     : 0;

	if (result)
		tt_loop_end(loop, NULL);
	return result;
}

static int follow(struct tt_loop *loop, struct tt_patience patience, struct tt_error *error)
{
	int result;

	if (loop->discovery)
		tt_target_select_add_finds(&loop->family, loop->discovery);
	result = tt_process_table_follow(&loop->family, patience, error);
	tt_listing_update(&loop->family, loop->analysis);
	return result;
}

int tt_loop_wait(struct tt_loop *loop, uint64_t deadline, int wake_fd, struct tt_error *error)
{
	struct pollfd events[] = {
		{ .fd = wake_fd, .events = POLLIN },
		{ .fd = tt_capture_fd(loop->tracer.capture), .events = POLLIN },
		{ .fd = loop->family.exits, .events = POLLIN },
		{ .fd = loop->family.sideband.epoll, .events = POLLIN },
		{ .fd = loop->discovery ? tt_discovery_fd(loop->discovery) : -1, .events = POLLIN },
	};

	for (;;) {
		int result = follow(loop, (struct tt_patience){ deadline, wake_fd }, error);
		uint64_t now, nap = IDLE_TICK;

		result = result ?: analysis_failed(tt_capture_drain(loop->tracer.capture), error);
		result = result ?: tt_process_table_keep_room(&loop->family, error);
		result = result ?: heed_footprint(loop, error);
		result = result ?: sample_residents(loop, false, error);
		if (!result && loop->capturing) {
			result = tt_governor_look(&loop->governor, error);
			nap = TT_MIN(nap, tt_governor_patience(&loop->governor));
		}
		now = tt_now();
		result = result ?: read_throttling(loop, now, error);
		if (result)
			return result;
		flush_trace(loop, false);
		tt_capture_expire(loop->tracer.capture);
		result = heed_triggers(loop, loop->family.followed_at, error);
		if (result)
			return result < 0 ? result : TT_WAIT_TRIGGERED;
		if (tt_process_table_is_over(&loop->family))
			return TT_WAIT_TARGETS_GONE;
		if (deadline && now >= deadline)
			return TT_WAIT_DEADLINE;
		if (deadline)
			nap = TT_MIN(nap, deadline - now);
		nap = TT_MIN(nap, tt_process_table_patience(&loop->family));
		if (ppoll(events, TT_ARRAY_SIZE(events), &(struct timespec){ .tv_nsec = (long)nap },
			  NULL) > 0 &&
		    events[0].revents)
			return TT_WAIT_WOKEN;
	}
}

int tt_loop_launch(struct tt_loop *loop, struct tt_error *error)
{
	struct tt_command *command = &loop->family.command;

	return tt_command_waits(command) ? tt_command_release(command, error) : 0;
}

int tt_loop_mark(struct tt_loop *loop, const char *name, uint64_t time, struct tt_error *error)
{
	struct tt_mark_item item = { time };
	int result = tt_capture_drain(loop->tracer.capture)
			     ?: tt_sink_put(&loop->tracer.sink, TT_ITEM_MARK, &item, name);

	return analysis_failed(result, error);
}

int tt_loop_has_targets(struct tt_loop *loop, struct tt_error *error)
{
	return tt_process_table_follow(&loop->family, TT_ENDLESS_PATIENCE, error)
		       ?: !tt_process_table_is_over(&loop->family);
}

static int take_last_samples(struct tt_loop *loop)
{
	int result = tt_capture_drain(loop->tracer.capture);

	result = result ?: tt_thread_dump_take(&loop->family, loop->analysis);
	result = result ?: tt_residents_sample(&loop->family, true);
	return result ?: tt_throttling_sample(&loop->family);
}

/* The window is shut whatever else fails: the target must be left as it was found. */
static int shut_window(struct tt_loop *loop, struct tt_error *error)
{
	struct tt_patience patience = { tt_now() + LAST_LOOK, -1 };
	int followed = tt_process_table_follow(&loop->family, patience, error), closed;

	followed = followed ?: analysis_failed(take_last_samples(loop), error);
	closed = analysis_failed(tt_collectors_finish(&loop->family, loop->analysis), error);
	return closed ?: followed;
}

int tt_loop_end(struct tt_loop *loop, struct tt_error *error)
{
	int closed, detached;

	/* An attach that failed may have placed some probes. */
	if (!loop->capturing)
		return loop->family.attached ? tt_process_table_detach(&loop->family, error) : 0;
	loop->capturing = false;
	tt_hold_enable(loop->family.hold, false);
	closed = tt_governor_is_paused(&loop->governor)
			 ? analysis_failed(tt_residents_sample(&loop->family, true), error)
			 : shut_window(loop, error);
	closed = analysis_failed(tt_governor_finish(&loop->governor), error) ?: closed;
	tt_native_confess(&loop->tracer);
	detached = tt_process_table_detach(&loop->family, error);
	flush_trace(loop, true);
	return detached ?: closed;
}

int tt_loop_await_command(struct tt_loop *loop, uint64_t deadline, struct tt_error *error)
{
	struct pollfd exits = { .fd = loop->family.exits, .events = POLLIN };
	int result = 0;

	if (loop->family.command.gate >= 0)
		return 0;
	for (uint64_t now = tt_now(); !result && loop->family.command.pid && now < deadline;
	     now = tt_now()) {
		poll(&exits, 1, (int)(TT_MIN(deadline - now, IDLE_TICK) / TT_MILLISECOND) + 1);
		result = tt_process_table_follow(&loop->family, TT_ENDLESS_PATIENCE, error);
	}
	return result;
}

int tt_loop_report(struct tt_loop *loop, struct tt_report **report, struct tt_error *error)
{
	uint64_t now = tt_now();
	int result = loop->capturing ? tt_capture_drain(loop->tracer.capture) : 0;

	if (!result)
		result = loop->recorder
				 ? tt_recorder_report(loop->recorder, report)
				 : tt_report_make_with(loop->analysis, &loop->demangled, report);
	if (!result)
		(*report)->taken_ns = now;
	return analysis_failed(result, error);
}

int tt_loop_snapshot(struct tt_loop *loop, struct tt_metrics_snapshot *tallies,
		     struct tt_error *error)
{
	return analysis_failed(
		tt_capture_drain(loop->tracer.capture)
			?: tt_listing_snapshot(&loop->family, loop->analysis, tallies),
		error);
}

bool tt_loop_is_worn(const struct tt_loop *loop)
{
	return tt_plan_cache_are_worn(&loop->tracer.modules);
}

int tt_loop_finish_trace(struct tt_loop *loop, struct tt_error *error)
{
	int result = 0;

	if (!loop->writer)
		return 0;
	if (loop->recorder && !loop->finished)
		result = tt_recorder_replay(loop->recorder, tt_writer_sink(loop->writer));
	loop->finished = true;
	result = result ?: tt_writer_finish(loop->writer);
	if (result)
		return tt_fail(error, result, "the trace file is cut short: %s",
			       why_unwritten(result));
	return 0;
}

pid_t tt_loop_command_pid(const struct tt_loop *loop)
{
	return loop->family.command.gate < 0 ? loop->family.command.pid : 0;
}

void tt_loop_close(struct tt_loop **pointer)
{
	struct tt_loop *loop = *pointer;

	if (!loop)
		return;
	if (loop->capturing)
		tt_loop_end(loop, NULL);
	tt_loop_finish_trace(loop, NULL);
	tt_discovery_stop(&loop->discovery);
	tt_process_table_close(&loop->family);
	tt_names_clear(&loop->tracer.warnings);
	tt_map_clear(&loop->tracer.births);
	tt_plan_cache_clear(&loop->tracer.modules);
	tt_unwinder_clear(&loop->tracer.unwinder);
	tt_pythons_clear(&loop->tracer.pythons);
	tt_stacker_clear(&loop->tracer.stacker);
	tt_capture_close(&loop->tracer.capture);
	tt_recorder_free(&loop->recorder);
	tt_writer_free(&loop->writer);
	tt_analysis_free(&loop->analysis);
	tt_footprint_clear(&loop->footprint);
	tt_demangled_clear(&loop->demangled);
	free(loop->program);
	tt_free(pointer);
}
