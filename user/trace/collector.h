/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a collector inside the target says of itself, as the "state" of the event "collector".
 * A server may run with an old one for months, so the numbers never change.
 */
#pragma once

/* A process has a live collector if it has this thread. A forked child has only the library. */
#define TT_COLLECTOR_THREAD "tensortap-timer"

/* Has the driver load it. --device-timing sets this in tensortap, for the command to inherit. */
#define TT_COLLECTOR_VARIABLE "CUDA_INJECTION64_PATH"

enum tt_collector_state {
	TT_COLLECTOR_IDLE,

	/* Repeated while it is switched on. It missed "start" to "end"; "size" is its time. */
	TT_COLLECTOR_RUNNING,
	TT_COLLECTOR_STOPPED, /* all its records have been handed over */

	/* Flaws in a run. */
	TT_COLLECTOR_DROPPED,
	TT_COLLECTOR_DISPLACED,
	TT_COLLECTOR_CLOCK_JUMPED,

	/* It stands aside, and repeats why. "size" is the version, or the error. */
	TT_COLLECTOR_BUSY,
	TT_COLLECTOR_NO_LIBRARY, /* until the process loads one */
	TT_COLLECTOR_WRONG_VERSION,
	TT_COLLECTOR_REFUSED,
	TT_COLLECTOR_OTHER_UNITS,
	TT_COLLECTOR_STATE_COUNT
};
