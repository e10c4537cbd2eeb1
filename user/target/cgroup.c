/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "target/cgroup.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/files.h"

static int open_folder(int parent, const char *path)
{
	return openat(parent, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static long file_system_of(int fd)
{
	struct statfs status;

	return fd < 0 || fstatfs(fd, &status) ? 0 : status.f_type;
}

static int open_below_mount(const char *path)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	char whole[PATH_MAX];
	int folder = -1;

	if (!mounts)
		return -1;
	while (folder < 0 && (mount = getmntent(mounts)))
		if (!strcmp(mount->mnt_type, "cgroup2") &&
		    snprintf(whole, sizeof(whole), "%s/%s", mount->mnt_dir, path) < PATH_MAX)
			folder = open_folder(AT_FDCWD, whole);
	endmntent(mounts);
	return folder;
}

int tt_cgroup_open(struct tt_cgroup *cgroup, const char *path, struct tt_error *error)
{
	tt_autoclose int folder = *path == '/' ? open_folder(AT_FDCWD, path) : -1;
	struct stat status;

	if (file_system_of(folder) == CGROUP_SUPER_MAGIC)
		return tt_fail(error, -ENOTSUP,
			       "%s is a cgroup of version 1; give one of version 2, or its "
			       "processes with -p",
			       path);
	if (file_system_of(folder) != CGROUP2_SUPER_MAGIC) {
		tt_close(&folder);
		folder = open_below_mount(path);
	}
	if (file_system_of(folder) != CGROUP2_SUPER_MAGIC || fstat(folder, &status))
		return tt_fail(error, -ENOENT,
			       "no such cgroup: %s; a process has its own after '0::' in "
			       "/proc/PID/cgroup",
			       path);
	*cgroup = (struct tt_cgroup){ status.st_ino, TT_TAKE_FD(folder) };
	return 0;
}

/* A cgroup may be removed at any time, and a threaded one leaves its processes to its parent. */
static int failure(void)
{
	return errno == ENOENT || errno == ENODEV || errno == EOPNOTSUPP ? 0 : -errno;
}

static int list_own(int folder, tt_pids *pids)
{
	int fd = openat(folder, "cgroup.procs", O_RDONLY | O_CLOEXEC), result = 0;
	tt_autofclose FILE *file = NULL;
	char line[32];

	if (fd < 0)
		return failure();
	file = fdopen(fd, "r");
	if (!file) {
		close(fd);
		return -ENOMEM;
	}
	while (!result && fgets(line, sizeof(line), file)) {
		pid_t pid = (pid_t)strtol(line, NULL, 10);

		if (pid != getpid())
			result = tt_vector_push(pids, pid);
	}
	return result;
}

static int list_tree(int parent, const char *name, tt_pids *pids)
{
	int folder = open_folder(parent, name), result;
	tt_autoclosedir DIR *entries = NULL;
	const struct dirent *entry;

	if (folder < 0)
		return failure();
	entries = fdopendir(folder);
	if (!entries) {
		close(folder);
		return -ENOMEM;
	}
	result = list_own(folder, pids);
	while (!result && (entry = readdir(entries)))
		if (entry->d_type == DT_DIR && strcmp(entry->d_name, ".") &&
		    strcmp(entry->d_name, ".."))
			result = list_tree(folder, entry->d_name, pids);
	return result;
}

int tt_cgroup_list(const struct tt_cgroup *cgroup, tt_pids *pids)
{
	return cgroup->id ? list_tree(cgroup->folder, ".", pids) : 0;
}

bool tt_cgroup_exists(const struct tt_cgroup *cgroup)
{
	return cgroup->id && !faccessat(cgroup->folder, "cgroup.procs", F_OK, 0);
}

void tt_cgroup_close(struct tt_cgroup *cgroup)
{
	if (cgroup->id)
		close(cgroup->folder);
	cgroup->id = 0;
}

#define DIGITS "0123456789abcdef"

/* Containers nest, and the last id of a path is the innermost. */
static void find_id(const char *path, struct tt_container *container)
{
	while (*(path += strcspn(path, DIGITS))) {
		size_t length = strspn(path, DIGITS);

		if (length == TT_CONTAINER_ID_LENGTH)
			memcpy(container->id, path, length);
		path += length;
	}
}

struct tt_container tt_container_of(pid_t pid)
{
	tt_autofclose FILE *groups = fopen(tt_proc_path(pid, "cgroup").text, "re");
	struct tt_container container = { "" };
	tt_autofree char *line = NULL;
	size_t capacity = 0;

	while (groups && getline(&line, &capacity, groups) > 0)
		find_id(line, &container);
	return container;
}
