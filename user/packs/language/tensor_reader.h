/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the keys of a probe that say what a tensor looks like, or where those of a call are. */
#pragma once

#include "packs/language/reader.h"

/* @probe has its other keys already. */
int tt_tensor_keys_read(struct tt_reader *reader, const struct tt_scope *scope,
			struct tt_probe *probe);
