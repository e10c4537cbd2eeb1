/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* One ELF file, which nobody vouches for: damage is an error or an empty answer, never a crash. */
#pragma once

#include <elf.h>

#include "base/error.h"

struct tt_binary;

/* Borrows @fd, which must stay open. Fails with -ENOEXEC on what is no ELF file of this machine. */
int tt_binary_open(int fd, struct tt_binary **binary, struct tt_error *error);

/* Where @offset of the file is loaded, by a segment that has all of @flags; or -ENOENT. */
int tt_binary_find_address(const struct tt_binary *binary, uint64_t offset, uint32_t flags,
			   uint64_t *address);

/* Where in the file the code at @address is, or -ENOENT. */
int tt_binary_find_offset(const struct tt_binary *binary, uint64_t address, uint64_t *offset);

/* What the file holds at @address, before any relocation. False if that is not in it. */
bool tt_binary_read_word(const struct tt_binary *binary, uint64_t address, uint64_t *word);

/* The address of its first code, less the offset of that in the file. */
uint64_t tt_binary_code_shift(const struct tt_binary *binary);

void tt_binary_close(struct tt_binary **binary);
