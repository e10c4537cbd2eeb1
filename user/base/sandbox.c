/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "base/sandbox.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/confinement.h"

#define LAST_ERRNO 4095

/* How long a killed child may take to go. One that is stuck in a file system is left behind. */
#define REAP_TIMEOUT_MS 1000

/* What the child sends first. The answer follows. */
struct outcome {
	uint64_t size;
	int64_t result;
	struct tt_error error;
};

struct tt_sandbox {
	int pidfd, channel;
	uint64_t wall_ns, deadline;
	struct tt_sandbox_stop *stop, never;
};

int tt_answer_add(tt_answer *answer, const void *bytes, size_t size)
{
	if (!size)
		return 0;
	if (tt_vector_reserve(answer, answer->count + size))
		return -ENOMEM;
	memcpy(answer->items + answer->count, bytes, size);
	answer->count += size;
	return 0;
}

void tt_answer_clear(tt_answer *answer)
{
	tt_vector_clear(answer);
}

static void send_all(const void *bytes, size_t size)
{
	for (size_t sent = 0; sent < size;) {
		ssize_t count = write(TT_CONFINED_CHANNEL, (const char *)bytes + sent, size - sent);

		if (count <= 0)
			return;
		sent += count;
	}
}

static void serve(const struct tt_sandbox_job *job, pid_t parent, int channel)
{
	struct outcome outcome = { 0 };
	tt_answer answer = { 0 };
	char go;

	prctl(PR_SET_NAME, TT_SANDBOX_NAME);
	if (tt_keep_descriptors(channel, job->file))
		return;
	outcome.result =
		tt_confine(parent, job->limits.cpu_seconds, job->limits.memory, &outcome.error);
	/* Until the parent has a pidfd, this process must not end and give up its pid. */
	if (read(TT_CONFINED_CHANNEL, &go, 1) != 1)
		return;
	if (!outcome.result)
		outcome.result = job->work(job->context, job->file < 0 ? -1 : TT_CONFINED_FILE,
					   &answer, &outcome.error);
	outcome.size = outcome.result ? 0 : answer.count;
	send_all(&outcome, sizeof(outcome));
	send_all(answer.items, outcome.size);
}

/* fork(), not clone(): only that leaves malloc usable in the child of a process with threads. */
static pid_t fork_child(const struct tt_sandbox_job *job, int channel)
{
	pid_t parent = getpid(), pid;
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	pid = fork();
	if (!pid) {
		serve(job, parent, channel);
		/* A sanitizer's _exit() would make calls that are now forbidden. */
		syscall(SYS_exit_group, 0);
	}
	pid = pid < 0 ? -errno : pid;
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return pid;
}

static int start(const struct tt_sandbox_job *job, struct tt_sandbox *child)
{
	int ends[2], result;
	pid_t pid;

	*child = (struct tt_sandbox){ .pidfd = -1,
				      .channel = -1,
				      .wall_ns = job->limits.wall_ns,
				      .deadline = tt_now() + job->limits.wall_ns,
				      .stop = job->stop ?: &child->never,
				      .never.fd = -1 };
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -errno;
	child->channel = ends[0];
	pid = fork_child(job, ends[1]);
	close(ends[1]);
	if (pid < 0)
		return pid;
	child->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (child->pidfd >= 0) {
		send(child->channel, "", 1, MSG_NOSIGNAL);
		return 0;
	}
	result = -errno;
	shutdown(child->channel, SHUT_RDWR);
	TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	return result;
}

/* Waits for one of @events, the last of which is the stop. Fails once the time is up. */
static int await(const struct tt_sandbox *child, struct pollfd *events, size_t count)
{
	struct tt_sandbox_stop *stop = child->stop;
	uint64_t now = tt_now(), deadline = tt_earliest(child->deadline, stop->deadline);

	if (now >= deadline)
		return deadline == stop->deadline ? -EINTR : -ETIME;
	events[count - 1].fd = stop->deadline ? -1 : stop->fd;
	poll(events, count, (int)((deadline - now) / TT_MILLISECOND) + 1);
	if (events[count - 1].revents)
		stop->deadline = tt_now() + stop->grace_ns;
	return 0;
}

static int receive_all(const struct tt_sandbox *child, void *bytes, size_t size)
{
	/* Another thread's child may hold the channel open, so the exit is watched too. */
	struct pollfd events[] = { { .fd = child->channel, .events = POLLIN },
				   { .fd = child->pidfd, .events = POLLIN },
				   { .events = POLLIN } };
	int result = 0;

	for (size_t received = 0; !result && received < size;) {
		ssize_t count = recv(child->channel, (char *)bytes + received, size - received,
				     MSG_DONTWAIT);

		if (count > 0)
			received += count;
		else if (!count || errno != EAGAIN || events[1].revents)
			return -ECHILD;
		else
			result = await(child, events, TT_ARRAY_SIZE(events));
	}
	return result;
}

static int receive(const struct tt_sandbox *child, size_t limit, struct outcome *outcome,
		   tt_answer *answer)
{
	int result = receive_all(child, outcome, sizeof(*outcome));

	if (result)
		return result;
	if (outcome->result > 0 || outcome->result < -LAST_ERRNO)
		return -EBADMSG;
	if (outcome->size > limit)
		return -EFBIG;
	if (tt_vector_reserve(answer, outcome->size + 1))
		return -ENOMEM;
	result = receive_all(child, answer->items, outcome->size);
	answer->count = result ? 0 : outcome->size;
	return result;
}

/* Returns the signal that ended it, or 0: also where the program around us reaps all children. */
static int reap(struct tt_sandbox *child)
{
	struct pollfd gone = { .fd = child->pidfd, .events = POLLIN };
	siginfo_t info = { 0 };

	if (child->pidfd >= 0) {
		syscall(SYS_pidfd_send_signal, child->pidfd, SIGKILL, NULL, 0);
		TEMP_FAILURE_RETRY(poll(&gone, 1, REAP_TIMEOUT_MS));
		waitid(P_PIDFD, child->pidfd, &info, WEXITED | WNOHANG);
	}
	tt_close(&child->channel);
	tt_close(&child->pidfd);
	return info.si_code == CLD_EXITED ? 0 : info.si_status;
}

static int explain(int result, int signal, struct tt_error *error)
{
	if (result == -ETIME || signal == SIGXCPU)
		return tt_fail(error, -ETIME, "parsing it takes too long");
	if (result == -EINTR)
		return tt_fail(error, result, "tensortap was stopped while parsing it");
	if (result != -ECHILD)
		return tt_fail(error, result, "its parser's answer is refused (%s)",
			       strerror(-result));
	if (signal == SIGBUS)
		return tt_fail(error, result, "it was cut short while it was being parsed");
	if (signal)
		return tt_fail(error, result, "its parser crashed (%s)", strsignal(signal));
	return tt_fail(error, result, "its parser ended without an answer");
}

static int pass_on(struct outcome *outcome, struct tt_error *error)
{
	char *message = outcome->error.message;

	if (!outcome->result)
		return 0;
	message[sizeof(outcome->error.message) - 1] = '\0';
	return tt_fail(error, (int)outcome->result, "%s",
		       *message ? message : strerror((int)-outcome->result));
}

int tt_sandbox_run(const struct tt_sandbox_job *job, tt_answer *answer, struct tt_error *error)
{
	struct tt_sandbox child;
	struct outcome outcome = { 0 };
	int result = start(job, &child), signal;

	if (result) {
		reap(&child);
		return tt_fail(error, result, "cannot start a parser: %s", strerror(-result));
	}
	result = receive(&child, job->limits.answer, &outcome, answer);
	signal = reap(&child);
	return result ? explain(result, signal, error) : pass_on(&outcome, error);
}

int tt_sandbox_open(const struct tt_sandbox_job *job, struct tt_sandbox **out)
{
	tt_cleanup(tt_sandbox_close) struct tt_sandbox *sandbox = malloc(sizeof(*sandbox));
	int result = sandbox ? start(job, sandbox) : -ENOMEM;

	if (!result)
		*out = TT_TAKE(sandbox);
	return result;
}

int tt_sandbox_tell(struct tt_sandbox *sandbox, const void *bytes, size_t size)
{
	struct pollfd events[] = { { .fd = sandbox->channel, .events = POLLOUT },
				   { .fd = sandbox->pidfd, .events = POLLIN },
				   { .events = POLLIN } };
	int result = 0;

	sandbox->deadline = tt_now() + sandbox->wall_ns;
	for (size_t sent = 0; !result && sent < size;) {
		ssize_t count = send(sandbox->channel, (const char *)bytes + sent, size - sent,
				     MSG_NOSIGNAL | MSG_DONTWAIT);

		if (count > 0)
			sent += count;
		else if (errno != EAGAIN || events[1].revents)
			return -ECHILD;
		else
			result = await(sandbox, events, TT_ARRAY_SIZE(events));
	}
	return result;
}

int tt_sandbox_ask(struct tt_sandbox *sandbox, uint64_t question, void *reply, size_t size)
{
	return tt_sandbox_tell(sandbox, &question, sizeof(question))
		       ?: receive_all(sandbox, reply, size);
}

void tt_sandbox_close(struct tt_sandbox **sandbox)
{
	if (*sandbox)
		reap(*sandbox);
	tt_free(sandbox);
}
