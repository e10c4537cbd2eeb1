/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The bytes of a pause and of a direct call. */
#include "arch/spinning.h"

#include <string.h>

static bool skip_to(struct tt_bytes code, size_t *offset, const char *opcode, size_t length)
{
	for (; *offset + length <= code.size; ++*offset) {
		const uint8_t *found =
			memchr(code.data + *offset, *opcode, code.size - length - *offset + 1);

		if (!found)
			break;
		*offset = found - code.data;
		if (!memcmp(found, opcode, strlen(opcode)))
			return true;
	}
	return false;
}

bool tt_skip_to_pause(struct tt_bytes code, size_t *offset)
{
	return skip_to(code, offset, "\xf3\x90", 2);
}

bool tt_skip_to_call(struct tt_bytes code, size_t *offset, uint64_t *target)
{
	int32_t displacement;
	const size_t length = 1 + sizeof(displacement);

	if (!skip_to(code, offset, "\xe8", length))
		return false;
	memcpy(&displacement, code.data + *offset + 1, sizeof(displacement));
	*target = *offset + length + displacement;
	return true;
}
