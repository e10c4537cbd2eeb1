/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/command.h"

#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/sudo.h"

#define STOP_TIMEOUT (500 * TT_MILLISECOND)
#define OOM_SCORE "/proc/self/oom_score_adj"

static bool set_oom_score(const char *score)
{
	tt_autoclose int file = open(OOM_SCORE, O_WRONLY | O_CLOEXEC);

	return write(file, score, strlen(score)) > 0;
}

struct tt_inheritance tt_inheritance_save(void)
{
	struct tt_inheritance inheritance = { .ignores_children =
						      signal(SIGCHLD, SIG_DFL) == SIG_IGN };
	struct rlimit *files = &inheritance.files;

	if (!getrlimit(RLIMIT_NOFILE, files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files->rlim_max, files->rlim_max });
	if (!tt_read_start(OOM_SCORE, inheritance.oom_score, sizeof(inheritance.oom_score)) ||
	    !set_oom_score("1000"))
		*inheritance.oom_score = '\0';
	return inheritance;
}

static int restore(const struct tt_inheritance *inheritance)
{
	if (inheritance->ignores_children)
		signal(SIGCHLD, SIG_IGN);
	if (*inheritance->oom_score && !set_oom_score(inheritance->oom_score))
		return -1;
	return inheritance->files.rlim_max ? setrlimit(RLIMIT_NOFILE, &inheritance->files) : 0;
}

static int become_sudo_user(void)
{
	const struct passwd *account;
	uid_t uid;
	gid_t gid;

	if (!tt_sudo_user(&uid, &gid))
		return 0;
	account = getpwuid(uid);
	if (account && (setenv("HOME", account->pw_dir, 1) || setenv("USER", account->pw_name, 1) ||
			setenv("LOGNAME", account->pw_name, 1)))
		return -1;
	if (account ? initgroups(account->pw_name, gid) : setgroups(0, NULL))
		return -1;
	return setgid(gid) ?: setuid(uid);
}

/* The exec may be long in coming, and these may be the links of another session. */
static void close_as_exec_will(int gate)
{
	tt_autoclosedir DIR *folder = opendir("/proc/self/fd");
	const struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (fd > STDERR_FILENO && fd != gate && fd != dirfd(folder) &&
		    fcntl(fd, F_GETFD) & FD_CLOEXEC)
			close(fd);
	}
}

static void run_child(int gate, char *const *arguments, bool stdout_to_stderr,
		      const struct tt_inheritance *inheritance)
{
	sigset_t none;
	int failure;
	char go;

	close_as_exec_will(gate);
	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) != 1)
		_exit(EXIT_FAILURE);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	signal(SIGPIPE, SIG_DFL);
	if (stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);

	if (!restore(inheritance) && !become_sudo_user())
		execvp(arguments[0], arguments);
	failure = errno;
	send(gate, &failure, sizeof(failure), MSG_NOSIGNAL);
	_exit(EXIT_FAILURE);
}

int tt_command_prepare(struct tt_command *command, char *const *arguments, bool stdout_to_stderr,
		       const struct tt_inheritance *inheritance, struct tt_error *error)
{
	tt_autoclose int ours = -1, theirs = -1;
	int ends[2];
	pid_t pid;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return tt_fail(error, -errno, "cannot launch %s: %m", arguments[0]);
	ours = ends[0];
	theirs = ends[1];
	pid = fork();
	if (pid < 0)
		return tt_fail(error, -errno, "cannot launch %s: %m", arguments[0]);
	if (!pid) {
		tt_close(&ours);
		run_child(theirs, arguments, stdout_to_stderr, inheritance);
	}
	*command = (struct tt_command){ .pid = pid, .gate = TT_TAKE_FD(ours) };
	snprintf(command->program, sizeof(command->program), "%s", arguments[0]);
	return 0;
}

int tt_command_release(struct tt_command *command, struct tt_error *error)
{
	tt_autoclose int gate = -1;
	int failure;

	if (!tt_command_waits(command))
		return 0;
	gate = TT_TAKE_FD(command->gate);
	send(gate, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(gate, &failure, sizeof(failure))) != sizeof(failure))
		return 0;
	tt_command_reap(command);
	return tt_fail(error, -failure, "cannot run %s: %s%s", command->program, strerror(failure),
		       failure == ENOENT && !strchr(command->program, '/')
			       ? "; sudo has its own PATH, so give the program's full path"
			       : "");
}

void tt_command_await_stop(const struct tt_command *command)
{
	uint64_t deadline = tt_now() + STOP_TIMEOUT;
	siginfo_t info = { 0 };

	while (!waitid(P_PID, command->pid, &info, WSTOPPED | WEXITED | WNOWAIT | WNOHANG) &&
	       !info.si_pid && tt_now() < deadline)
		usleep(50);
}

int tt_command_reap(struct tt_command *command)
{
	int status = 0;

	if (TEMP_FAILURE_RETRY(waitpid(command->pid, &status, 0)) < 0)
		status = -errno;
	command->pid = 0;
	return status;
}

void tt_command_abandon(struct tt_command *command)
{
	if (!tt_command_waits(command))
		return;
	/* Closing is not enough: a child that the caller has forked may hold the gate too. */
	shutdown(command->gate, SHUT_RDWR);
	tt_close(&command->gate);
	tt_command_reap(command);
}

bool tt_command_can_read(const char *path)
{
	pid_t child = fork();
	int status = 0;

	if (!child)
		_exit(become_sudo_user() || access(path, R_OK));
	if (child > 0)
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	return !status;
}
