/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds sites whose code in a process is no longer that of their file. MPI and UCX write jumps over
 * the C library's mmap() and munmap(), and some servers move their code into huge pages. A kernel
 * then puts its breakpoint into the jump, which crashes the process, or leaves it out unannounced.
 */
#pragma once

#include "session/attach/tracer.h"

/* Why @link, on @file, which is among @mappings, must not be placed; else NULL. */
const char *tt_find_patch(pid_t pid, const tt_mappings *mappings, int file,
			  const struct tt_link *link);

/*
 * Lowers the coverage of links whose code was patched after they were placed. They stay, since the
 * process may have kept the bytes that it replaced, with their breakpoints, to put them back.
 */
int tt_note_later_patches(struct tt_tracer *tracer, struct tt_tracee *tracee,
			  const tt_mappings *mappings);
