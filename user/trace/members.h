/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Stores any item but a record member by member, so that no struct's layout is in the file. */
#pragma once

#include "trace/trace.h"
#include "trace/varint.h"

/* Room for the largest item. */
union tt_item_room {
	struct tt_probe_spec_item spec;
	struct tt_hook_item hook;
};

/* Each byte of an item may be an element, with two small numbers before it. */
#define TT_MAX_MEMBERS_SIZE (sizeof(union tt_item_room) * TT_MAX_VARINT)

/* The size of this type's struct; 0 for a record, and for what is no type. */
size_t tt_members_size(enum tt_item_type type);

/* @out has room for TT_MAX_MEMBERS_SIZE more bytes. */
void tt_members_encode(enum tt_item_type type, const void *data, tt_buffer *out);

int tt_members_decode(enum tt_item_type type, struct tt_cursor *in, union tt_item_room *room);
