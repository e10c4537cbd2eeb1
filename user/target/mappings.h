/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Lists the code that a process has mapped from files, and opens those files. */
#pragma once

#include "target/process.h"

struct tt_mapping {
	uint64_t start, end, offset;
	uint64_t device, inode;
	char *path; /* as the process sees it; the name may be gone, or another file's by now */
	const char *file; /* the path's last part */
	bool executable;  /* the main program */
	int held;	  /* a descriptor of the file, if that is above 0 */
};

/* For any two things that have a device and an inode. */
#define TT_SAME_FILE(a, b) ((a)->device == (b)->device && (a)->inode == (b)->inode)

typedef struct {
	struct tt_mapping *items;
	size_t count, capacity;
	uint64_t read_at; /* they were read after this time */
} tt_mappings;

/* A process that is exiting has none. */
int tt_mappings_read(pid_t pid, tt_mappings *mappings, struct tt_error *error);
/* Also lists code of no file. That has no inode, and its path is "" or a name such as "[vdso]". */
int tt_mappings_read_all(pid_t pid, tt_mappings *mappings, struct tt_error *error);
void tt_mappings_clear(tt_mappings *mappings);

/* Whether some file is mapped at just these addresses. */
bool tt_mapping_exists(pid_t pid, uint64_t start, uint64_t end);

/* NULL if none holds @address. */
const struct tt_mapping *tt_mapping_at(const tt_mappings *mappings, uint64_t address);

/* The first that is of this file, or NULL. */
const struct tt_mapping *tt_mapping_of(const tt_mappings *mappings, uint64_t device,
				       uint64_t inode);

/* Opens the very file that is mapped, in whatever namespace. Fails with -ENOENT once unmapped. */
int tt_mapping_open(pid_t pid, const struct tt_mapping *mapping);

/* Keeps the file open until the mappings are cleared, so that it can be opened after an exit too.
 */
bool tt_mapping_hold(pid_t pid, struct tt_mapping *mapping);
