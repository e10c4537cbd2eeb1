/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Knows physical pages: which have been counted already, and which are no part of the RSS. */
#pragma once

#include "base/map.h"

struct tt_page_set {
	struct tt_map bitmaps;
	uint64_t *last_bitmap, last_key;
	int flags;	     /* /proc/kpageflags */
	uint64_t zero_frame; /* 0 if the kernel shows no frames to this process */
	bool failed;	     /* memory ran out */
};

/* Without @may_see_frames, it acts as if it lacked CAP_SYS_ADMIN. */
void tt_page_set_open(struct tt_page_set *set, bool may_see_frames);
void tt_page_set_empty(struct tt_page_set *set);
void tt_page_set_close(struct tt_page_set *set);

/* Whether page @number of @space is new. Space 0 is that of frames. It takes a bit for each. */
bool tt_page_set_add(struct tt_page_set *set, uint64_t space, uint64_t number);

/* These take a system call. */
bool tt_frame_is_zero(const struct tt_page_set *set, uint64_t frame);
bool tt_frame_is_hugetlb(const struct tt_page_set *set, uint64_t frame);
