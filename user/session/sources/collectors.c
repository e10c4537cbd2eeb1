/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/sources/collectors.h"

#include "base/clock.h"
#include "target/process.h"

/* Starting loads and initialises a large library. */
#define START_TIMEOUT (5 * TT_SECOND)
#define STOP_TIMEOUT (3 * TT_SECOND)
#define POLL_MICROSECONDS 2000

typedef bool pending_fn(const struct tt_tracee *tracee, enum tt_collector_state state);

static bool is_switched_on(const struct tt_tracee *tracee)
{
	tt_vector_each(link, &tracee->links)
		if (link->sites->switches && link->fd >= 0)
			return true;
	return false;
}

static bool has_yet_to_answer(const struct tt_tracee *tracee, enum tt_collector_state state)
{
	return (state == TT_COLLECTOR_IDLE || state == TT_COLLECTOR_STOPPED) &&
	       is_switched_on(tracee) && tt_process_has_thread(tracee->pid, TT_COLLECTOR_THREAD);
}

static bool has_yet_to_stop(const struct tt_tracee *tracee, enum tt_collector_state state)
{
	return state == TT_COLLECTOR_RUNNING && !tt_process_has_exited(tracee->pidfd);
}

static int await(pending_fn *is_pending, struct tt_tracer *tracer,
		 const struct tt_analysis *analysis, uint64_t timeout)
{
	for (uint64_t deadline = tt_now() + timeout;; usleep(POLL_MICROSECONDS)) {
		int result = tt_capture_drain(tracer->capture);
		bool pending = false;

		tt_map_each(const struct tt_tracee, tracee, tracer->tracees)
			pending =
				pending ||
				is_pending(tracee, tt_analysis_collector(analysis, tracee->number));
		if (result || !pending || tt_now() >= deadline)
			return result;
	}
}

int tt_collectors_await(struct tt_tracer *tracer, const struct tt_analysis *analysis)
{
	return await(has_yet_to_answer, tracer, analysis, START_TIMEOUT);
}

static int switch_off(struct tt_tracer *tracer, struct tt_tracee *tracee,
		      const struct tt_analysis *analysis)
{
	struct tt_process_item item = { tracee->number, tracee->pid };
	bool silent = tt_analysis_collector(analysis, tracee->number) == TT_COLLECTOR_IDLE &&
		      has_yet_to_answer(tracee, TT_COLLECTOR_IDLE);

	tt_vector_each(link, &tracee->links)
		if (link->sites->switches)
			tt_close(&link->fd);
	return silent ? tt_sink_put(&tracer->sink, TT_ITEM_SILENT_COLLECTOR, &item, NULL) : 0;
}

int tt_collectors_finish(struct tt_tracer *tracer, const struct tt_analysis *analysis)
{
	int result = tt_capture_shut_window(tracer->capture) ?: tt_capture_drain(tracer->capture);

	tt_map_each(struct tt_tracee, tracee, tracer->tracees)
		result = switch_off(tracer, tracee, analysis) ?: result;
	return result ?: await(has_yet_to_stop, tracer, analysis, STOP_TIMEOUT);
}
