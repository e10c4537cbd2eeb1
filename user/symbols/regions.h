/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Knows what code a process has at which addresses, and for a while what it had. */
#pragma once

#include "packs/pack.h"
#include "symbols/images.h"

enum tt_region_kind {
	TT_REGION_FILE,
	TT_REGION_VDSO,
	TT_REGION_GENERATED,
	TT_REGION_PROBE, /* where the kernel runs the instructions that probes have displaced */
};

struct tt_region {
	uint64_t start, end, offset, inode;
	uint64_t first_seen, last_seen;
	uint64_t gone_at;	/* when it was first missed, or 0 */
	struct tt_image *image; /* of a file or the vDSO */
	enum tt_region_kind kind;
	bool own, interpreter, runtime, executable;
};

typedef TT_VECTOR(struct tt_region) tt_region_list;

struct tt_regions {
	pid_t pid;
	const struct tt_catalog *catalog;
	tt_region_list files, others; /* sorted */
	tt_region_list gone;	      /* oldest first */
	uint64_t seen_at;	      /* the files were read after this */
	uint64_t read_at;	      /* and the others */
};

/* A span of time in which a process has unmapped no code. Zeros leave its ends open. */
struct tt_quiet_span {
	uint64_t from, until;
};

/* Takes in the files that are mapped now, in the order of their addresses. */
void tt_regions_learn(struct tt_regions *regions, struct tt_images *images,
		      const tt_mappings *mappings);

/* The same from /proc, and with the code of no file. It moves all regions. */
void tt_regions_read(struct tt_regions *regions, struct tt_images *images);

/* One that was never seen within @span may be another that has had the same address. */
const struct tt_region *tt_region_at(const struct tt_regions *regions, uint64_t address,
				     uint64_t time, struct tt_quiet_span span);

void tt_regions_clear(struct tt_regions *regions, struct tt_images *images);
