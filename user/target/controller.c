/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A mount may show any subtree of a hierarchy, at any place. The kernel spells both the root of
 * that subtree and a process's cgroup from the root of our cgroup namespace, with a "/.." for each
 * level above that. So the folder follows from the difference of the two paths.
 *
 * A container's own mounts may not show a target's cgroup. Those of the first process, or of the
 * target itself, may, and /proc/PID/root leads to them.
 */
#include "target/controller.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"

/* A line of /proc/self/mountinfo. */
struct mount {
	uint64_t id;
	char *root, *point, *type, *options;
};

static bool is_listed(const char *list, const char *name)
{
	for (const char *end;; list = end + 1) {
		end = strchrnul(list, ',');
		if ((size_t)(end - list) == strlen(name) && !strncmp(list, name, strlen(name)))
			return true;
		if (!*end)
			return false;
	}
}

/* A controller that is in a hierarchy of version 1 is in no other. */
static char *read_group(pid_t pid, const char *name, bool *legacy)
{
	tt_autofclose FILE *groups = fopen(tt_proc_path(pid, "cgroup").text, "re");
	tt_autofree char *line = NULL;
	char *group = NULL;
	size_t capacity = 0;

	while (groups && !*legacy && getline(&line, &capacity, groups) > 0) {
		char *rest = line, *controllers;

		strsep(&rest, ":");
		controllers = strsep(&rest, ":");
		if (!rest || (*controllers && !is_listed(controllers, name)))
			continue;
		*legacy = *controllers;
		free(group);
		group = strndup(rest, strcspn(rest, "\n"));
	}
	return group;
}

/* Blanks and backslashes are written as "\040". */
static char *unescape(char *path)
{
	char *to = path;

	for (const char *from = path; *from; from++, to++) {
		*to = *from;
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
			*to = (char)((from[1] & 7) << 6 | (from[2] & 7) << 3 | (from[3] & 7));
			from += 3;
		}
	}
	*to = '\0';
	return path;
}

/* ID PARENT DEVICE ROOT POINT FLAGS [TAG]... - TYPE SOURCE OPTIONS */
static bool parse_mount(char *line, struct mount *mount)
{
	char *tail = strstr(line, " - "), *fields[5];

	if (!tail)
		return false;
	tail += strlen(" - ");
	mount->type = strsep(&tail, " ");
	strsep(&tail, " ");
	mount->options = strsep(&tail, "\n");
	for (size_t i = 0; i < TT_ARRAY_SIZE(fields); i++)
		fields[i] = strsep(&line, " ");
	if (!line || !mount->options)
		return false;
	mount->id = strtoull(fields[0], NULL, 10);
	mount->root = unescape(fields[3]);
	mount->point = unescape(fields[4]);
	return true;
}

/* The list also has mounts that later ones cover. */
static bool is_visible(const struct mount *mount)
{
	struct statx status;

	return !statx(AT_FDCWD, mount->point, 0, STATX_MNT_ID, &status) &&
	       status.stx_mnt_id == mount->id;
}

/* What follows @start in @path, if that begins with all its names; else NULL. */
static const char *after(const char *path, const char *start)
{
	size_t length = strlen(start);

	if (strncmp(path, start, length) || (path[length] && path[length] != '/'))
		return NULL;
	return path + length;
}

/* Takes off the way up, and returns its levels. What is left is "", or a way down. */
static int skip_ascent(const char **path)
{
	int levels = 0;

	for (const char *rest; (rest = after(*path, "/..")); levels++)
		*path = rest;
	if (!strcmp(*path, "/"))
		++*path;
	return levels;
}

static bool has_thread(const char *folder, bool legacy, pid_t thread)
{
	char path[PATH_MAX], line[32];
	tt_autofclose FILE *threads = NULL;

	if (snprintf(path, sizeof(path), "%s/%s", folder, legacy ? "tasks" : "cgroup.threads") >=
	    PATH_MAX)
		return false;
	threads = fopen(path, "re");
	while (threads && fgets(line, sizeof(line), threads))
		if (strtol(line, NULL, 10) == thread)
			return true;
	return false;
}

static char *join(const char *folder, const char *below)
{
	char *path;

	return asprintf(&path, "%s%s", folder, below) < 0 ? NULL : path;
}

/* Nothing names the @levels that lead from a mount of the host down towards our namespace. */
static char *search(const char *point, int levels, const char *below, bool legacy, pid_t pid)
{
	tt_cleanup(globfree) glob_t candidates = { 0 };
	char pattern[PATH_MAX];
	size_t length = snprintf(pattern, sizeof(pattern), "%s", point);

	for (; levels && length < sizeof(pattern); levels--)
		length += snprintf(pattern + length, sizeof(pattern) - length, "/*");
	if (glob(pattern, GLOB_ONLYDIR | GLOB_NOSORT | GLOB_NOESCAPE, NULL, &candidates))
		return NULL;
	for (size_t i = 0; i < candidates.gl_pathc; i++) {
		char *folder = join(candidates.gl_pathv[i], below);

		if (folder && has_thread(folder, legacy, pid))
			return folder;
		free(folder);
	}
	return NULL;
}

static char *folder_in(const struct mount *mount, const struct tt_controller *controller, pid_t pid)
{
	const char *root = mount->root, *group = controller->group;
	int unnamed = skip_ascent(&root) - skip_ascent(&group);

	if (unnamed > 0 && !*root)
		return search(mount->point, unnamed, group, controller->legacy, pid);
	group = unnamed ? NULL : after(group, root);
	return group ? join(mount->point, group) : NULL;
}

static bool has_controller(const struct mount *mount, const char *name, bool legacy)
{
	return legacy ? !strcmp(mount->type, "cgroup") && is_listed(mount->options, name)
		      : !strcmp(mount->type, "cgroup2");
}

/* Among the mounts of @viewer, or with 0 our own. */
static void find_folder(struct tt_controller *controller, pid_t pid, const char *name, pid_t viewer)
{
	tt_autofclose FILE *mounts = fopen(tt_proc_path(viewer, "mountinfo").text, "re");
	struct tt_proc_path root = tt_proc_path(viewer, "root");
	tt_autofree char *line = NULL;
	struct mount mount;
	size_t capacity = 0;

	while (mounts && !controller->folder && getline(&line, &capacity, mounts) > 0) {
		tt_autofree char *point = NULL;

		if (!parse_mount(line, &mount) || !has_controller(&mount, name, controller->legacy))
			continue;
		mount.point = point = join(viewer ? root.text : "", mount.point);
		if (!point || !is_visible(&mount))
			continue;
		controller->folder = folder_in(&mount, controller, pid);
		controller->mount_length = strlen(point);
	}
}

bool tt_controller_find(struct tt_controller *controller, pid_t pid, const char *name)
{
	const pid_t viewers[] = { 0, 1, pid };
	bool legacy = false;
	char *group = read_group(pid, name, &legacy);

	if (!group)
		return false;
	if (controller->group && !strcmp(controller->group, group)) {
		free(group);
		return controller->folder;
	}
	tt_controller_clear(controller);
	*controller = (struct tt_controller){ .group = group, .legacy = legacy };
	for (size_t i = 0; !controller->folder && i < TT_ARRAY_SIZE(viewers); i++)
		find_folder(controller, pid, name, viewers[i]);
	return controller->folder;
}

bool tt_controller_ascend(struct tt_controller *controller)
{
	char *slash = strrchr(controller->folder + controller->mount_length, '/');

	if (slash)
		*slash = '\0';
	return slash;
}

void tt_controller_clear(struct tt_controller *controller)
{
	free(controller->group);
	free(controller->folder);
	*controller = (struct tt_controller){ 0 };
}

bool tt_controller_read(const char *folder, const char *file, char *text, size_t size)
{
	char path[PATH_MAX];

	*text = '\0';
	return snprintf(path, sizeof(path), "%s/%s", folder, file) < PATH_MAX &&
	       tt_read_start(path, text, size);
}

uint64_t tt_number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	return found ? strtoull(found + strlen(label), NULL, 10) : 0;
}
