/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "session/process/tracee.h"
#include "target/cgroup.h"
#include "target/command.h"
#include "target/sideband.h"

/* The processes of a session, as they are named, born, changed and gone. */
struct tt_process_table {
	struct tt_tracer *tracer;
	struct tt_map tracees; /* by pid */
	struct tt_command command;
	struct tt_hold *hold; /* NULL without a command */
	struct tt_cgroup cgroup;
	struct tt_sideband sideband;
	uint32_t last_number;
	uint64_t lost_notices;
	uint64_t followed_at; /* when the notices were last dealt with */
	uint64_t sampled_at;  /* see residents.h */
	bool attached;
	bool behind; /* the last tt_process_table_follow() left work for the next */
	int exits;   /* an epoll descriptor, readable when a tracee has exited */
};

/* Work that can wait is put off from @deadline on (0 for none), or once @wake_fd is readable. */
struct tt_patience {
	uint64_t deadline;
	int wake_fd;
};

#define TT_ENDLESS_PATIENCE ((struct tt_patience){ .wake_fd = -1 })

/* Finds the targets that the tracer's options name, or forks the command without starting it. */
int tt_process_table_open(struct tt_process_table *family, struct tt_tracer *tracer,
			  struct tt_error *error);

/* Adds a running process. It is an error for one that is @named to be gone. */
int tt_process_table_add(struct tt_process_table *family, pid_t pid, bool named,
			 struct tt_error *error);

int tt_process_table_add_descendants(struct tt_process_table *family, struct tt_error *error);

/* Adds the process of a fork or a join. @fields are those that its parent's probes feed. */
int tt_process_table_add_noticed(struct tt_process_table *family, const struct tt_notice *notice,
				 uint32_t fields);

/* Tells the trace of @tracee, or of its new name. */
int tt_process_table_announce(struct tt_process_table *family, const struct tt_tracee *tracee);

/* Tells the trace of its end, and forgets it. Its last records must have been drained. */
int tt_process_table_bury(struct tt_process_table *family, struct tt_tracee *tracee);

/* Whether no target is left, and none can come. */
bool tt_process_table_is_over(const struct tt_process_table *family);

void tt_process_table_close(struct tt_process_table *family);

/* following.c */
int tt_process_table_attach(struct tt_process_table *family, struct tt_error *error);

/* With the window open: starts the command if it has not run yet, and holds it for its links. */
int tt_process_table_start(struct tt_process_table *family, struct tt_error *error);

/* Deals with the notices and the exits since the last call. */
int tt_process_table_follow(struct tt_process_table *family, struct tt_patience patience,
			    struct tt_error *error);

/* Puts back the probes that @level allows. */
int tt_process_table_raise(struct tt_process_table *family, enum tt_level level,
			   struct tt_error *error);

/* With the ring drained: see shortage.h. */
int tt_process_table_keep_room(struct tt_process_table *family, struct tt_error *error);

/* How long the next call of those two can wait. */
uint64_t tt_process_table_patience(const struct tt_process_table *family);

/* With the window closed, and no more holds asked for. */
int tt_process_table_detach(struct tt_process_table *family, struct tt_error *error);
