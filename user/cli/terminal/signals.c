/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "cli/terminal/signals.h"

#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

#include "base/files.h"
#include "packs/planner/plan_sandbox.h"

void tt_signals_mute_writes(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	sigaddset(&signals, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &signals, NULL);
}

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

static int watch(const sigset_t *signals, struct tt_error *error)
{
	int fd = signalfd(-1, signals, SFD_CLOEXEC | SFD_NONBLOCK);

	if (fd < 0)
		return tt_fail(error, -errno, "cannot watch for signals: %s", strerror(errno));
	sigprocmask(SIG_BLOCK, signals, NULL);
	return fd;
}

int tt_signals_watch_stop(struct tt_error *error)
{
	sigset_t signals;
	int fd;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* A blocked signal is queued even if it is ignored, which would defeat nohup. */
	if (!is_ignored(SIGHUP))
		sigaddset(&signals, SIGHUP);

	fd = watch(&signals, error);
	if (fd >= 0)
		tt_plan_set_stop_fd(fd);
	return fd;
}

bool tt_signals_stop_asked(int fd)
{
	return tt_is_readable(fd);
}

int tt_signals_watch_terminal(struct tt_error *error)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGWINCH);
	sigaddset(&signals, SIGCONT);
	sigaddset(&signals, SIGQUIT);
	if (!is_ignored(SIGTSTP))
		sigaddset(&signals, SIGTSTP);
	return watch(&signals, error);
}

int tt_signals_take(int fd)
{
	struct signalfd_siginfo taken;

	return read(fd, &taken, sizeof(taken)) == sizeof(taken) ? (int)taken.ssi_signo : 0;
}

void tt_signals_suspend(void)
{
	struct sigaction stop = { .sa_handler = SIG_DFL }, given;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTSTP);
	sigaction(SIGTSTP, &stop, &given);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	sigaction(SIGTSTP, &given, NULL);
}
