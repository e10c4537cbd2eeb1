/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "base/files.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>

bool tt_is_readable(int fd)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

bool tt_read_start(const char *path, char *text, size_t size)
{
	tt_autoclose int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	text[length < 0 ? 0 : length] = '\0';
	return length > 0;
}

int tt_content_key_of(int fd, struct tt_content_key *key)
{
	struct stat status;

	if (fstat(fd, &status))
		return -errno;
	snprintf(key->text, sizeof(key->text), "%lx %lx %lx %lx.%lx", status.st_dev, status.st_ino,
		 status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
	return 0;
}
