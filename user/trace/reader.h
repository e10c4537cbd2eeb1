/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads a trace file back into a stream of items. */
#pragma once

#include "base/error.h"
#include "trace/trace.h"

struct tt_trace_ending {
	bool cut;	     /* the file stops before its end mark */
	uint64_t sound_size; /* the bytes whose items were read */
};

/*
 * Puts the items of a trace file into @sink, in one pass, so @fd may be a pipe. A cut is no
 * failure, and a capture that it leaves open is ended. Fails with -EBADMSG on damage and on what is
 * no trace, and with -EPROTONOSUPPORT on a newer version.
 */
int tt_trace_read(int fd, const struct tt_sink *sink, struct tt_trace_ending *ending,
		  struct tt_error *error);

/* Told how far this thread has read a file, before each chunk, and that it is done with it. */
typedef void tt_trace_watcher(int fd, uint64_t offset, bool done);

void tt_trace_watch(tt_trace_watcher *watcher);
