/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The HTTP side of serve, on a thread of its own. For each scrape it asks the event loop for the
 * tallies, and that is all that the loop does: formatting and sending never hold up the ring.
 */
#pragma once

#include "analysis/metrics_snapshot.h"
#include "base/error.h"

struct tt_exporter;

/* Takes over the socket @listener. */
int tt_exporter_start(int listener, struct tt_exporter **out, struct tt_error *error);

/* Readable while a scrape waits for an answer. */
int tt_exporter_fd(const struct tt_exporter *exporter);

/* Takes over what @tallies holds. */
void tt_exporter_answer(struct tt_exporter *exporter, struct tt_metrics_snapshot *tallies);

void tt_exporter_stop(struct tt_exporter **pointer);
