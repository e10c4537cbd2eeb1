/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The kernel waits for a grace period for each event that it removes, so an event for each site
 * would take minutes. But tracefs appends any number of sites to one event. That has no cookie for
 * each, so every site's definition carries its own as a constant argument; see bpf/cookies.h.
 *
 * An event serves all processes. A perf event on a process's main thread is its link: that lets
 * the breakpoints into its memory, for all its threads, whether or not the perf event is enabled.
 * The program belongs to the event as a whole, and is attached once, through an anchor.
 *
 * Definitions outlive their maker. With no perf event they do nothing but pin a file. A session
 * owns the group "tensortap_N" by a lock on byte N of uprobe_events, which unlike a pid means the
 * same in every namespace.
 */
#include "capture/tracefs.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/mount.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/map.h"
#include "base/thread.h"

#define GROUP "tensortap_"

/* Defining thousands of sites is slow, and a budget soon wants them back. */
#define KEPT_IDLE (30 * TT_SECOND)

struct event {
	unsigned int name, id;
	int anchor;
	size_t links;
	uint64_t idle_since;
	struct stat file;
};

struct tt_tracefs {
	int program;
	int root;	 /* a mount that is in no namespace */
	int definitions; /* uprobe_events */
	unsigned int group, last_name;
	struct tt_map events;
};

static int lock_group(const struct tt_tracefs *tracefs, unsigned int group, short type)
{
	struct flock lock = { .l_type = type, .l_start = group, .l_len = 1 };

	return fcntl(tracefs->definitions, F_OFD_SETLK, &lock) ? -errno : 0;
}

static DIR *open_folder(const struct tt_tracefs *tracefs, const char *path)
{
	int folder = openat(tracefs->root, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return folder < 0 ? NULL : fdopendir(folder);
}

/* The number after @prefix in the next name that has one, or 0. */
static unsigned int next_number(DIR *folder, const char *prefix)
{
	const struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		char *end = NULL;
		unsigned long number = strncmp(entry->d_name, prefix, strlen(prefix))
					       ? 0
					       : strtoul(entry->d_name + strlen(prefix), &end, 10);

		if (number && !*end)
			return number;
	}
	return 0;
}

static bool undefine(const struct tt_tracefs *tracefs, unsigned int group, unsigned int name)
{
	return dprintf(tracefs->definitions, "-:" GROUP "%u/e%u\n", group, name) > 0;
}

/* A removal moves the rest of a listing, so each is followed by a new one. */
static bool undefine_one(const struct tt_tracefs *tracefs, unsigned int group)
{
	unsigned int name;
	char path[48];
	DIR *folder;

	snprintf(path, sizeof(path), "events/" GROUP "%u", group);
	folder = open_folder(tracefs, path);
	while ((name = next_number(folder, "e")) && !undefine(tracefs, group, name))
		continue;
	if (folder)
		closedir(folder);
	return name;
}

static bool sweep_group(const struct tt_tracefs *tracefs, unsigned int group)
{
	bool swept = false;

	if (lock_group(tracefs, group, F_WRLCK))
		return false;
	while (undefine_one(tracefs, group))
		swept = true;
	lock_group(tracefs, group, F_UNLCK);
	return swept;
}

static void sweep(const struct tt_tracefs *tracefs)
{
	DIR *folder = open_folder(tracefs, "events");
	unsigned int group;

	while ((group = next_number(folder, GROUP)))
		if (sweep_group(tracefs, group))
			rewinddir(folder);
	if (folder)
		closedir(folder);
}

/* One that still has events is of a session whose links the kernel has yet to close. */
static int take_group(struct tt_tracefs *tracefs)
{
	for (unsigned int group = 1;; group++) {
		int result = lock_group(tracefs, group, F_WRLCK);
		char path[48];

		if (result && result != -EAGAIN)
			return result;
		snprintf(path, sizeof(path), "events/" GROUP "%u", group);
		if (!result && faccessat(tracefs->root, path, F_OK, 0)) {
			tracefs->group = group;
			return 0;
		}
		lock_group(tracefs, group, F_UNLCK);
	}
}

/* The host may not have it mounted, and a container seldom has. */
static int mount_tracefs(void)
{
	tt_autoclose int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
	long root;

	if (context < 0 || syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		return -errno;
	root = syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
	return root < 0 ? -errno : (int)root;
}

int tt_tracefs_open(int program, struct tt_tracefs **out, struct tt_error *error)
{
	tt_cleanup(tt_tracefs_close) struct tt_tracefs *tracefs = malloc(sizeof(*tracefs));
	int result;

	if (!tracefs)
		return tt_out_of_memory(error);
	*tracefs = (struct tt_tracefs){ program, mount_tracefs(), .definitions = -1 };
	if (tracefs->root < 0)
		return tt_fail(error, tracefs->root, "tracefs cannot be mounted (%s); %s",
			       strerror(-tracefs->root),
			       tracefs->root == -ENODEV
				       ? "boot a kernel with CONFIG_UPROBE_EVENTS"
				       : "grant CAP_SYS_ADMIN, and allow fsopen, fsconfig and "
					 "fsmount in any seccomp or AppArmor profile");
	/* O_TRUNC would remove the events of every other tracer. */
	tracefs->definitions =
		openat(tracefs->root, "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC);
	if (tracefs->definitions < 0)
		return tt_fail(error, -errno, "tracefs's uprobe_events cannot be opened (%m); %s",
			       errno == ENOENT ? "boot a kernel with CONFIG_UPROBE_EVENTS"
					       : "run as root, with lockdown at most integrity");
	sweep(tracefs);
	result = take_group(tracefs);
	if (result)
		return tt_fail(error, result, "tracefs's uprobe_events cannot be locked (%s)",
			       strerror(-result));
	*out = TT_TAKE(tracefs);
	return 0;
}

static int define(const struct tt_tracefs *tracefs, struct event *event,
		  const struct tt_uprobes *uprobes)
{
	char path[96], text[16];

	for (size_t i = 0; i < uprobes->count; i++)
		if (dprintf(tracefs->definitions,
			    "p:" GROUP "%u/e%u /proc/self/fd/%d:%#" PRIx64 "(%#" PRIx64
			    ") cookie=\\%#" PRIx64 "\n",
			    tracefs->group, event->name, uprobes->file, uprobes->offsets[i],
			    uprobes->semaphores ? uprobes->semaphores[i] : 0,
			    uprobes->cookies[i]) < 0)
			return -errno;
	snprintf(path, sizeof(path), "/proc/self/fd/%d/events/" GROUP "%u/e%u/id", tracefs->root,
		 tracefs->group, event->name);
	if (!tt_read_start(path, text, sizeof(text)))
		return -errno;
	event->id = strtoul(text, NULL, 10);
	return 0;
}

/* With @pid 0 it is on this thread, and enable_on_exec keeps the breakpoints out of our memory. */
static int open_perf_event(const struct event *event, pid_t pid)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attributes),
		.config = event->id,
		.disabled = true,
		.enable_on_exec = !pid,
	};
	long fd = syscall(SYS_perf_event_open, &attributes, pid, -1, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? -errno : (int)fd;
}

static void *open_anchor(void *context)
{
	struct event *event = context;

	event->anchor = open_perf_event(event, 0);
	return NULL;
}

/* The anchor must outlast any process's link, and admit no memory: so its thread has ended. */
static int anchor(const struct tt_tracefs *tracefs, struct event *event)
{
	pthread_t thread;
	int result = tt_thread_start(&thread, open_anchor, event);

	if (result)
		return result;
	pthread_join(thread, NULL);
	if (event->anchor < 0)
		return event->anchor;
	return ioctl(event->anchor, PERF_EVENT_IOC_SET_BPF, tracefs->program) ? -errno : 0;
}

static void remove_event(struct tt_tracefs *tracefs, struct event *event)
{
	tt_close(&event->anchor);
	undefine(tracefs, tracefs->group, event->name);
	tt_map_remove(&tracefs->events, event);
}

/* While a site is registered, the kernel steps the instruction that it first found there. */
static void remove_outdated(struct tt_tracefs *tracefs, const struct stat *file)
{
	tt_map_each(struct event, event, &tracefs->events)
		if (!event->links && event->file.st_ino == file->st_ino &&
		    memcmp(&event->file.st_ctim, &file->st_ctim, sizeof(file->st_ctim)) != 0)
			remove_event(tracefs, event);
}

static int add_event(struct tt_tracefs *tracefs, uint64_t key, const struct tt_uprobes *uprobes)
{
	struct event *event;
	struct stat file;
	int result;

	if (fstat(uprobes->file, &file))
		return -errno;
	remove_outdated(tracefs, &file);
	event = tt_map_obtain(&tracefs->events, key, sizeof(*event));
	if (!event)
		return -ENOMEM;
	*event = (struct event){ ++tracefs->last_name, .anchor = -1, .idle_since = tt_now(),
				 .file = file };
	result = define(tracefs, event, uprobes) ?: anchor(tracefs, event);
	if (result)
		remove_event(tracefs, event);
	return result;
}

int tt_tracefs_link(struct tt_tracefs *tracefs, uint64_t key, const struct tt_uprobes *uprobes)
{
	int result = tt_map_find(&tracefs->events, key) ? 0 : add_event(tracefs, key, uprobes);
	struct event *event = tt_map_find(&tracefs->events, key);

	if (result)
		return result;
	result = open_perf_event(event, uprobes->pid);
	event->links += result >= 0;
	return result;
}

void tt_tracefs_unlink(struct tt_tracefs *tracefs, uint64_t key)
{
	struct event *event = tt_map_find(&tracefs->events, key);

	event->links--;
	event->idle_since = tt_now();
}

/* One at a time, since each takes a grace period. */
void tt_tracefs_expire(struct tt_tracefs *tracefs)
{
	uint64_t now = tt_now();

	tt_map_each(struct event, event, &tracefs->events) {
		if (!event->links && now - event->idle_since > KEPT_IDLE) {
			remove_event(tracefs, event);
			return;
		}
	}
}

void tt_tracefs_close(struct tt_tracefs **pointer)
{
	struct tt_tracefs *tracefs = *pointer;

	if (!tracefs)
		return;
	tt_map_each(struct event, event, &tracefs->events)
		remove_event(tracefs, event);
	if (tracefs->group)
		sweep_group(tracefs, tracefs->group);
	tt_close(&tracefs->definitions);
	tt_close(&tracefs->root);
	tt_free(pointer);
}
