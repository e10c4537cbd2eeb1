/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/files.h"

#define HOST_PID_NAMESPACE 0xeffffffcU /* PROC_PID_INIT_INO */

/* No target can forge a line: the kernel escapes newlines in its name. */
int tt_process_status(pid_t pid, const char *label, char *value, size_t size)
{
	size_t length = strlen(label), room = 0;
	char path[32] = "/proc/self/status";
	tt_autofree char *line = NULL;
	bool found = false;
	FILE *status;

	if (pid)
		snprintf(path, sizeof(path), "/proc/%d/status", pid);
	status = fopen(path, "re");
	if (!status)
		return -errno;
	while (!found && getline(&line, &room, status) > 0)
		found = !strncmp(line, label, length) && !strncmp(line + length, ":\t", 2);
	fclose(status);
	if (!found)
		return -ENODATA;
	line[strcspn(line, "\n")] = '\0';
	snprintf(value, size, "%s", line + length + 2);
	return 0;
}

static pid_t status_pid(pid_t pid, const char *label)
{
	char value[16];

	if (tt_process_status(pid, label, value, sizeof(value)))
		return 0;
	return (pid_t)strtol(value, NULL, 10);
}

int tt_process_check_proc(struct tt_error *error)
{
	char pids[64];
	int result = tt_process_status(0, "NSpid", pids, sizeof(pids));

	/* It lists our pid in each namespace from that of /proc inwards, if the kernel has any. */
	if (result ? result != -ENOENT : !strchr(pids, '\t'))
		return 0;
	return tt_fail(error, -EXDEV,
		       "/proc %s; mount one of this namespace, as with "
		       "'unshare --mount-proc tensortap ...'",
		       access("/proc/version", F_OK) ? "is not mounted"
						     : "belongs to another pid namespace");
}

bool tt_process_sees_host(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) || status.st_ino == HOST_PID_NAMESPACE;
}

int tt_process_open(pid_t pid, struct tt_error *error)
{
	tt_autoclose int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	int failure = errno;
	pid_t leader;

	if (pidfd >= 0 && tt_process_has_exited(pidfd))
		return tt_fail(error, -ESRCH, "process %d has exited already", pid);
	if (pidfd >= 0)
		return TT_TAKE_FD(pidfd);
	leader = status_pid(pid, "Tgid");
	if (leader && leader != pid)
		return tt_fail(error, -EINVAL, "%d is a thread of process %d; use -p %d", pid,
			       leader, leader);
	if (!leader && (failure == ESRCH || failure == ENOENT || failure == EINVAL))
		return tt_fail(
			error, -ESRCH, "no such process: pid %d; %s", pid,
			tt_process_sees_host()
				? "look it up with ps, outside any container that it runs in"
				: "tensortap runs in a pid namespace and sees only that: use the "
				  "pid that ps shows here, or share the host's (--pid=host)");
	return tt_fail(error, -failure, "cannot open process %d: %s", pid, strerror(failure));
}

bool tt_process_has_exited(int pidfd)
{
	return tt_is_readable(pidfd);
}

bool tt_process_is_leaderless(pid_t pid, int pidfd)
{
	char state[2];

	return !tt_process_status(pid, "State", state, sizeof(state)) && *state == 'Z' &&
	       !tt_process_has_exited(pidfd);
}

void tt_process_name(pid_t pid, char *name, size_t size)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);
	if (!tt_read_start(path, name, size))
		snprintf(name, size, "?");
	name[strcspn(name, "\n")] = '\0';
}

uint64_t tt_process_cpu_ns(pid_t pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return 0;
	return time.tv_sec * TT_SECOND + time.tv_nsec;
}

int tt_process_list(tt_pids *pids)
{
	DIR *proc = opendir("/proc");
	const struct dirent *entry;
	pid_t self = getpid();
	int result = 0;

	if (!proc)
		return -errno;
	while (!result && (entry = readdir(proc))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && pid != self)
			result = tt_vector_push(pids, pid);
	}
	closedir(proc);
	return result;
}

struct kinship {
	pid_t parent, child;
};

typedef TT_VECTOR(struct kinship) kinships;

static int list_kinships(kinships *list)
{
	tt_pids all = { 0 };
	int result = tt_process_list(&all);

	tt_vector_each(pid, &all)
		result = result
				 ?: tt_vector_push(list, (struct kinship){ status_pid(*pid, "PPid"),
									   *pid });
	tt_vector_clear(&all);
	return result;
}

static bool contains(const tt_pids *pids, pid_t wanted)
{
	tt_vector_each(pid, pids)
		if (*pid == wanted)
			return true;
	return false;
}

int tt_process_add_descendants(tt_pids *pids)
{
	kinships list = { 0 };
	int result = list_kinships(&list);

	for (size_t i = 0; i < pids->count; i++)
		tt_vector_each(kin, &list)
			if (!result && kin->parent == pids->items[i] && !contains(pids, kin->child))
				result = tt_vector_push(pids, kin->child);
	tt_vector_clear(&list);
	return result;
}

/* Unlike process_vm_readv(), this reads execute-only code, and passes a container's seccomp. */
int tt_process_read(pid_t pid, uint64_t address, void *into, size_t size)
{
	tt_autoclose int memory = -1;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/mem", pid);
	memory = open(path, O_RDONLY | O_CLOEXEC);
	if (memory < 0)
		return -errno;
	return pread(memory, into, size, (off_t)address) == (ssize_t)size ? 0 : -EFAULT;
}

bool tt_process_has_thread(pid_t pid, const char *name)
{
	const struct dirent *entry;
	char path[32], its_name[32];
	bool found = false;
	DIR *threads;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	threads = opendir(path);
	if (!threads)
		return false;
	while (!found && (entry = readdir(threads))) {
		tt_process_name((pid_t)strtol(entry->d_name, NULL, 10), its_name, sizeof(its_name));
		found = !strcmp(its_name, name);
	}
	closedir(threads);
	return found;
}
