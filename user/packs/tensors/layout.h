/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Decides whether a pack's layout of tensors holds for a build. */
#pragma once

#include "binary/binary.h"
#include "packs/pack.h"

/* Fails with -ENOENT, and says why, if the code of an accessor does not bear it out. */
int tt_layout_confirm(struct tt_binary *binary, const struct tt_probe *layout,
		      struct tt_error *error);
