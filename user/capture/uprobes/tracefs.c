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
#include "capture/uprobes/tracefs.h"

#include <bpf/bpf.h>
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
#include "tracefs.skel.h"

#define GROUP "tensortap_"

/* Defining thousands of sites is slow, and a budget soon wants them back. */
#define KEPT_IDLE (30 * TT_SECOND)

#define CLOSING_TIMEOUT (5 * TT_SECOND)

struct event {
	unsigned int name, id;
	int anchor;
	size_t links;
	uint64_t idle_since;
	struct stat file;
};

struct tt_tracefs {
	int program;
	struct tt_tracefs_bpf *bpf;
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

/* 0 if there is no such event. */
static unsigned int read_id(const struct tt_tracefs *tracefs, unsigned int group, unsigned int name)
{
	char path[96], text[16];

	snprintf(path, sizeof(path), "/proc/self/fd/%d/events/" GROUP "%u/e%u/id", tracefs->root,
		 group, name);
	tt_read_start(path, text, sizeof(text));
	return strtoul(text, NULL, 10);
}

static bool is_idle(const struct tt_tracefs *tracefs, unsigned int group, unsigned int name)
{
	uint64_t argument;
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &argument, .ctx_size_in = sizeof(argument));
	tt_autoclose int file = -1;
	char path[64];

	snprintf(path, sizeof(path), "events/" GROUP "%u/e%u/enable", group, name);
	argument = file = openat(tracefs->root, path, O_RDONLY | O_CLOEXEC);
	return file >= 0 &&
	       !bpf_prog_test_run_opts(bpf_program__fd(tracefs->bpf->progs.id_if_idle), &run) &&
	       run.retval && run.retval == read_id(tracefs, group, name);
}

/*
 * Of an event that is in use, the kernel refuses to remove only the last site. It frees the others
 * while they are still registered, and crashes on the next hit. Our own bookkeeping is no proof: a
 * fork copies descriptors, and a killed session gives up its lock before its links are closed.
 */
static bool undefine(const struct tt_tracefs *tracefs, unsigned int group, unsigned int name)
{
	return is_idle(tracefs, group, name) &&
	       dprintf(tracefs->definitions, "-:" GROUP "%u/e%u\n", group, name) > 0;
}

/* A removal moves the rest of a listing, so each is followed by a new one. */
static bool undefine_one(const struct tt_tracefs *tracefs, unsigned int group)
{
	tt_autoclosedir DIR *folder = NULL;
	unsigned int name;
	char path[48];

	snprintf(path, sizeof(path), "events/" GROUP "%u", group);
	folder = open_folder(tracefs, path);
	while ((name = next_number(folder, "e")) && !undefine(tracefs, group, name))
		continue;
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
	tt_autoclosedir DIR *folder = open_folder(tracefs, "events");
	unsigned int group;

	while ((group = next_number(folder, GROUP)))
		if (sweep_group(tracefs, group))
			rewinddir(folder);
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
	*tracefs = (struct tt_tracefs){ program, .root = mount_tracefs(), .definitions = -1 };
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
	tracefs->bpf = tt_tracefs_bpf__open_and_load();
	if (!tracefs->bpf)
		return tt_fail(error, -errno,
			       "the program that guards its events does not load (%m)");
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
	for (size_t i = 0; i < uprobes->count; i++)
		if (dprintf(tracefs->definitions,
			    "p:" GROUP "%u/e%u /proc/self/fd/%d:%#" PRIx64 "(%#" PRIx64
			    ") cookie=\\%#" PRIx64 "\n",
			    tracefs->group, event->name, uprobes->file, uprobes->offsets[i],
			    uprobes->semaphores ? uprobes->semaphores[i] : 0,
			    uprobes->cookies[i]) < 0)
			return -errno;
	event->id = read_id(tracefs, tracefs->group, event->name);
	return event->id ? 0 : -errno;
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

struct anchoring {
	struct event *event;
	pid_t thread;
};

static void *open_anchor(void *context)
{
	struct anchoring *anchoring = context;

	anchoring->thread = gettid();
	anchoring->event->anchor = open_perf_event(anchoring->event, 0);
	return tt_thread_end();
}

/* The anchor must outlast any process's link, and admit no memory: so its thread has ended. */
static int anchor(const struct tt_tracefs *tracefs, struct event *event)
{
	struct anchoring anchoring = { .event = event };
	pthread_t thread;
	int result = tt_thread_start(&thread, open_anchor, &anchoring);

	if (result)
		return result;
	pthread_join(thread, NULL);
	/* A join returns a moment before the thread lets go of our memory. */
	while (!tgkill(getpid(), anchoring.thread, 0))
		usleep(20);
	if (event->anchor < 0)
		return event->anchor;
	return ioctl(event->anchor, PERF_EVENT_IOC_SET_BPF, tracefs->program) ? -errno : 0;
}

/* One that is still in use is left to a sweep. */
static void remove_event(struct tt_tracefs *tracefs, struct event *event)
{
	tt_close(&event->anchor);
	undefine(tracefs, tracefs->group, event->name);
	tt_map_remove(&tracefs->events, event);
}

/* While a site is registered, the kernel steps the instruction that it first found there. */
static int remove_outdated(struct tt_tracefs *tracefs, const struct stat *file)
{
	uint64_t deadline = tt_now() + CLOSING_TIMEOUT;

	tt_map_each(struct event, event, &tracefs->events) {
		if (event->links || event->file.st_ino != file->st_ino ||
		    !memcmp(&event->file.st_ctim, &file->st_ctim, sizeof(file->st_ctim)))
			continue;
		tt_close(&event->anchor);
		while (!is_idle(tracefs, tracefs->group, event->name) && tt_now() < deadline)
			usleep(1000);
		remove_event(tracefs, event);
	}
	return tt_now() < deadline ? 0 : -EBUSY;
}

static int add_event(struct tt_tracefs *tracefs, uint64_t key, const struct tt_uprobes *uprobes)
{
	struct event *event;
	struct stat file;
	int result;

	if (fstat(uprobes->file, &file))
		return -errno;
	result = remove_outdated(tracefs, &file);
	if (result)
		return result;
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

void tt_tracefs_release(struct tt_tracefs *tracefs, struct tt_closer *closer)
{
	tt_map_each(struct event, event, &tracefs->events)
		tt_closer_put(closer, TT_TAKE_FD(event->anchor));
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
	tt_tracefs_bpf__destroy(tracefs->bpf);
	tt_close(&tracefs->definitions);
	tt_close(&tracefs->root);
	tt_free(pointer);
}
