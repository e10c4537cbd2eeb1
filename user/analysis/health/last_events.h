/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* How each process ended, what it did last, and what may set off a flight recorder. */
#pragma once

#include "analysis/analysis.h"
#include "analysis/core/call.h"

struct tt_last_event {
	uint64_t time, id, bytes;
	uint32_t thread, op, stack;
	uint8_t event;
	bool has_id, has_bytes;
};

/* Of one process. All zeros is one that has done nothing. */
struct tt_end {
	struct tt_command_outcome outcome;
	uint64_t ended_at;
	bool failing;	/* the call that is ending is an allocation that failed */
	bool triggered; /* its last events stay those before the trigger */
	uint64_t count;
	struct tt_last_event events[TT_LAST_EVENTS];
};

struct tt_alarms {
	uint32_t raised; /* of enum tt_trigger */
	struct tt_trigger_item latest;
};

/* An allocation is noted as it returns, with its block; any other call as it is entered. */
void tt_ends_enter(const struct tt_hit *hit, const struct tt_call *call);
void tt_ends_leave(const struct tt_hit *hit, const struct tt_call *call, enum tt_ending ending);

void tt_ends_failed_alloc(const struct tt_hit *hit, const struct tt_call *call);
void tt_ends_double_free(const struct tt_hit *hit, uint64_t time);
void tt_ends_put_exit(struct tt_process *process, const struct tt_record *record);

/* Its probes came out at @time. If it lived on, what it did until then was not its last. */
void tt_ends_look_away(struct tt_process *process, uint64_t time);

/* The process is gone. It is @named by the user, or else a descendant. */
void tt_ends_bury(struct tt_analysis *analysis, const struct tt_process *process, bool named);

int tt_ends_put_trigger(struct tt_analysis *analysis, const struct tt_item *item);
int tt_ends_put_past(struct tt_analysis *analysis, const struct tt_item *item);

int tt_ends_report(const struct tt_analysis *analysis, const struct tt_process *process,
		   struct tt_report *report, struct tt_process_row *row);
