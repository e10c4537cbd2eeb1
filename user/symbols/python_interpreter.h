/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds CPython in an ELF file, and tells where the members of its structs lie. */
#pragma once

#include "base/error.h"
#include "bpf/python_records.h"

/*
 * The file @fd is read in the sandbox. The addresses are relative to
 * where the file's offset 0 would be, going by its first mapping of code. Fails with -ENOENT if the
 * file holds no interpreter, and otherwise if that is not one whose layout is known.
 */
int tt_interpreter_find(int fd, struct tt_python *python, struct tt_error *error);
