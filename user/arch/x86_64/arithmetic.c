/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The flags of CPUID that tell of arithmetic. F16C only converts, so it does not count. */
#include "arch/arithmetic.h"

#include <cpuid.h>

#define AMX_BF16 TT_BIT(22)    /* leaf 7.0, in edx */
#define AVX512_FP16 TT_BIT(23) /* likewise */
#define AVX512_BF16 TT_BIT(5)  /* leaf 7.1, in eax */
#define AMX_FP16 TT_BIT(21)    /* likewise */
/* Leaf 7.1, in edx. It loads both types as float32 at no cost, and libraries use that. */
#define AVX_NE_CONVERT TT_BIT(5)

struct leaf {
	unsigned int eax, ebx, ecx, edx;
};

static struct leaf read_leaf(unsigned int number, unsigned int part)
{
	struct leaf leaf = { 0 };

	__get_cpuid_count(number, part, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
	return leaf;
}

struct tt_arithmetic tt_host_arithmetic(void)
{
	struct leaf first = read_leaf(7, 0), second = read_leaf(7, 1);
	struct tt_arithmetic arithmetic = { 0 };

	if (read_leaf(1, 0).ecx & bit_FMA)
		arithmetic.vector_bits = first.ebx & bit_AVX512F ? 512 : 256;
	if (first.edx & AVX512_FP16 || second.eax & AMX_FP16 || second.edx & AVX_NE_CONVERT)
		arithmetic.types |= TT_HAS_FLOAT16;
	if (first.edx & AMX_BF16 || second.eax & AVX512_BF16 || second.edx & AVX_NE_CONVERT)
		arithmetic.types |= TT_HAS_BFLOAT16;
	return arithmetic;
}
