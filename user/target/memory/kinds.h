/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kinds of memory that a process holds, and the names of the rows that have no file. */
#pragma once

/* Trace files hold these numbers. */
enum tt_resident_kind {
	TT_RESIDENT_HEAP, /* malloc's, in use or not */
	TT_RESIDENT_ANONYMOUS,
	TT_RESIDENT_CODE, /* generated: that of a file counts as the file */
	TT_RESIDENT_FILE,
	TT_RESIDENT_SHARED,
	TT_RESIDENT_STACK,
	TT_RESIDENT_DEVICE,
	TT_RESIDENT_KIND_COUNT
};

#define TT_MAIN_HEAP "[heap]"
#define TT_MALLOC_ARENAS "malloc arenas" /* glibc's, of threads other than the first */
#define TT_MALLOC_MAPPED "malloc mmapped blocks"
#define TT_PYTHON_ARENAS "Python arenas"
#define TT_THREAD_STACKS "thread stacks"
#define TT_UNNAMED "(unnamed)"
#define TT_OTHER_ROWS "(others)"

#define TT_MAX_READ_ROWS 256 /* of one reading, beside one of others for each kind */
