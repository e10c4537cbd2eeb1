/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What tensortap's commands need of a session beyond tensortap.h. None of it is exported. */
#pragma once

#include "session/loop.h"

int tt_session_open_with(const struct tt_session_options *options,
			 const struct tt_session_extras *extras, struct tt_session **session,
			 struct tt_error *error);

/* After tt_session_begin(): see tt_loop_expect_end(). It does not wait for the loop. */
void tt_session_expect_end(struct tt_session *session, uint64_t deadline, int stop_fd);

/* The running figures, for metrics. The caller clears @snapshot, also after a failure. */
int tt_session_snapshot(struct tt_session *session, struct tt_metrics_snapshot *snapshot,
			struct tt_error *error);

/* Plans are kept for good. Whether so many are of files that are gone that a restart is due. */
bool tt_session_needs_restart(struct tt_session *session);
