/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Links a young process to files that it has yet to map, so that it misses nothing when it does.
 * The links are copied from a peer, which runs the same program: a spawned worker usually loads
 * what its parent or sibling has, and any other helper costs nothing. The trace hears of such a
 * link only once its file has been mapped.
 *
 * A launched command also keeps the links of a file that it has unloaded, for a moment: else it
 * would wait for them to close, and again for new ones. bpf/rewrites.h guards against a file that
 * is rewritten meanwhile.
 */
#pragma once

#include "session/attach/tracer.h"

/* After a scan of @tracee. A link that cannot be made is left to the scan that needs it. */
void tt_preattach_link(struct tt_tracer *tracer, struct tt_tracee *tracee);

/* Takes over the links on a file that is no longer mapped. Their entries are left suspended. */
void tt_preattach_keep(struct tt_tracer *tracer, struct tt_tracee *tracee,
		       const struct tt_file_seen *gone);

bool tt_preattach_has(const struct tt_tracee *tracee, const struct tt_site_list *sites);

/* Gives up those that have waited too long, or whose file may come to hold other code. */
void tt_preattach_prune(struct tt_tracer *tracer, struct tt_tracee *tracee);

/* Tells the trace of those whose file came and went between two scans, so their records count. */
int tt_preattach_emit(struct tt_tracer *tracer, struct tt_tracee *tracee);
