/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/process.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/files.h"

#define HOST_PID_NAMESPACE 0xeffffffcU /* PROC_PID_INIT_INO */

struct tt_proc_path tt_proc_path(pid_t pid, const char *format, ...)
{
	struct tt_proc_path path;
	int length = pid ? snprintf(path.text, sizeof(path.text), "/proc/%d/", pid)
			 : snprintf(path.text, sizeof(path.text), "/proc/self/");
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path.text + length, sizeof(path.text) - length, format, arguments);
	va_end(arguments);
	return path;
}

/* No target can forge a line: the kernel escapes newlines in its name. */
int tt_process_status(pid_t pid, const char *label, char *value, size_t size)
{
	size_t length = strlen(label), capacity = 0;
	tt_autofree char *line = NULL;
	tt_autofclose FILE *status = fopen(tt_proc_path(pid, "status").text, "re");
	bool found = false;

	if (!status)
		return -errno;
	while (!found && getline(&line, &capacity, status) > 0)
		found = !strncmp(line, label, length) && !strncmp(line + length, ":\t", 2);
	if (!found)
		return -ENODATA;
	line[strcspn(line, "\n")] = '\0';
	snprintf(value, size, "%s", line + length + 2);
	return 0;
}

char tt_process_state(pid_t pid)
{
	char state[2] = "";

	tt_process_status(pid, "State", state, sizeof(state));
	return *state;
}

bool tt_process_is_stopped(pid_t pid)
{
	char state = tt_process_state(pid);

	return state == 'T' || state == 't';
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
	return tt_process_state(pid) == 'Z' && !tt_process_has_exited(pidfd);
}

void tt_process_name(pid_t pid, char *name, size_t size)
{
	if (!pid || !tt_read_start(tt_proc_path(pid, "comm").text, name, size))
		snprintf(name, size, "?");
	name[strcspn(name, "\n")] = '\0';
}

void tt_path_strip_deleted(char *path)
{
	static const char suffix[] = " (deleted)";
	size_t length = strlen(path);

	if (length >= sizeof(suffix) && !strcmp(path + length - strlen(suffix), suffix))
		path[length - strlen(suffix)] = '\0';
}

int tt_process_program(pid_t pid, char path[PATH_MAX])
{
	ssize_t length = readlink(tt_proc_path(pid, "exe").text, path, PATH_MAX - 1);

	path[TT_MAX(length, 0)] = '\0';
	tt_path_strip_deleted(path);
	return length < 0 ? -errno : 0;
}

static bool read_rss(pid_t tid, struct tt_rss *memory)
{
	tt_autofclose FILE *status = fopen(tt_proc_path(tid, "status").text, "re");
	const struct {
		const char *label;
		uint64_t *bytes;
	} lines[] = {
		{ "VmRSS:", &memory->bytes },
		{ "RssAnon:", &memory->anonymous_bytes },
		{ "RssShmem:", &memory->shared_bytes },
		{ "VmData:", &memory->mapped_bytes },
		{ "VmStk:", &memory->mapped_bytes },
		{ "VmSwap:", &memory->swap_bytes },
		{ "HugetlbPages:", &memory->hugetlb_bytes },
	};
	tt_autofree char *line = NULL;
	size_t size = 0;

	*memory = (struct tt_rss){ 0 };
	while (status && !memory->threads && getline(&line, &size, status) > 0) {
		const char *value = strchrnul(line, '\t');

		if (!strncmp(line, "Threads:", value - line))
			memory->threads = strtoul(value, NULL, 10);
		for (size_t i = 0; i < TT_ARRAY_SIZE(lines); i++) {
			if (strncmp(line, lines[i].label, strlen(lines[i].label)))
				continue;
			*lines[i].bytes += strtoull(value, NULL, 10) << 10;
			memory->tid = tid;
		}
	}
	return memory->tid;
}

int tt_process_rss(pid_t pid, struct tt_rss *memory)
{
	bool found = read_rss(pid, memory);
	tt_pids threads = { 0 };

	if (!found && memory->threads > 1)
		tt_process_list_threads(pid, &threads);
	tt_vector_each(tid, &threads)
		found = found || read_rss(*tid, memory);
	tt_vector_clear(&threads);
	return found ? 0 : -ESRCH;
}

uint64_t tt_process_anonymous_share(pid_t pid)
{
	static const char label[] = "\nPss_Anon:";
	char text[512], *found;

	tt_read_start(tt_proc_path(pid, "smaps_rollup").text, text, sizeof(text));
	found = strstr(text, label);
	return found ? strtoull(found + strlen(label), NULL, 10) << 10 : 0;
}

uint64_t tt_process_cpu_ns(pid_t pid)
{
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) ? 0 : tt_clock_ns(clock);
}

static int list_ids(const char *folder, pid_t except, tt_pids *pids)
{
	tt_autoclosedir DIR *proc = opendir(folder);
	const struct dirent *entry;
	int result = 0;

	if (!proc)
		return -errno;
	while (!result && (entry = readdir(proc))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && pid != except)
			result = tt_vector_push(pids, pid);
	}
	return result;
}

int tt_process_list(tt_pids *pids)
{
	return list_ids("/proc", getpid(), pids);
}

int tt_process_list_threads(pid_t pid, tt_pids *threads)
{
	return list_ids(tt_proc_path(pid, "task").text, 0, threads);
}

int tt_process_list_children(pid_t pid, tt_pids *children)
{
	tt_pids threads = { 0 };
	int result = tt_process_list_threads(pid, &threads);

	tt_vector_each(thread, &threads) {
		char text[4096], *rest = text;

		tt_read_start(tt_proc_path(pid, "task/%d/children", *thread).text, text,
			      sizeof(text));
		/* Each ends in a space, but for one that is cut off. */
		for (pid_t child; !result && (child = (pid_t)strtol(rest, &rest, 10)) && *rest;)
			result = tt_vector_push(children, child);
	}
	tt_vector_clear(&threads);
	return result;
}

int tt_process_add_descendants(tt_pids *pids)
{
	tt_pids all = { 0 }, parents = { 0 };
	int result = tt_process_list(&all);

	tt_vector_each(pid, &all)
		result = result ?: tt_vector_push(&parents, status_pid(*pid, "PPid"));
	for (size_t i = 0; i < pids->count; i++)
		for (size_t other = 0; !result && other < parents.count; other++)
			if (parents.items[other] == pids->items[i] &&
			    !tt_vector_contains(pids, all.items[other]))
				result = tt_vector_push(pids, all.items[other]);
	tt_vector_clear(&all);
	tt_vector_clear(&parents);
	return result;
}

/* Unlike process_vm_readv(), this reads execute-only code, and passes a container's seccomp. */
int tt_process_read(pid_t pid, uint64_t address, void *into, size_t size)
{
	tt_autoclose int memory = open(tt_proc_path(pid, "mem").text, O_RDONLY | O_CLOEXEC);

	if (memory < 0)
		return -errno;
	return pread(memory, into, size, (off_t)address) == (ssize_t)size ? 0 : -EFAULT;
}

bool tt_process_has_thread(pid_t pid, const char *name)
{
	tt_pids threads = { 0 };
	char its_name[32];
	bool found = false;

	tt_process_list_threads(pid, &threads);
	for (size_t i = 0; !found && i < threads.count; i++) {
		tt_process_name(threads.items[i], its_name, sizeof(its_name));
		found = !strcmp(its_name, name);
	}
	tt_vector_clear(&threads);
	return found;
}
