/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Links many sites at once on a kernel without uprobe_multi, by way of tracefs events. */
#pragma once

#include "base/error.h"
#include "capture/uprobes/closer.h"
#include "capture/uprobes/uprobes.h"

struct tt_tracefs;

/* Also removes the events that dead sessions have left. @program is borrowed. */
int tt_tracefs_open(int program, struct tt_tracefs **out, struct tt_error *error);

/*
 * As tt_uprobes_link(). Links with one @key share an event, and so must have the same file, sites
 * and cookies.
 */
int tt_tracefs_link(struct tt_tracefs *tracefs, uint64_t key, const struct tt_uprobes *uprobes);

/* A link with @key is closed, or soon will be. */
void tt_tracefs_unlink(struct tt_tracefs *tracefs, uint64_t key);

/* Removes an event that has long had no link, since it pins its file. */
void tt_tracefs_expire(struct tt_tracefs *tracefs);

/* At the end: has @closer do the slow part of tt_tracefs_close(). */
void tt_tracefs_release(struct tt_tracefs *tracefs, struct tt_closer *closer);

/* With all links closed. */
void tt_tracefs_close(struct tt_tracefs **pointer);
