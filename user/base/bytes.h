/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A view of memory that someone else owns. */
#pragma once

#include "base/common.h"

struct tt_bytes {
	const uint8_t *data;
	size_t size;
};
