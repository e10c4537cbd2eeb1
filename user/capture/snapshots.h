/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Takes one sample of each of some running threads, without stopping them. */
#pragma once

#include <sys/types.h>

#include "base/common.h"
#include "bpf/snapshot_records.h"

struct tt_snapshots;

/* @take gets each TT_RECORD_PYTHON_CODE, and each record with a struct tt_thread_snapshot. */
int tt_snapshots_open(int (*take)(void *context, const struct tt_record *record), void *context,
		      struct tt_snapshots **out);

/* Asks for a snapshot of @tid, as soon as it runs. @python may be NULL. */
int tt_snapshots_ask(struct tt_snapshots *snapshots, uint32_t process,
		     const struct tt_python *python, pid_t tid);

/* Passes on what has come, after waiting at most @milliseconds for some. */
int tt_snapshots_poll(struct tt_snapshots *snapshots, int milliseconds);

/* Gives up on those that were asked for. */
void tt_snapshots_cancel(struct tt_snapshots *snapshots);

void tt_snapshots_close(struct tt_snapshots **snapshots);
