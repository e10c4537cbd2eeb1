/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The table of the processes that a session traces, with the command that it has launched. */
#pragma once

#include "session/sources/sources.h"
#include "target/cgroup.h"
#include "target/command.h"
#include "target/sideband.h"

struct tt_process_table {
	struct tt_tracer *tracer;
	struct tt_sources *sources;
	struct tt_map tracees; /* by pid */
	struct tt_command command;
	struct tt_hold *hold; /* NULL without a command */
	struct tt_cgroup cgroup;
	struct tt_sideband sideband;
	uint32_t last_number;
	uint64_t lost_notices;
	uint64_t followed_at; /* when the notices were last dealt with */
	bool attached;
	bool behind; /* the last tt_following_update() left work for the next */
	int exits;   /* an epoll descriptor, readable when a tracee has exited */
};

void tt_process_table_open(struct tt_process_table *table, struct tt_tracer *tracer,
			   struct tt_sources *sources);

/* Adds a running process. It is an error for one that is @named to be gone. */
int tt_process_table_add(struct tt_process_table *table, pid_t pid, bool named,
			 struct tt_error *error);

int tt_process_table_add_descendants(struct tt_process_table *table, struct tt_error *error);

/* Adds the process of a fork or a join. @fields are those that its parent's probes feed. */
int tt_process_table_add_noticed(struct tt_process_table *table, const struct tt_notice *notice,
				 uint32_t fields);

/* Tells the trace of @tracee, or of its new name. */
int tt_process_table_announce(struct tt_process_table *table, const struct tt_tracee *tracee);

/* Tells the trace of its end, and forgets it. Its last records must have been drained. */
int tt_process_table_remove(struct tt_process_table *table, struct tt_tracee *tracee);

/* Whether no target is left, and none can come. */
bool tt_process_table_is_over(const struct tt_process_table *table);

void tt_process_table_close(struct tt_process_table *table);
