/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads a site back from the target, since the kernel may accept a link and never place it. */
#pragma once

#include "base/map.h"
#include "target/mappings.h"

/* One site of a link that is about to be made. */
struct tt_attach_check {
	pid_t pid;
	const struct tt_mapping *mapping; /* the one that holds the site; NULL if none does */
	uint64_t address;
	bool inherited; /* it had a breakpoint already, as a forked child does */
};

/* @file is one of @mappings, and @offset a site in it. */
struct tt_attach_check tt_attach_check_before(pid_t pid, const tt_mappings *mappings,
					      const struct tt_mapping *file, uint64_t offset);

/*
 * With the link made: why it cannot fire, or NULL. @birth_times is the session's memory of the
 * files on which breakpoints were seen to land.
 */
const char *tt_attach_check_obstacle(const struct tt_attach_check *check, int file,
				     struct tt_map *birth_times);
