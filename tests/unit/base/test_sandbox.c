/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <criterion/criterion.h>
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/confinement.h"
#include "base/sandbox.h"
#include "base/thread.h"

#define WORK(name)                                                   \
	static int name(__attribute__((unused)) const void *context, \
			__attribute__((unused)) int file,            \
			__attribute__((unused)) tt_answer *answer,   \
			__attribute__((unused)) struct tt_error *error)

static struct tt_sandbox_job job = { .file = -1,
				     .limits = { 100, 100 * TT_SECOND, 64 << 20, 1 << 20 } };
static tt_answer received;
static struct tt_error failure;

static int run(__typeof__(job.work) work)
{
	job.work = work;
	return tt_sandbox_run(&job, &received, &failure);
}

WORK(count)
{
	for (uint32_t i = 0; i < 1 << 18; i++)
		tt_answer_add(answer, &i, sizeof(i));
	return 0;
}

Test(sandbox, answers_and_leaves_no_child)
{
	cr_assert_eq(run(count), 0, "%s", failure.message);
	cr_assert_eq(received.count, 1 << 20);
	cr_assert_eq(((uint32_t *)received.items)[200000], 200000);
	cr_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}

Test(sandbox, works_where_children_are_reaped_for_it)
{
	signal(SIGCHLD, SIG_IGN);
	cr_assert_eq(run(count), 0, "%s", failure.message);
}

Test(sandbox, refuses_a_long_answer)
{
	job.limits.answer--;
	cr_assert_eq(run(count), -EFBIG);
}

WORK(ramble)
{
	memset(error, 'x', sizeof(*error));
	return *(const int *)context;
}

Test(sandbox, checks_the_verdict)
{
	job.context = &(int){ -ENOEXEC };
	cr_assert_eq(run(ramble), -ENOEXEC);
	cr_assert_eq(strlen(failure.message), sizeof(failure.message) - 1);
	job.context = &(int){ 1 };
	cr_assert_eq(run(ramble), -EBADMSG);
}

WORK(spin)
{
	for (volatile bool forever = true; forever;)
		;
	return 0;
}

WORK(block)
{
	char byte;

	return (int)read(TT_CONFINED_CHANNEL, &byte, 1);
}

Test(sandbox, limits_cpu_time)
{
	job.limits.cpu_seconds = 1;
	job.limits.wall_ns *= 100;
	cr_assert_eq(run(spin), -ETIME);
}

Test(sandbox, limits_wall_time)
{
	job.limits.wall_ns = 50 * TT_MILLISECOND;
	cr_assert_eq(run(block), -ETIME);
}

static bool can_map(size_t size, int flags)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | flags, -1, 0) != MAP_FAILED;
}

WORK(hoard)
{
	return can_map(32 << 20, MAP_PRIVATE) && !can_map(48 << 20, MAP_PRIVATE) &&
			       !can_map(4096, MAP_SHARED) &&
			       !can_map(4096, MAP_PRIVATE | MAP_GROWSDOWN)
		       ? 0
		       : -EINVAL;
}

Test(sandbox, limits_memory)
{
	cr_assert_eq(run(hoard), 0, "%s", failure.message);
}

WORK(read_past_the_end)
{
	return *(volatile char *)mmap(NULL, 4096, PROT_READ, MAP_PRIVATE, file, 0);
}

Test(sandbox, survives_a_truncated_file)
{
	job.file = memfd_create("empty", 0);
	cr_assert_eq(run(read_past_the_end), -ECHILD);
	cr_assert(strstr(failure.message, "cut short"), "%s", failure.message);
}

WORK(scribble)
{
	*(volatile char *)context = 1;
	return 0;
}

Test(sandbox, shares_no_memory)
{
	char *shared = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	job.context = shared;
	run(scribble);
	cr_assert_eq(*shared, 0);
}

static bool is_refused(long result)
{
	return result < 0 && errno == EPERM;
}

/* Each of these would succeed for any user. */
WORK(reach_out)
{
	struct stat status;

	return is_refused(open("/", O_RDONLY)) && is_refused(stat("/", &status)) &&
			       is_refused(socket(AF_UNIX, SOCK_STREAM, 0)) &&
			       is_refused(dup(TT_CONFINED_CHANNEL)) &&
			       is_refused(syscall(SYS_getppid))
		       ? 0
		       : -EINVAL;
}

Test(sandbox, forbids_system_calls)
{
	cr_assert_eq(run(reach_out), 0, "%s", failure.message);
}

static void *allocate_until(void *done)
{
	while (!*(_Atomic bool *)done) {
		void *volatile block = malloc(4096);

		free(block);
	}
	return NULL;
}

/* The child allocates to build its filter. */
Test(sandbox, confines_the_child_of_a_process_with_busy_threads)
{
	_Atomic bool done = false;
	pthread_t thread;

	cr_assert_eq(tt_thread_start(&thread, allocate_until, &done), 0);
	for (int i = 0; i < 50; i++)
		cr_expect_eq(run(reach_out), 0, "%s", failure.message);
	done = true;
	pthread_join(thread, NULL);
}

WORK(announce)
{
	return write(file, "", 1) == 1
		       ? block(context, file, answer, error) ?: spin(context, file, answer, error)
		       : -errno;
}

static void read_proc(pid_t pid, const char *name, char *text, size_t size)
{
	char path[64];
	tt_autoclose int file = -1;

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	file = open(path, O_RDONLY);
	memset(text, 0, size);
	cr_assert_gt(read(file, text, size - 1), 0, "%s", path);
}

static size_t count_descriptors(pid_t pid)
{
	size_t found = 0;
	char path[64];
	DIR *folder;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	folder = opendir(path);
	cr_assert_not_null(folder);
	for (const struct dirent *entry; (entry = readdir(folder));)
		found += *entry->d_name != '.';
	closedir(folder);
	return found;
}

Test(sandbox, is_unprivileged_and_dies_with_its_parent)
{
	struct pollfd gone = { .events = POLLIN };
	char status[8192], byte;
	pid_t parent, child;
	struct ucred sender;
	int ends[2];
	char control[CMSG_SPACE(sizeof(sender))] __attribute__((aligned(8)));
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };

	cr_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	cr_assert_eq(setsockopt(ends[0], SOL_SOCKET, SO_PASSCRED, &(int){ 1 }, sizeof(int)), 0);
	job.file = ends[1];
	parent = fork();
	if (!parent)
		_exit(run(announce));
	close(ends[1]);
	cr_assert_eq(recvmsg(ends[0], &message, 0), 1);
	memcpy(&sender, CMSG_DATA((struct cmsghdr *)control), sizeof(sender));
	child = sender.pid;
	gone.fd = (int)syscall(SYS_pidfd_open, child, 0);

	read_proc(child, "status", status, sizeof(status));
	cr_expect(strstr(status, "CapPrm:\t0000000000000000\n"));
	cr_expect(strstr(status, "NoNewPrivs:\t1\n"));
	cr_expect(strstr(status, "Seccomp:\t2\n"));
	if (!geteuid()) {
		cr_expect(strstr(status, "Uid:\t65534\t65534\t65534\t65534\n"));
		cr_expect(strstr(status, "Gid:\t65534\t65534\t65534\t65534\n"));
		cr_expect_eq(count_descriptors(child), 2);
	}
	kill(parent, SIGKILL);
	cr_assert_eq(poll(&gone, 1, 60000), 1);
}

Test(sandbox, a_stop_ends_jobs_that_outlast_its_grace)
{
	struct tt_sandbox_stop stop = { .grace_ns = 100 * TT_SECOND };
	int ends[2];

	cr_assert(!pipe(ends) && write(ends[1], "", 1) == 1);
	stop.fd = ends[0];
	job.stop = &stop;
	cr_assert_eq(run(count), 0, "%s", failure.message);

	stop = (struct tt_sandbox_stop){ .fd = ends[0], .grace_ns = TT_MILLISECOND };
	cr_assert_eq(run(block), -EINTR, "%s", failure.message);
	stop.grace_ns = 1000 * TT_SECOND;
	cr_assert_eq(run(block), -EINTR, "a later job gets no grace of its own");
	cr_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
}
