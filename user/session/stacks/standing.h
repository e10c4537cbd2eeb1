/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads where each thread of a process stands now, whether it runs or sleeps. */
#pragma once

#include "capture/snapshots.h"
#include "session/stacks/blocked.h"
#include "target/thread.h"

struct tt_standing {
	pid_t tid;
	struct tt_thread_state thread; /* its letter is 0 if it is gone */
	struct tt_thread_place place;  /* of a running one: its stack, and the GIL's flag */
	bool known, running;
};

typedef TT_VECTOR(struct tt_standing) tt_standings;

/* Set the symboliser and the inspector, and leave the rest zero. */
struct tt_standing_reader {
	struct tt_symbolizer *symbolizer;
	struct tt_blocked_process process;
	struct tt_snapshots *snapshots; /* loaded for the first thread that runs */
	bool refused;
	tt_standings *threads;
};

/* Fills in @threads, which have their tids, for the process that the reader has been given. */
int tt_standings_read(struct tt_standing_reader *reader, tt_standings *threads);

void tt_standing_reader_clear(struct tt_standing_reader *reader);
