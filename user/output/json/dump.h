/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writes a dump of threads as JSON. docs/reference/dump.md describes it. */
#pragma once

#include <stdio.h>

#include "model/dump.h"

void tt_dump_write_json(FILE *stream, const struct tt_dump *dump);
