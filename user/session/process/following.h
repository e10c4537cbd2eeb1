/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Keeps the process table, and the links, in step with forks, execs, mappings and exits. */
#pragma once

#include "session/process/process_table.h"

/* Work that can wait is put off from @deadline on (0 for none), or once @wake_fd is readable. */
struct tt_cutoff {
	uint64_t deadline;
	int wake_fd;
};

#define TT_NO_CUTOFF ((struct tt_cutoff){ .wake_fd = -1 })

bool tt_cutoff_is_reached(struct tt_cutoff cutoff);

/* Only notes the time, for the next update. Exits noted after the capture's end are not in it. */
void tt_following_note_exits(struct tt_process_table *table);

/* Scans all processes. From now on, each change is followed by a scan. */
int tt_following_attach(struct tt_process_table *table, struct tt_error *error);

/* With the window open: starts the command if it has not run yet, and holds it for its links. */
int tt_following_start(struct tt_process_table *table, struct tt_error *error);

/* Deals with the notices and the exits since the last call. */
int tt_following_update(struct tt_process_table *table, struct tt_cutoff cutoff,
			struct tt_error *error);

/* With the window closed, and no more holds asked for. */
int tt_following_detach(struct tt_process_table *table, struct tt_error *error);

/* Removes the processes that waited for their last samples, once sampling has finished. */
int tt_following_remove_exited(struct tt_process_table *table, struct tt_error *error);
