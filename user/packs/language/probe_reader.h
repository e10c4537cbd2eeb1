/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include "packs/document.h"

/* Reads one element of "probes" into @probe, whose spec holds the pack's defaults already. */
int tt_probe_read(const struct tt_document *document, const cJSON *object, struct tt_probe *probe);

void tt_probe_clear(struct tt_probe *probe);
