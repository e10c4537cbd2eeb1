/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Compiles "instance_of" and "inner_under" into a value that bpf/python_call.h works out. */
#pragma once

#include "base/error.h"
#include "packs/pack.h"

/* The probe gets it as its "state", and a "when" that follows from it. */
int tt_compile_python_call(struct tt_probe *probe, struct tt_error *error);
