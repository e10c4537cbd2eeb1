/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Finds the processes that have a runtime, among all that can be seen. It works on a thread of its
 * own: a look at an unknown process may have to parse its program or wait for its locks, and the
 * ring cannot wait for that.
 */
#pragma once

#include <sys/types.h>

#include "packs/pack.h"

struct tt_discovery;

struct tt_discovered {
	pid_t pid;
	int failure; /* if not 0, there is no telling whether it has a runtime */
};

/* @catalog is borrowed. */
int tt_discovery_start(const struct tt_catalog *catalog, struct tt_discovery **out,
		       struct tt_error *error);

/* Readable when a process has been found. */
int tt_discovery_fd(const struct tt_discovery *discovery);

/* A process is found again whenever it maps more code. */
bool tt_discovery_next(struct tt_discovery *discovery, struct tt_discovered *found);

void tt_discovery_stop(struct tt_discovery **pointer);
