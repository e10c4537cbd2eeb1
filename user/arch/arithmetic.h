/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The floating-point arithmetic that a processor has. */
#pragma once

#include "base/common.h"

/* All zeros is unknown. Trace files hold these numbers. */
struct tt_arithmetic {
	uint32_t vector_bits; /* of its widest fused multiply-add; 0 if it has none */
	uint32_t types;	      /* as bits: the small types that it has instructions for */
};

enum tt_small_type {
	TT_HAS_FLOAT16 = TT_BIT(0),
	TT_HAS_BFLOAT16 = TT_BIT(1),
};

/* Of the processor that this runs on. */
struct tt_arithmetic tt_host_arithmetic(void);
