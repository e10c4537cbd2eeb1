/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "capture/rewrites.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/inotify.h>

#include "base/common.h"
#include "base/files.h"

int tt_rewrites_open(void)
{
	tt_autoclose int fd = inotify_init1(IN_CLOEXEC);

	/* Setting O_ASYNC makes the calling thread the owner, so that comes first. */
	if (fd < 0 || fcntl(fd, F_SETFL, O_ASYNC | O_NONBLOCK) || fcntl(fd, F_SETOWN, getpid()) ||
	    fcntl(fd, F_SETSIG, SIGCONT))
		return -errno;
	return TT_TAKE_FD(fd);
}

void tt_rewrites_watch(int rewrites, int file)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	inotify_add_watch(rewrites, path, IN_MODIFY | IN_ONESHOT);
}

bool tt_rewrites_take(int rewrites)
{
	struct inotify_event event; /* of a file, so it has no name */
	bool written = false;

	while (read(rewrites, &event, sizeof(event)) > 0)
		written |= (event.mask & (IN_MODIFY | IN_Q_OVERFLOW)) != 0;
	return written;
}
