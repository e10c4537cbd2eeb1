/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The HTTP side of serve, on a thread of its own. For each scrape it asks the session's owner for a
 * snapshot, and that is all that the owner does: formatting and sending never hold up the ring.
 */
#pragma once

#include "library/session.h"

struct tt_exporter;

/* Takes over the socket @listener. */
int tt_exporter_start(int listener, struct tt_exporter **out, struct tt_error *error);

/* Readable while a scrape waits for an answer. */
int tt_exporter_fd(const struct tt_exporter *exporter);

/* Takes over what @snapshot holds. */
void tt_exporter_answer(struct tt_exporter *exporter, struct tt_metrics_snapshot *snapshot);

void tt_exporter_stop(struct tt_exporter **pointer);
