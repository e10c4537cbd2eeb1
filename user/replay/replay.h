/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads a trace file into a report. It needs no privileges, and no BPF. */
#pragma once

#include "analysis/observer.h"
#include "base/error.h"

/*
 * The report of a trace file, or of stdin for "-". A file that is cut short gives all up to the
 * cut, with partial coverage; one that is damaged, or of a newer version, fails. @observers then
 * get all before the damage, and if a capture had begun by then, @report is set despite the
 * failure, with partial coverage.
 */
int tt_replay(const char *path, const struct tt_observer *observers, size_t count,
	      struct tt_report **report, struct tt_error *error);

/* Whether @path is a regular file that starts as a trace does. It takes nothing from a pipe. */
bool tt_is_trace_file(const char *path);
