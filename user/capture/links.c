/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Makes and closes links, and guards their files against being rewritten meanwhile. */
#include <bpf/bpf.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/inotify.h>

#include "base/clock.h"
#include "capture/state.h"
#include "target/process.h"

/* A link takes a second to close, and for ever if a process that maps its file is stuck. */
#define UNLINKING_TIMEOUT (30 * TT_SECOND)

int tt_capture_open_hold(struct tt_capture *capture, pid_t command, struct tt_hold **hold,
			 struct tt_error *error)
{
	const struct bpf_map *wakeups = capture->bpf->maps.watchdog_wakeups;

	return tt_hold_open(&capture->bpf->bss->hold, bpf_map__fd(wakeups),
			    bpf_map__max_entries(wakeups), command, hold, error);
}

/* Around what may wait for a grace period, which a thread that spins in a hold would prolong. */
static void mark_blocked(struct tt_capture *capture, bool blocked)
{
	capture->bpf->bss->hold.closing = !tt_closer_is_idle(&capture->closer);
	capture->bpf->bss->hold.blocked_since = blocked ? tt_now() : 0;
}

/*
 * The links of a file that is written to must be closed before it is mapped again, and only a
 * running tensortap can do that. So the write also sends it SIGCONT.
 */
static void watch_for_rewrites(struct tt_capture *capture)
{
	tt_autoclose int fd = inotify_init1(IN_CLOEXEC);

	/* Setting O_ASYNC makes the calling thread the owner, so that comes first. */
	if (fd < 0 || fcntl(fd, F_SETFL, O_ASYNC | O_NONBLOCK) || fcntl(fd, F_SETOWN, getpid()) ||
	    fcntl(fd, F_SETSIG, SIGCONT))
		return;
	epoll_ctl(capture->epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){ .events = EPOLLIN });
	capture->rewrites = TT_TAKE_FD(fd);
}

/* See bpf/rewrites.h. Each call is good for one write. */
static int guard_file(struct tt_capture *capture, uint32_t process, int file)
{
	uint64_t arguments[] = { process, file };
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));

	if (capture->rewrites < 0)
		watch_for_rewrites(capture);
	inotify_add_watch(capture->rewrites, tt_proc_path(0, "fd/%d", file).text,
			  IN_MODIFY | IN_ONESHOT);
	return bpf_prog_test_run_opts(bpf_program__fd(capture->bpf->progs.guard_file), &run);
}

bool tt_capture_saw_rewrite(struct tt_capture *capture)
{
	struct inotify_event event; /* of a file, so it has no name */
	bool written = false;

	while (read(capture->rewrites, &event, sizeof(event)) > 0)
		written |= (event.mask & (IN_MODIFY | IN_Q_OVERFLOW)) != 0;
	return written;
}

void tt_capture_unguard(struct tt_capture *capture)
{
	if (capture->rewrites < 0)
		return;
	epoll_ctl(capture->epoll, EPOLL_CTL_DEL, capture->rewrites, NULL);
	tt_closer_put(&capture->closer, TT_TAKE_FD(capture->rewrites));
}

int tt_capture_link(struct tt_capture *capture, int file, pid_t pid, uint32_t process,
		    const struct tt_site_list *sites)
{
	tt_autofree uint64_t *cookies = calloc(sites->count, sizeof(*cookies));
	struct tt_uprobes uprobes = {
		.file = file,
		.pid = pid,
		.offsets = sites->offsets,
		.cookies = cookies,
		.count = sites->count,
		.semaphores = sites->semaphores,
	};
	int link;

	if (!cookies)
		return -ENOMEM;
	for (size_t i = 0; i < sites->count; i++)
		cookies[i] = TT_COOKIE(capture->tracefs ? 0 : process, sites->first_site + i,
				       sites->recipes[i]);
	link = guard_file(capture, process, file);
	if (link)
		return link;
	mark_blocked(capture, true);
	link = capture->tracefs
		       ? tt_tracefs_link(capture->tracefs, (uintptr_t)sites, &uprobes)
		       : tt_uprobes_link(bpf_program__fd(capture->bpf->progs.on_hit), &uprobes);
	mark_blocked(capture, false);
	return link;
}

/* The kernel frees a page's copy with its last breakpoint, but only if the original is cached. */
static void cache_pages(int file, const struct tt_site_list *sites)
{
	uint64_t page = getpagesize();
	char byte;

	for (size_t i = 0; file >= 0 && i < sites->count; i++)
		if ((!i || sites->offsets[i] / page != sites->offsets[i - 1] / page) &&
		    pread(file, &byte, 1, (off_t)sites->offsets[i]) < 0)
			return;
}

void tt_capture_unlink(struct tt_capture *capture, int file, const struct tt_site_list *sites,
		       int link)
{
	cache_pages(file, sites);
	if (capture->tracefs)
		tt_tracefs_unlink(capture->tracefs, (uintptr_t)sites);
	tt_closer_put(&capture->closer, link);
}

/* The closing of any link does that. One on a forked child would first give it its own copies. */
void tt_capture_purge(struct tt_capture *capture, int file, const struct tt_site_list *sites)
{
	int link = tt_capture_link(capture, file, getpid(), 0, sites);

	if (link >= 0)
		tt_capture_unlink(capture, file, sites, link);
}

static bool await_unlinks(struct tt_capture *capture, uint64_t timeout)
{
	mark_blocked(capture, true);
	tt_closer_wait(&capture->closer, timeout);
	mark_blocked(capture, false);
	return tt_closer_is_idle(&capture->closer);
}

void tt_capture_insist_on_unlinks(struct tt_capture *capture)
{
	await_unlinks(capture, UINT64_MAX / 2);
}

bool tt_capture_await_unlinks(struct tt_capture *capture)
{
	return await_unlinks(capture, UNLINKING_TIMEOUT);
}

void tt_capture_note_followed(struct tt_capture *capture, uint64_t time)
{
	if (tt_closer_is_idle(&capture->closer))
		capture->bpf->bss->closed_until = time;
}

void tt_capture_expire(struct tt_capture *capture)
{
	if (!capture->tracefs)
		return;
	mark_blocked(capture, true);
	tt_tracefs_expire(capture->tracefs);
	mark_blocked(capture, false);
}
