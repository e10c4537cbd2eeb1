/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Copies a target's string of wchar_t into a record as UTF-8, like any other string. */
#pragma once

#include "bpf/state.h"

#define WIDE_CHARACTERS (TT_LONG_ATTACHMENT / 4 - 1)

#pragma clang diagnostic ignored "-Wgnu-variable-sized-type-not-at-end"
struct long_record {
	struct tt_record record;
	__u8 rest[TT_MAX_VALUES * sizeof(__u64) + TT_LONG_ATTACHMENT];
};

/*
 * Returns 1 for a character, 0 at the end, or -1. It is global, and keeps the length in the record,
 * so that the verifier checks it once and not for each length.
 */
__noinline int append_wide_character(struct long_record *into, __u64 address)
{
	__u32 code, size, bytes;
	__u64 at;

	if (!into || bpf_probe_read_user(&code, sizeof(code), (void *)address))
		return -1;
	at = into->record.count * sizeof(__u64) + into->record.attached;
	barrier_var(at);
	if (!code || at > sizeof(into->rest) - sizeof(bytes))
		return 0;
	code = code > 0x10ffff ? 0xfffd : code;
	size = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4;
	/* All four bytes, first lowest; a shorter form is their tail with another lead. */
	bytes = code >> 18 | (code >> 12 & 0x3f) << 8 | (code >> 6 & 0x3f) << 16 |
		(code & 0x3f) << 24 | 0x80808080;
	bytes = size == 1 ? code : bytes >> 8 * (4 - size) | (0xf00 >> size & 0xff);
	for (int i = 0; i < sizeof(bytes); i++)
		into->rest[at + i] = bytes >> 8 * i;
	into->record.attached += size;
	return 1;
}

/* Returns the bytes copied, or a negative number. */
static __always_inline long copy_wide_string(struct long_record *into, __u64 address)
{
	int result = 1;

	for (int i = 0; i < WIDE_CHARACTERS && result > 0; i++)
		result = append_wide_character(into, address + i * sizeof(__u32));
	return result < 0 ? -1L : (long)into->record.attached;
}
