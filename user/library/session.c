/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The session's event loop must always be run by someone, or events are lost and a held command
 * stays stopped. During a call that is the caller; between calls, a background thread. Each call
 * pauses that thread and then resumes it, so the loop needs no locks. It is one thread for the
 * whole session, because the readers of symbols die with the thread that started them.
 */
#include "library/session.h"

#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>

#include "base/clock.h"
#include "base/thread.h"
#include "library/options.h"
#include "packs/language/loader.h"
#include "packs/planner/plan_sandbox.h"

#define MAX_MARK_LENGTH 255

struct tt_session {
	struct tt_catalog catalog; /* empty if the extras have one */
	struct tt_loop *loop;
	size_t marks;
	bool capturing; /* as the caller sees it: a failure may have ended the loop's capture */
	bool finished;

	pthread_t thread;
	bool has_thread, in_background;
	sem_t resumed, paused; /* resumed with the loop not in the background, the thread ends */
	int pause_fd;	       /* an eventfd */
	int plan_stop_fd;
	int failure; /* between calls, and not yet told to the caller */
	struct tt_error cause;
};

/* With nobody to run the loop, no probe may stay in a target. */
static void abort_capture(struct tt_session *session, int failure)
{
	session->failure = failure;
	tt_loop_end(session->loop, NULL);
}

static void *run_loop(void *context)
{
	struct tt_session *session = context;

	while (!TEMP_FAILURE_RETRY(sem_wait(&session->resumed)) && session->in_background) {
		int result;

		tt_plan_set_stop_fd(session->plan_stop_fd);
		result = tt_loop_wait(session->loop, 0, session->pause_fd, &session->cause);
		if (result < 0)
			abort_capture(session, result);
		sem_post(&session->paused);
	}
	return NULL;
}

static void resume_background(struct tt_session **pointer)
{
	struct tt_session *session = *pointer;
	int result;

	if (session->finished || session->failure)
		return;
	result = session->has_thread ? 0 : tt_thread_start(&session->thread, run_loop, session);
	if (result) {
		abort_capture(session, tt_fail(&session->cause, result, "cannot start a thread: %s",
					       strerror(-result)));
		return;
	}
	session->has_thread = true;
	session->plan_stop_fd = tt_plan_stop_fd();
	session->in_background = true;
	sem_post(&session->resumed);
}

static struct tt_session *pause_background(struct tt_session *session)
{
	eventfd_t count;

	if (session->in_background) {
		eventfd_write(session->pause_fd, 1);
		TEMP_FAILURE_RETRY(sem_wait(&session->paused));
		eventfd_read(session->pause_fd, &count);
		session->in_background = false;
	}
	return session;
}

/* The loop is the caller's until the end of the function. */
#define PAUSE_BACKGROUND(session)                                                          \
	__attribute__((unused)) tt_cleanup(resume_background) struct tt_session *paused_ = \
		pause_background(session)

static int take_failure(struct tt_session *session, struct tt_error *error)
{
	int failure = session->failure;

	session->failure = 0;
	return failure ? tt_fail(error, failure, "%s", session->cause.message) : 0;
}

static int check_alive(struct tt_session *session, struct tt_error *error)
{
	if (session->finished)
		return tt_fail(error, -EINVAL, "the session is finished");
	return take_failure(session, error);
}

static uint64_t deadline_after(uint64_t timeout_ns)
{
	uint64_t now = tt_now();

	return now + TT_MIN(timeout_ns, INT64_MAX - now);
}

static int open_loop(struct tt_session *session, const struct tt_session_options *options,
		     struct tt_session_extras extras, struct tt_error *error)
{
	int result = 0;

	session->catalog = (struct tt_catalog){ .with_heap = options->flags & TT_SESSION_HEAP,
						.with_shapes = options->flags & TT_SESSION_SHAPES,
						.warn = options->warn,
						.context = options->context };
	if (!extras.catalog) {
		extras.catalog = &session->catalog;
		result = tt_catalog_load(&session->catalog, options->packs, options->pack_count,
					 error);
	}
	if (result)
		return result == -EINVAL ? -EBADMSG : result;
	return tt_loop_open(options, &extras, &session->loop, error);
}

int tt_session_open_with(const struct tt_session_options *options,
			 const struct tt_session_extras *extras, struct tt_session **session,
			 struct tt_error *error)
{
	tt_cleanup(tt_session_close) struct tt_session *opened = NULL;
	struct tt_session_options imported;
	int result = tt_session_options_import(options, extras->discover, &imported, error);

	if (result)
		return result;
	opened = calloc(1, sizeof(*opened));
	if (!opened)
		return tt_out_of_memory(error);
	sem_init(&opened->resumed, 0, 0);
	sem_init(&opened->paused, 0, 0);
	opened->pause_fd = eventfd(0, EFD_CLOEXEC);
	if (opened->pause_fd < 0)
		return tt_fail(error, -errno, "cannot open a session: %m");
	result = open_loop(opened, &imported, *extras, error);
	/* No thread yet: until its next call, the caller may still move the trace's file. */
	if (!result)
		*session = TT_TAKE(opened);
	return result;
}

int tt_session_open(const struct tt_session_options *options, struct tt_session **session,
		    struct tt_error *error)
{
	return tt_session_open_with(options, &(struct tt_session_extras){ 0 }, session, error);
}

int tt_session_begin(struct tt_session *session, struct tt_error *error)
{
	PAUSE_BACKGROUND(session);
	int result;

	if (session->capturing)
		return tt_fail(error, -EALREADY, "a capture is open already");
	result = check_alive(session, error) ?: tt_loop_begin(session->loop, error);
	session->capturing = !result;
	if (result)
		tt_loop_end(session->loop, NULL);
	return result;
}

int tt_session_wait(struct tt_session *session, uint64_t timeout_ns, int wake_fd,
		    struct tt_error *error)
{
	uint64_t deadline = deadline_after(timeout_ns);
	PAUSE_BACKGROUND(session);
	int result = check_alive(session, error) ?: tt_loop_launch(session->loop, error);

	return result ?: tt_loop_wait(session->loop, deadline, wake_fd, error);
}

int tt_session_mark(struct tt_session *session, const char *name, struct tt_error *error)
{
	uint64_t now = tt_now();
	PAUSE_BACKGROUND(session);

	if (session->finished)
		return check_alive(session, error);
	if (!name || !*name || strlen(name) > MAX_MARK_LENGTH)
		return tt_fail(error, -EINVAL, "a mark needs a name of 1 to %d bytes",
			       MAX_MARK_LENGTH);
	if (session->marks == TT_MAX_MARKS)
		return tt_fail(error, -ENOSPC, "a session has at most %d marks", TT_MAX_MARKS);
	session->marks++;
	return tt_loop_mark(session->loop, name, now, error);
}

static int end_capture(struct tt_session *session, struct tt_error *error)
{
	int result = tt_loop_end(session->loop, error);

	session->capturing = false;
	return take_failure(session, error) ?: result;
}

void tt_session_expect_end(struct tt_session *session, uint64_t deadline, int stop_fd)
{
	tt_loop_expect_end(session->loop, deadline, stop_fd);
}

/* The background thread may be amid a long drain, which a pause has to wait for. */
static struct tt_session *hurry(struct tt_session *session)
{
	tt_session_expect_end(session, tt_now(), -1);
	return session;
}

int tt_session_end(struct tt_session *session, struct tt_error *error)
{
	PAUSE_BACKGROUND(hurry(session));

	if (!session->capturing)
		return tt_fail(error, -EALREADY, "no capture is open");
	return end_capture(session, error);
}

int tt_session_report(struct tt_session *session, struct tt_report **report, struct tt_error *error)
{
	PAUSE_BACKGROUND(session);

	/* The capture would look as if it were still open, and quiet. */
	if (session->capturing && session->failure)
		return tt_fail(error, session->failure, "%s", session->cause.message);
	return tt_loop_report(session->loop, report, error);
}

int tt_session_snapshot(struct tt_session *session, struct tt_metrics_snapshot *snapshot,
			struct tt_error *error)
{
	PAUSE_BACKGROUND(session);

	return check_alive(session, error) ?: tt_loop_snapshot(session->loop, snapshot, error);
}

bool tt_session_needs_restart(struct tt_session *session)
{
	PAUSE_BACKGROUND(session);

	return !session->failure && tt_loop_needs_restart(session->loop);
}

void tt_session_describe(struct tt_session *session, char *text, size_t size)
{
	PAUSE_BACKGROUND(session);

	if (size)
		tt_loop_describe(session->loop, text, size);
}

bool tt_session_has_targets(struct tt_session *session)
{
	PAUSE_BACKGROUND(session);
	int result;

	if (session->finished)
		return false;
	/* After a failure, the caller is to go on to the call that tells of it. */
	result = session->failure ?: tt_loop_has_targets(session->loop, &session->cause);
	if (result < 0)
		abort_capture(session, result);
	return result;
}

pid_t tt_session_command_pid(struct tt_session *session)
{
	PAUSE_BACKGROUND(session);

	return tt_loop_command_pid(session->loop);
}

int tt_session_await_command(struct tt_session *session, uint64_t timeout_ns,
			     struct tt_error *error)
{
	uint64_t deadline = deadline_after(timeout_ns);
	PAUSE_BACKGROUND(session);

	if (session->capturing)
		return tt_fail(error, -EBUSY, "a capture is open");
	return check_alive(session, error) ?: tt_loop_await_command(session->loop, deadline, error);
}

int tt_session_finish(struct tt_session *session, struct tt_error *error)
{
	PAUSE_BACKGROUND(hurry(session));
	int result;

	if (session->finished)
		return 0;
	session->finished = true;
	result = end_capture(session, error);
	return tt_loop_finish_trace(session->loop, error) ?: result;
}

void tt_session_close(struct tt_session **session)
{
	struct tt_session *gone = *session;
	bool ended;

	if (!gone)
		return;
	if (gone->loop)
		tt_session_finish(gone, NULL);
	ended = tt_loop_close(&gone->loop);
	if (gone->has_thread) {
		sem_post(&gone->resumed);
		pthread_join(gone->thread, NULL);
	}
	sem_destroy(&gone->resumed);
	sem_destroy(&gone->paused);
	tt_close(&gone->pause_fd);
	*session = NULL;
	if (!ended)
		return;
	tt_catalog_clear(&gone->catalog);
	free(gone);
}
