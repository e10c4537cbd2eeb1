/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "analysis/observer.h"
#include "base/error.h"

/*
 * The report of a trace file, or of stdin for "-". A file that is cut short gives all up to the
 * cut, with partial coverage; one that is damaged, or of a newer version, fails.
 */
int tt_replay(const char *path, struct tt_report **report, struct tt_error *error);

/*
 * The same, in sight of @observers. Of a damaged file they get all before the damage. If a capture
 * had begun by then, @report is set despite the failure, with partial coverage.
 */
int tt_replay_observed(const char *path, const struct tt_observer *observers, size_t count,
		       struct tt_report **report, struct tt_error *error);

/* Whether @path is a regular file that starts as a trace does. It takes nothing from a pipe. */
bool tt_is_trace_file(const char *path);
