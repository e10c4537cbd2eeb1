/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/flow/restartable.h"

#include <linux/rseq.h>

#include "binary/elf/pointers.h"

int tt_read_restartable(struct tt_binary *binary)
{
	const struct tt_section *section;

	if (binary->has_restartable)
		return 0;
	/* By convention, so that debuggers can step over them. */
	section = tt_binary_section_named(binary, "__rseq_cs");
	if (section && tt_read_pointers(binary))
		return -ENOMEM;
	for (size_t at = 0; section && at + sizeof(struct rseq_cs) <= section->bytes.size;
	     at += sizeof(struct rseq_cs)) {
		const struct tt_pointer *pointer = tt_pointer_at(
			&binary->pointers,
			section->header.sh_addr + at + offsetof(struct rseq_cs, start_ip));
		struct rseq_cs sequence;
		uint64_t start;

		memcpy(&sequence, section->bytes.data + at, sizeof(sequence));
		start = pointer ? pointer->target : sequence.start_ip;
		if (tt_vector_push(&binary->restartable,
				   (struct tt_range){ start, start + sequence.post_commit_offset }))
			return -ENOMEM;
	}
	binary->has_restartable = true;
	return 0;
}

bool tt_is_restartable(const struct tt_binary *binary, uint64_t address)
{
	tt_vector_each(range, &binary->restartable)
		if (tt_range_holds(*range, address))
			return true;
	return false;
}
