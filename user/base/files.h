/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads small files, and tells files apart. */
#pragma once

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/common.h"

static inline void tt_fclose(FILE **file)
{
	if (*file)
		fclose(*file);
	*file = NULL;
}

/* For a stream that is only read, and so cannot fail to close. */
#define tt_autofclose tt_cleanup(tt_fclose)

static inline void tt_closedir(DIR **folder)
{
	if (*folder)
		closedir(*folder);
	*folder = NULL;
}

#define tt_autoclosedir tt_cleanup(tt_closedir)

/* Now, without waiting. False for a negative @fd. */
bool tt_is_readable(int fd);

/* As much of the start of a file as fits. False, with @text empty, if there is none to read. */
bool tt_read_start(const char *path, char *text, size_t size);

static inline bool tt_is_same_file(const struct stat *one, const struct stat *other)
{
	return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

struct tt_content_key {
	char text[96];
};

/* Tells a file from all others, and from what it was before it was rewritten in place. */
int tt_content_key_of(int fd, struct tt_content_key *key);
