/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The files that outputs go to. */
#pragma once

#include <stdio.h>

#include "base/error.h"

/*
 * An output. A regular file appears whole, at the commit, or not at all; until then it has no name,
 * so that not even SIGKILL leaves litter. A pipe or a character device is written directly.
 */
struct tt_file;

/* @path is "-" for stdout. Finds out now all that can be known to stand in the way of a commit. */
int tt_file_open(const char *path, struct tt_file **file, struct tt_error *error);

/* Writes need no checking: the commit reports their errors. */
FILE *tt_file_stream(const struct tt_file *file);

/*
 * Lets another thread write to the descriptor during the reveal. A file that would have to be
 * copied then is copied now, to a hidden name.
 */
int tt_file_anchor(struct tt_file *file, struct tt_error *error);

/*
 * For a file that must outlive a SIGKILL: gives it its name now, in place of any older file, and
 * lets it grow there. It keeps its descriptor's number, and closing no longer discards it.
 */
int tt_file_reveal(struct tt_file *file, struct tt_error *error);

int tt_file_commit(struct tt_file *file, struct tt_error *error);

/* Whether the commit of one would replace the other. Either may be NULL. */
bool tt_file_collides(const struct tt_file *one, const struct tt_file *other);

/* Whether an output at @path would take the place of the file @input. Either may be NULL. */
bool tt_file_would_replace(const char *path, const char *input);

/* Discards a file that was not committed. */
void tt_file_close(struct tt_file **file);

bool tt_file_is_stdout(const char *path);
