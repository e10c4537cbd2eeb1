/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Which of the packs' probes and rules a function falls under. Most are matched by name as frames
 * turn up. A file is planned only for what names cannot tell, and only once a frame lies in it.
 */
#pragma once

#include "symbols/unwinder.h"

struct tt_role_match {
	const struct tt_probe *rule; /* NULL for none */
	const char *op;		     /* its name if it is one, as far as the function tells */
};

/* It lasts as long as the index. */
struct tt_role_matches {
	struct tt_role_match in[TT_PLACE_COUNT];
	bool system; /* it is of the libraries that every thread starts and sleeps in */
};

struct tt_role_index;

/* @catalog must outlast the index. */
int tt_role_index_create(const struct tt_catalog *catalog, enum tt_ops ops,
			 struct tt_role_index **index);
void tt_role_index_free(struct tt_role_index **index);

/* These never return NULL. @inner is the frame that @frame has called, or NULL. */
const struct tt_role_matches *tt_role_index_native(struct tt_role_index *index,
						   const struct tt_native_frame *frame,
						   const struct tt_native_frame *inner);
const struct tt_role_matches *tt_role_index_python(struct tt_role_index *index, const char *file,
						   const char *function);

/* The index's own copy of the name of an op of @rule; NULL if such ops are left out. */
const char *tt_role_index_op(struct tt_role_index *index, const struct tt_probe *rule,
			     const char *name);
