/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Calls in which the ranks of a group exchange data, and which rank the others wait for. */
#pragma once

#include "model/schema.h"

/* A process's place in one group. */
struct tt_group_place {
	uint32_t rank;
	uint32_t size; /* 0 if the place is not known */
};

struct tt_collective_row {
	uint32_t pid;
	const char *name;
	uint64_t count, bytes, total_ns, worst_ns;
	uint64_t unsized, timed, failed;
	struct tt_group_place place; /* in the largest group that the process used */
};

struct tt_rank_row {
	uint32_t pid;
	const char *group;
	struct tt_group_place place;
	uint32_t traced;    /* ranks of its group, itself included */
	uint32_t first_pid; /* the lowest of theirs */
	uint64_t count, matched, last;
	uint64_t total_ns, waited_ns, awaited_ns;
	uint32_t tid; /* that called the group last */
};

struct tt_open_collective_row {
	uint32_t pid, tid;
	const char *name, *group;
	struct tt_group_place place;
	uint64_t start_ns;
};

/* Two processes with a connection between them. Each pair is listed both ways. */
struct tt_peer_row {
	uint32_t pid, peer;
};

bool tt_rank_is_straggler(const struct tt_report *report, const struct tt_rank_row *row);

extern const struct tt_schema_field tt_collective_fields[], tt_rank_fields[],
	tt_open_collective_fields[];
