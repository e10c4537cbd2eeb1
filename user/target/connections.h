/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads which processes have the two ends of a TCP connection, from /proc alone. */
#pragma once

#include "target/process.h"

#define TT_MAX_DESCRIPTORS 4096 /* of a process; a group's connections are among its first */

struct tt_connection_end {
	uint64_t inode, network;
	uint64_t key, other_key; /* the second is the key of the other end; 0 if it has none */
	pid_t pid;
};

typedef TT_VECTOR(struct tt_connection_end) tt_connection_ends;

/* Appends the sockets of @pid. A process that is gone has none. */
int tt_connections_add(tt_connection_ends *ends, pid_t pid);

typedef int tt_connection_visitor(void *context, pid_t pid, pid_t peer);

/* Visits each connection between two of those processes, from both ends. */
int tt_connections_match(tt_connection_ends *ends, tt_connection_visitor *visit, void *context);
