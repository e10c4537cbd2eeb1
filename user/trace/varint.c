/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "trace/varint.h"

uint64_t tt_cursor_get_any(struct tt_cursor *cursor, uint64_t most)
{
	const uint8_t *next = cursor->next;
	uint64_t number = 0;

	for (unsigned int shift = 0; shift < 64 && next < cursor->end; shift += 7) {
		uint64_t byte = *next++;

		number |= (byte & 0x7f) << shift;
		if (byte & 0x80)
			continue;
		if (number > most || (shift == 63 && byte > 1))
			break;
		cursor->next = next;
		return number;
	}
	cursor->next = next;
	cursor->failed = true;
	return 0;
}
