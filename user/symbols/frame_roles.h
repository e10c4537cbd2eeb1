/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Gives the frames of a sampled stack the roles that packs have for them, and names its ops. */
#pragma once

#include "symbols/unwinder.h"

struct tt_frame_role {
	enum tt_role role;
	const char *op; /* the name of an op, else NULL; it lasts as long as the roles do */
};

/* For one thread, and the frames of one unwinder. */
struct tt_frame_roles;

/* @catalog must outlast the roles. @ops chooses as for probes, but "none" is taken for "compute".
 */
int tt_frame_roles_create(const struct tt_catalog *catalog, enum tt_ops ops,
			  struct tt_frame_roles **roles);
void tt_frame_roles_free(struct tt_frame_roles **roles);

/* Fills in one of @found for each frame of @stack, which was unwound from @snapshot of @pid. */
void tt_find_native_roles(struct tt_frame_roles *roles, pid_t pid,
			  const struct tt_snapshot *snapshot, const struct tt_native_stack *stack,
			  struct tt_frame_role *found);

/* @innermost: it has called no other Python function. */
enum tt_role tt_find_python_role(struct tt_frame_roles *roles, const char *file,
				 const char *function, bool innermost);
