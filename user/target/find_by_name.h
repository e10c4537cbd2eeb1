/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds processes by the name that a user would call them. */
#pragma once

#include "target/process.h"

/*
 * Appends the processes, other than this one, that go by @name: as the kernel's short name, the
 * executable, argv[0], or the script that an interpreter runs. Any other argument is no name.
 */
int tt_find_by_name(const char *name, tt_pids *pids);

/* Fails, saying that no process goes by @name. */
int tt_no_such_name(const char *name, struct tt_error *error);
