/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Writes a dump of threads as text, with one entry for threads that stand at the same place. */
#pragma once

#include "model/dump.h"
#include "output/writer/page.h"

void tt_dump_write_text(struct tt_page *page, const struct tt_dump *dump);
