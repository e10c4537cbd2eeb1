/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/loop.h"

#include <poll.h>
#include <stdio.h>

#include "analysis/analysis.h"
#include "base/clock.h"
#include "replay/report_builder.h"
#include "session/attach/admission.h"
#include "session/attach/coverage_items.h"
#include "session/ending.h"
#include "session/governor/footprint.h"
#include "session/governor/governor.h"
#include "session/monitor.h"
#include "session/process/following.h"
#include "session/process/target_select.h"
#include "session/recorder.h"
#include "session/sampling/sampling.h"
#include "session/sources/collectors.h"
#include "target/process.h"
#include "trace/writer.h"

/* The ring wakes the loop as it fills; a quiet one is read this often. */
#define IDLE_TICK (200 * TT_MILLISECOND)

/* How long the window may stay open for the changes that are pending at its end. */
#define CLOSING_GRACE (100 * TT_MILLISECOND)

struct tt_loop {
	struct tt_analysis *analysis;
	struct tt_writer *writer;     /* NULL without a trace file */
	struct tt_recorder *recorder; /* NULL for none; with one, the file is written at the end */
	struct tt_tracer tracer;
	struct tt_process_table processes;
	struct tt_sources *sources;
	struct tt_monitor monitor;
	struct tt_governor governor;
	struct tt_ending ending;
	struct tt_footprint footprint;
	struct tt_demangle_cache demangled;
	struct tt_discovery *discovery; /* NULL unless targets are discovered */
	bool capturing;
	bool has_captured, finished;
};

static int analysis_failed(int result, struct tt_error *error)
{
	return tt_fail_if(error, result, "cannot analyse the trace");
}

static int sampling_failed(int result, struct tt_error *error)
{
	return tt_fail_if(error, result, "cannot sample");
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
	tt_warn(&loop->tracer.warnings, warning.message);
}

int tt_loop_open(const struct tt_session_options *options, const struct tt_session_extras *extras,
		 struct tt_loop **out, struct tt_error *error)
{
	tt_cleanup(tt_loop_close) struct tt_loop *loop = calloc(1, sizeof(*loop));
	struct tt_capture_options capture = { .ring_size = options->ring_size };
	struct tt_inheritance inheritance = { 0 };
	struct tt_tracer *tracer;
	int result;

	if (options->flags & TT_SESSION_PREPARE_PROCESS)
		inheritance = tt_inheritance_save();
	if (!loop || tt_analysis_new(&loop->analysis))
		return tt_out_of_memory(error);
	tt_footprint_open(&loop->footprint);
	tracer = &loop->tracer;
	*tracer = (struct tt_tracer){
		.options = *options,
		.catalog = extras->catalog,
		.discover = extras->discover,
		.metrics = extras->metrics,
		.stacks = options->flags & TT_SESSION_STACKS,
		.heap = options->flags & TT_SESSION_HEAP,
		.sample_only = options->flags & TT_SESSION_SAMPLE_ONLY,
		.warnings = { .warn = options->warn,
			      .context = options->context,
			      .tell = extras->tell },
	};
	loop->sources = tt_sources_new(tracer, loop->analysis);
	if (!loop->sources)
		return tt_out_of_memory(error);
	if (tracer->metrics)
		tt_analysis_keep_metrics(loop->analysis);
	if (options->trace_fd > 0 && tt_writer_new(options->trace_fd, &loop->writer))
		return tt_out_of_memory(error);
	tracer->sink = capture.sink = loop->writer ? (struct tt_sink){ analyse_and_write, loop }
						   : tt_analysis_sink(loop->analysis);
	if (options->last_ns) {
		if (tt_recorder_new(&tracer->options, loop->analysis, &loop->recorder))
			return tt_out_of_memory(error);
		tracer->sink = capture.sink = tt_recorder_sink(loop->recorder);
	}
	capture.stacks = tracer->stacks;
	capture.heap = tracer->heap;
	capture.no_probes = tracer->sample_only;
	capture.holds = options->command && !tracer->sample_only;
	if (tt_tracer_takes_stacks(tracer))
		capture.sink = tt_symbolizer_sink(&tracer->symbolizer);
	result = tt_process_check_proc(error) ?: tt_capture_open(&capture, &tracer->capture, error);
	if (result)
		return result;
	loop->governor = (struct tt_governor){ .tracer = tracer,
					       .processes = &loop->processes,
					       .analysis = loop->analysis };
	tracer->plans =
		(struct tt_plan_cache){ .capture = tracer->sample_only ? NULL : tracer->capture,
					.sink = &tracer->sink };
	tracer->symbolizer.frames =
		(struct tt_frame_table){ .sink = &tracer->sink, .warnings = &tracer->warnings };
	tracer->symbolizer.python = (struct tt_python_cache){ .frames = &tracer->symbolizer.frames,
							      .catalog = tracer->catalog };
	tracer->symbolizer.capture = tracer->capture;
	result = analysis_failed(tt_emit_catalog(tracer), error)
			 ?: sampling_failed(tt_sampling_open(tracer, &tracer->sampling), error);
	result = result ?: sampling_failed(tt_governor_limit_sampling(&loop->governor), error);
	if (result)
		return result;
	tt_process_table_open(&loop->processes, tracer, loop->sources);
	tt_ending_open(&loop->ending, &loop->processes);
	result = tt_target_select(&loop->processes, &inheritance, error);
	if (!result && tracer->discover)
		result = tt_discovery_start(tracer->catalog, &loop->discovery, error);
	if (result)
		return result;
	*out = TT_TAKE(loop);
	return 0;
}

static tt_pack_set runtimes_in(const struct tt_loop *loop)
{
	tt_pack_set packs = 0;

	tt_map_each(const struct tt_tracee, tracee, &loop->processes.tracees)
		packs |= tracee->packs;
	return tt_catalog_main_runtimes(loop->tracer.catalog, packs);
}

/* Of a process that cannot be probed, nobody can tell; and it has had its own warning. */
static bool lacks_runtime(const struct tt_loop *loop)
{
	tt_map_each(const struct tt_tracee, tracee, &loop->processes.tracees)
		if (tracee->leaderless)
			return false;
	return !runtimes_in(loop);
}

static void warn_of_no_runtime(struct tt_tracer *tracer)
{
	if (tracer->options.flags & TT_SESSION_NO_SAMPLING)
		tt_warn(&tracer->warnings, "no known runtime is loaded in the target yet; "
					   "watching for one (describe your own with --pack)");
	else if (!tracer->sample_only)
		tt_warn(&tracer->warnings,
			"no known runtime is loaded in the target yet, so samples alone will show "
			"where its time goes; --pack adds the ops and tensors of your own");
}

static int poll_sources(struct tt_loop *loop, enum tt_poll moment, struct tt_error *error)
{
	return analysis_failed(tt_sources_poll(loop->sources, moment), error);
}

static int update_monitor(struct tt_loop *loop, struct tt_error *error)
{
	return analysis_failed(tt_monitor_update(&loop->monitor, &loop->tracer, loop->analysis),
			       error);
}

int tt_loop_begin(struct tt_loop *loop, struct tt_error *error)
{
	struct tt_sampling *sampling = loop->tracer.sampling;
	int result;

	if (loop->recorder && loop->has_captured)
		return tt_fail(error, -EINVAL, "a flight recorder makes only one capture");
	tt_ending_reset(&loop->ending);
	result = sampling_failed(tt_sampling_prepare(sampling), error)
			 ?: tt_governor_attach(&loop->governor, error);
	result = result
			 ?: analysis_failed(tt_collectors_await(&loop->tracer, loop->analysis),
					    error);
	result = result ?: sampling_failed(tt_sampling_await_attach(sampling), error);
	if (!result && !tt_command_waits(&loop->processes.command))
		result = poll_sources(loop, TT_POLL_OPENING, error);
	result = result ?: tt_governor_start(&loop->governor, error);
	if (result)
		return result;
	if (!loop->tracer.options.command && !loop->discovery && !loop->tracer.heap &&
	    lacks_runtime(loop))
		warn_of_no_runtime(&loop->tracer);
	loop->capturing = loop->has_captured = true;
	tt_footprint_set_baseline(&loop->footprint);
	result = update_monitor(loop, error)
			 ?: analysis_failed(tt_governor_open_window(&loop->governor), error);
	result = result ?: sampling_failed(tt_sampling_begin(sampling), error);
	result = result ?: tt_following_start(&loop->processes, error);
	return result ?: poll_sources(loop, TT_POLL_EDGE, error);
}

void tt_loop_describe(const struct tt_loop *loop, char *text, size_t size)
{
	const struct tt_catalog *catalog = loop->tracer.catalog;
	const struct tt_process_table *table = &loop->processes;
	const struct tt_tracee *first = tt_map_oldest(&table->tracees);
	size_t count = tt_map_count(&table->tracees), sites = 0;
	tt_pack_set runtimes = runtimes_in(loop);
	const char *separator = " with ";
	FILE *out;

	*text = '\0';
	out = fmemopen(text, size, "w");
	if (!out)
		return;
	if (first)
		fprintf(out, "%s (pid %d)",
			table->command.pid ? table->command.program : first->name, first->pid);
	else if (loop->discovery)
		fputs("whatever has a known runtime", out);
	else if (table->cgroup.id)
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
	tt_map_each(const struct tt_tracee, tracee, &table->tracees) {
		struct tt_site_counts counts = tt_tracee_sites(tracee, tracee->denial);

		sites += counts.ops + counts.others;
	}
	if (loop->tracer.sample_only)
		fputs(", by samples alone", out);
	else if (runtimes)
		fprintf(out, ", %zu probes", sites);
	fclose(out);
}

/* Nobody need be waiting for a trigger, so it ends the capture itself. Returns 1 if one has. */
static int check_triggers(struct tt_loop *loop, uint64_t now, struct tt_error *error)
{
	int fired = loop->recorder ? tt_recorder_check(loop->recorder, now) : 0;

	if (fired <= 0)
		return analysis_failed(fired, error);
	return tt_loop_end(loop, error) ?: 1;
}

/* What a capture adds to each round, with the ring drained. */
static int tend_capture(struct tt_loop *loop, struct tt_error *error)
{
	int result = tt_footprint_check(&loop->footprint, &loop->tracer.memory, error);

	if (result) {
		tt_loop_end(loop, NULL);
		return result;
	}
	result = poll_sources(loop, TT_POLL_ROUND, error);
	return result || loop->tracer.ended_at ? result : tt_governor_check(&loop->governor, error);
}

static int run_round(struct tt_loop *loop, struct tt_cutoff cutoff, struct tt_error *error)
{
	int result;

	if (loop->discovery)
		tt_target_select_add_discovered(&loop->processes, loop->discovery);
	result =
		tt_following_update(&loop->processes, cutoff, error) ?: update_monitor(loop, error);
	result = result ?: analysis_failed(tt_capture_drain(loop->tracer.capture), error);
	result = result ?: sampling_failed(tt_sampling_update(loop->tracer.sampling), error);
	if (!result && loop->processes.attached)
		result = tt_admission_check(&loop->tracer, error);
	return !result && loop->capturing ? tend_capture(loop, error) : result;
}

/* How long the next round can wait. */
static uint64_t timeout_of(const struct tt_loop *loop)
{
	uint64_t timeout = TT_MIN(IDLE_TICK, tt_admission_timeout(&loop->tracer));

	if (loop->capturing && !loop->tracer.ended_at)
		timeout = TT_MIN(timeout, tt_governor_timeout(&loop->governor));
	return loop->processes.behind ? 0 : timeout;
}

int tt_loop_wait(struct tt_loop *loop, uint64_t deadline, int wake_fd, struct tt_error *error)
{
	struct pollfd events[] = {
		{ .fd = wake_fd, .events = POLLIN },
		{ .fd = tt_capture_fd(loop->tracer.capture), .events = POLLIN },
		{ .fd = tt_sampling_fd(loop->tracer.sampling), .events = POLLIN },
		{ .fd = loop->processes.exits, .events = POLLIN },
		{ .fd = loop->processes.sideband.epoll, .events = POLLIN },
		{ .fd = loop->discovery ? tt_discovery_fd(loop->discovery) : -1, .events = POLLIN },
	};

	for (;;) {
		int result = run_round(loop, (struct tt_cutoff){ deadline, wake_fd }, error);
		uint64_t now = tt_now(), timeout = timeout_of(loop);

		if (result)
			return result;
		flush_trace(loop, false);
		tt_capture_expire(loop->tracer.capture);
		result = check_triggers(
			loop, tt_earliest(loop->processes.followed_at, loop->tracer.ended_at),
			error);
		if (result)
			return result < 0 ? result : TT_WAIT_TRIGGERED;
		if (tt_process_table_is_over(&loop->processes))
			return TT_WAIT_TARGETS_GONE;
		if (deadline && now >= deadline)
			return TT_WAIT_DEADLINE;
		if (deadline)
			timeout = TT_MIN(timeout, deadline - now);
		if (ppoll(events, TT_ARRAY_SIZE(events),
			  &(struct timespec){ .tv_nsec = (long)timeout }, NULL) > 0 &&
		    events[0].revents)
			return TT_WAIT_WOKEN;
	}
}

int tt_loop_launch(struct tt_loop *loop, struct tt_error *error)
{
	return tt_command_release(&loop->processes.command, error);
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
	return tt_following_update(&loop->processes, TT_NO_CUTOFF, error)
		       ?: !tt_process_table_is_over(&loop->processes);
}

void tt_loop_expect_end(struct tt_loop *loop, uint64_t deadline, int stop_fd)
{
	loop->ending.stop_fd = stop_fd;
	loop->ending.deadline = deadline;
}

/* The window is shut whatever else fails: the target must be left as it was found. */
static int shut_window(struct tt_loop *loop, struct tt_error *error)
{
	struct tt_cutoff cutoff = { tt_now() + CLOSING_GRACE, -1 };
	int followed = tt_following_update(&loop->processes, cutoff, error), closed;

	followed = analysis_failed(tt_ending_shut(&loop->ending), error) ?: followed;
	closed = analysis_failed(tt_collectors_finish(&loop->tracer, loop->analysis), error);
	return closed ?: followed;
}

/* A process that has exited stays in the table until its last samples are in the trace. */
static int finish_sampling(struct tt_loop *loop, struct tt_error *error)
{
	return sampling_failed(tt_sampling_finish(loop->tracer.sampling), error)
		       ?: tt_following_remove_exited(&loop->processes, error);
}

int tt_loop_end(struct tt_loop *loop, struct tt_error *error)
{
	int closed, detached;

	/* An attach that failed may have placed some probes. */
	if (!loop->capturing) {
		closed = sampling_failed(tt_sampling_finish(loop->tracer.sampling), error);
		detached =
			loop->processes.attached ? tt_following_detach(&loop->processes, error) : 0;
		return detached ?: closed;
	}
	loop->capturing = false;
	tt_loop_expect_end(loop, tt_now(), -1);
	tt_hold_enable(loop->processes.hold, false);
	closed = tt_governor_is_paused(&loop->governor) ? poll_sources(loop, TT_POLL_EDGE, error)
							: shut_window(loop, error);
	closed = analysis_failed(tt_governor_leave(&loop->governor), error) ?: closed;
	closed = finish_sampling(loop, error) ?: closed;
	closed = analysis_failed(tt_governor_finish(&loop->governor), error) ?: closed;
	if (tt_capture_unrecorded(loop->tracer.capture).skipped_stacks)
		tt_warn(&loop->tracer.warnings,
			"events came too fast for each to get a native stack; "
			"the rest are counted in rows without a site");
	closed = poll_sources(loop, TT_POLL_SHUT, error) ?: closed;
	tt_ending_reset(&loop->ending);
	detached = tt_following_detach(&loop->processes, error);
	flush_trace(loop, true);
	return detached ?: closed;
}

int tt_loop_await_command(struct tt_loop *loop, uint64_t deadline, struct tt_error *error)
{
	struct pollfd exits = { .fd = loop->processes.exits, .events = POLLIN };
	int result = 0;

	if (loop->processes.command.gate >= 0)
		return 0;
	for (uint64_t now = tt_now(); !result && loop->processes.command.pid && now < deadline;
	     now = tt_now()) {
		poll(&exits, 1, (int)(TT_MIN(deadline - now, IDLE_TICK) / TT_MILLISECOND) + 1);
		result = tt_following_update(&loop->processes, TT_NO_CUTOFF, error);
	}
	return result;
}

int tt_loop_report(struct tt_loop *loop, struct tt_report **report, struct tt_error *error)
{
	int result = tt_sampling_flush(loop->tracer.sampling);
	uint64_t now = tt_now();

	if (!result && loop->capturing)
		result = tt_capture_drain(loop->tracer.capture);
	if (!result)
		result = loop->recorder ? tt_recorder_report(loop->recorder, report)
					: tt_report_build(loop->analysis, &loop->demangled, report);
	if (!result)
		(*report)->taken_ns = now;
	return analysis_failed(result, error);
}

int tt_loop_snapshot(struct tt_loop *loop, struct tt_metrics_snapshot *snapshot,
		     struct tt_error *error)
{
	int result =
		tt_sampling_flush(loop->tracer.sampling) ?: tt_capture_drain(loop->tracer.capture);

	result = result
			 ?: tt_monitor_snapshot(&loop->monitor, &loop->tracer, loop->analysis,
						snapshot);
	snapshot->load_ns += loop->governor.sampling_ns;
	return analysis_failed(result, error);
}

bool tt_loop_needs_restart(const struct tt_loop *loop)
{
	return tt_plan_cache_is_bloated(&loop->tracer.plans);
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
	return loop->processes.command.gate < 0 ? loop->processes.command.pid : 0;
}

bool tt_loop_close(struct tt_loop **pointer)
{
	struct tt_loop *loop = *pointer;
	bool ended;

	if (!loop)
		return true;
	tt_loop_finish_trace(loop, NULL);
	tt_discovery_stop(&loop->discovery);
	ended = tt_sampling_close(&loop->tracer.sampling);
	tt_process_table_close(&loop->processes);
	tt_names_clear(&loop->tracer.warnings.given);
	tt_map_clear(&loop->tracer.birth_times);
	tt_plan_cache_clear(&loop->tracer.plans);
	tt_probe_memory_clear(&loop->tracer.memory);
	tt_symbolizer_clear(&loop->tracer.symbolizer);
	tt_capture_close(&loop->tracer.capture);
	tt_map_clear(&loop->monitor.processes);
	tt_sources_free(&loop->sources);
	tt_recorder_free(&loop->recorder);
	tt_writer_free(&loop->writer);
	tt_analysis_free(&loop->analysis);
	tt_controller_clear(&loop->footprint.memory);
	tt_demangle_cache_clear(&loop->demangled);
	tt_free(pointer);
	return ended;
}
