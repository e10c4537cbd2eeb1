/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A signal would stop all threads, and break into their system calls. So the loading thread spins
 * in the probe on the dynamic linker, where it is in no system call, until the session answers.
 * For a library that no pack names, that is at once.
 *
 * Planning and linking take longer. So after a moment our process tt-watchdog seizes that one
 * thread with ptrace, and it sleeps on its way out of the probe. Nothing needs undoing: the kernel
 * lets it go when its tracer ends. The watchdog ends the hold too when tensortap is stopped or
 * dead, which a thread of ours could not. The session then learns that the hold has not lasted, and
 * reports a blind interval.
 *
 * The kernel does not discard an ignored signal that is aimed at a seized thread, but wakes another
 * thread with it. Where that could happen the thread spins on. But a running probe holds up the
 * grace periods that closing a link waits for, so the session can get stuck behind it. Then the
 * hold ends too, unless it is what keeps the thread from a rewritten file.
 *
 * The tracepoint of an exec cannot yield the CPU. There the process has one thread and no signal
 * handler, so it is simply stopped.
 */
#include "capture/hold.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/confinement.h"
#include "base/files.h"
#include "base/thread.h"
#include "capture/ring.h"
#include "target/process.h"

#define LONGEST_SPIN (2 * TT_MILLISECOND)
#define LOOK_PERIOD_MS 10

/* A blocked session is stuck after the first, or if it is closing links and idle for the second. */
#define STUCK_BLOCKED (5 * TT_SECOND)
#define STUCK_IDLE (50 * TT_MILLISECOND)

/* For a tensortap that is stuck in a way that does not show, as in a frozen cgroup. */
#define LONGEST_HOLD (30 * TT_SECOND)

struct tt_hold {
	volatile struct tt_hold_state *state;
	pid_t command, watchdog;
	int channel; /* a byte tells the watchdog of a release, and the end tells it to leave */
};

struct watchdog {
	volatile struct tt_hold_state *state;
	pid_t command, session;
	struct tt_ring wakeups;
	struct pollfd events[3]; /* the channel, the session's pidfd and the wakeups */
	uint64_t ticket;
	pid_t thread;
	uint64_t session_cpu_ns, session_ran_at;
	bool leaving;
};

/* SIGCONT discards a stop that somebody else has sent meanwhile, so that one is sent again. */
static void resume(pid_t command)
{
	static const int stops[] = { SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU };
	char text[24] = "";
	uint64_t pending;

	tt_process_status(command, "ShdPnd", text, sizeof(text));
	kill(command, SIGCONT);
	pending = strtoull(text, NULL, 16);
	for (size_t i = 0; i < TT_ARRAY_SIZE(stops); i++)
		if (pending >> (stops[i] - 1) & 1)
			kill(command, stops[i]);
}

/* Whoever takes the ticket away ends the hold. */
static void end_hold(volatile struct tt_hold_state *state, pid_t command, uint64_t ticket)
{
	bool stopped = !state->thread;

	if (ticket && __sync_bool_compare_and_swap(&state->ticket, ticket, 0) && stopped)
		resume(command);
}

static void await_event(struct watchdog *watchdog, int timeout_ms)
{
	char byte;
	size_t size;

	poll(watchdog->events, TT_ARRAY_SIZE(watchdog->events), timeout_ms);
	watchdog->leaving |= watchdog->events[1].revents ||
			     !recv(watchdog->events[0].fd, &byte, sizeof(byte), MSG_DONTWAIT);
	while (tt_ring_peek(&watchdog->wakeups, tt_ring_end(&watchdog->wakeups), &size))
		tt_ring_release(&watchdog->wakeups, size);
}

/* Waits a moment. False once the hold is over, or has to be. */
static bool lasts(struct watchdog *watchdog)
{
	if (watchdog->state->ticket != watchdog->ticket || watchdog->leaving ||
	    tt_process_is_stopped(watchdog->session))
		return false;
	if (tt_now() - watchdog->ticket > LONGEST_HOLD) {
		watchdog->state->pid = 0;
		return false;
	}
	await_event(watchdog, LOOK_PERIOD_MS);
	return true;
}

static bool is_session_stuck(struct watchdog *watchdog)
{
	uint64_t blocked_since = watchdog->state->blocked_since;
	uint64_t cpu_ns = tt_process_cpu_ns(watchdog->session), now = tt_now();

	if (!blocked_since || !watchdog->state->closing || cpu_ns != watchdog->session_cpu_ns)
		watchdog->session_ran_at = now;
	watchdog->session_cpu_ns = cpu_ns;
	return now - watchdog->session_ran_at > STUCK_IDLE ||
	       (blocked_since && now - blocked_since > STUCK_BLOCKED);
}

/* A signal to a process is aimed at its main thread, and SIGCHLD at the child's parent thread. */
static bool may_wake_others(pid_t command, pid_t thread)
{
	struct tt_proc_path children = tt_proc_path(command, "task/%d/children", thread);
	char text[8] = "";

	tt_process_status(command, "Threads", text, sizeof(text));
	if (!strcmp(text, "1"))
		return false;
	return thread == command || access(children.text, F_OK) ||
	       tt_read_start(children.text, text, sizeof(text));
}

/* A thread that has left the probe must not be interrupted: it may be in a system call. */
static void *seize_and_wait(void *context)
{
	struct watchdog *watchdog = context;
	volatile struct tt_hold_state *state = watchdog->state;

	__atomic_store_n(&state->seizing, watchdog->ticket, __ATOMIC_SEQ_CST);
	if (state->ticket == watchdog->ticket &&
	    !ptrace(PTRACE_SEIZE, watchdog->thread, NULL, NULL) &&
	    !ptrace(PTRACE_INTERRUPT, watchdog->thread, NULL, NULL))
		state->asleep = watchdog->ticket;
	state->seizing = 0;
	while (state->asleep == watchdog->ticket && lasts(watchdog))
		continue;
	/* The ticket must not outlast the sleep, which ends with this thread. */
	if (state->asleep == watchdog->ticket)
		end_hold(state, watchdog->command, watchdog->ticket);
	return NULL;
}

static void seize(struct watchdog *watchdog)
{
	pthread_t thread;

	if (!tt_thread_start(&thread, seize_and_wait, watchdog))
		pthread_join(thread, NULL);
}

static void guard_hold(struct watchdog *watchdog, uint64_t ticket)
{
	watchdog->ticket = ticket;
	watchdog->thread = (pid_t)watchdog->state->thread;
	watchdog->session_ran_at = tt_now();
	if (watchdog->thread && !may_wake_others(watchdog->command, watchdog->thread))
		seize(watchdog);
	while (lasts(watchdog)) {
		if (watchdog->thread && is_session_stuck(watchdog)) {
			if (watchdog->state->rewritten == ticket)
				seize(watchdog);
			break;
		}
	}
	end_hold(watchdog->state, watchdog->command, ticket);
}

static void serve(struct watchdog *watchdog)
{
	while (!watchdog->leaving) {
		uint64_t ticket = watchdog->state->ticket, age = tt_now() - ticket;

		if (ticket <= TT_HOLD_BEGINNING)
			await_event(watchdog, -1);
		else if (age < LONGEST_SPIN)
			usleep((LONGEST_SPIN - age) / TT_MICROSECOND);
		else
			guard_hold(watchdog, ticket);
	}
	__atomic_store_n(&watchdog->state->pid, 0, __ATOMIC_SEQ_CST);
	while (watchdog->state->ticket == TT_HOLD_BEGINNING)
		usleep(100);
	end_hold(watchdog->state, watchdog->command, watchdog->state->ticket);
}

/* While @ends are O_ASYNC, the closing of either sends @command SIGCONT: so does our death. */
static int resume_on_death(int ends[2], pid_t command)
{
	int failed = pipe(ends);

	for (int i = 0; !failed && i < 2; i++)
		failed = fcntl(ends[i], F_SETOWN, command) || fcntl(ends[i], F_SETSIG, SIGCONT) ||
			 fcntl(ends[i], F_SETFL, O_ASYNC);
	return failed;
}

static void run_watchdog(const struct tt_hold *hold, pid_t session, int channel, int wakeups,
			 size_t wakeups_size)
{
	struct watchdog watchdog = { hold->state, hold->command, .session = session };
	int ends[2], pidfd;
	sigset_t all;

	/* No signal for tensortap, from its terminal or by its name, may reach the watchdog. */
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "tt-watchdog");
	if (tt_keep_descriptors(channel, wakeups))
		_exit(EXIT_FAILURE);
	pidfd = tt_process_open(session, NULL);
	if (pidfd < 0 || getppid() != session ||
	    tt_ring_map(&watchdog.wakeups, TT_CONFINED_FILE, wakeups_size) ||
	    resume_on_death(ends, hold->command))
		_exit(EXIT_FAILURE);
	watchdog.events[0] = (struct pollfd){ .fd = TT_CONFINED_CHANNEL, .events = POLLIN };
	watchdog.events[1] = (struct pollfd){ .fd = pidfd, .events = POLLIN };
	watchdog.events[2] = (struct pollfd){ .fd = TT_CONFINED_FILE, .events = POLLIN };
	send(TT_CONFINED_CHANNEL, "", 1, MSG_NOSIGNAL);
	serve(&watchdog);
	fcntl(ends[0], F_SETFL, 0);
	fcntl(ends[1], F_SETFL, 0);
	_exit(EXIT_SUCCESS);
}

int tt_hold_open(volatile struct tt_hold_state *state, int wakeups, size_t wakeups_size,
		 pid_t command, struct tt_hold **out, struct tt_error *error)
{
	tt_cleanup(tt_hold_close) struct tt_hold *hold = malloc(sizeof(*hold));
	pid_t session = getpid();
	int ends[2];
	char ready;

	if (!hold)
		return tt_out_of_memory(error);
	*hold = (struct tt_hold){ state, command, .channel = -1 };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return tt_fail(error, -errno, "cannot start a helper process: %m");
	hold->channel = ends[0];
	hold->watchdog = fork();
	if (!hold->watchdog)
		run_watchdog(hold, session, ends[1], wakeups, wakeups_size);
	close(ends[1]);
	if (hold->watchdog < 0 || TEMP_FAILURE_RETRY(read(hold->channel, &ready, 1)) != 1)
		return tt_fail(error, -EAGAIN,
			       "cannot start a helper process; raise the limits on processes and "
			       "on open files");
	*out = TT_TAKE(hold);
	return 0;
}

/* After its first byte, it says nothing more. */
static bool has_watchdog(const struct tt_hold *hold)
{
	return !tt_is_readable(hold->channel);
}

void tt_hold_enable(struct tt_hold *hold, bool enabled)
{
	if (!hold)
		return;
	hold->state->code_pages = 0;
	hold->state->pid = enabled && has_watchdog(hold) ? hold->command : 0;
}

bool tt_hold_is_on(const struct tt_hold *hold, uint64_t ticket)
{
	return hold && hold->state->ticket == ticket;
}

bool tt_hold_release(struct tt_hold *hold, uint64_t ticket)
{
	end_hold(hold->state, hold->command, ticket);
	if (tt_now() - ticket >= LONGEST_SPIN)
		send(hold->channel, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
	if (has_watchdog(hold))
		return true;
	tt_hold_enable(hold, false);
	return false;
}

void tt_hold_close(struct tt_hold **pointer)
{
	struct tt_hold *hold = *pointer;

	if (!hold)
		return;
	/* Closing is not enough: a child that the caller has forked may hold the channel too. */
	shutdown(hold->channel, SHUT_RDWR);
	tt_close(&hold->channel);
	if (hold->watchdog > 0)
		TEMP_FAILURE_RETRY(waitpid(hold->watchdog, NULL, 0));
	tt_free(pointer);
}
