/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A plan: where one pack puts probes in one file, and what it leaves out. */
#pragma once

#include "arch/architecture.h"
#include "base/names.h"
#include "binary/binary.h"
#include "binary/flow/jump.h"
#include "packs/pack.h"

/* One place to probe, for one function. Strings are numbers in the plan's names. */
struct tt_plan_point {
	uint64_t offset;
	uint64_t semaphore; /* of a static probe: its offset in the file, or 0 */
	int32_t depth;
	uint32_t flags; /* enum tt_hook_flag */
	uint32_t import;
	bool emulated;
	uint8_t condition; /* of a branch that counts only when it goes one way; else 0 */
	bool narrow, returns_zero;
	uint8_t anchor, result, stored; /* as in struct tt_site */
	uint8_t arguments[TT_ARGUMENT_REGISTERS];
	struct tt_jump jump; /* of an exit through a pointer that is to be followed */
};

struct tt_plan_function {
	uint32_t probe;
	uint32_t symbol;
	uint32_t name;
	uint32_t places;		   /* of its inputs, if they follow from its signature */
	uint32_t first_point, point_count; /* the entry, then the exits */
	uint32_t arguments;   /* of a static probe, each site of which is a function here */
	uint64_t destination; /* its offset, if it is one and all its exits are here; else 0 */
	int32_t members[TT_MAX_GETTERS]; /* what its probe's getters read at */
	uint32_t found_members;		 /* as bits */
};

enum tt_gap_kind {
	TT_GAP_CHOSEN,	/* the options leave it out */
	TT_GAP_MISSING, /* not in this file, though another may have it */
	TT_GAP_UNTIMED, /* every call is seen, but some end in a jump that hides their time */
	TT_GAP_FLAW,	/* here, but not all of it can be seen */
};

struct tt_plan_gap {
	uint32_t probe;
	uint32_t symbol;
	uint32_t reason;
	enum tt_gap_kind kind;
};

/* An entry of a probe's table. The probe's function may be in another file. */
struct tt_plan_entry {
	uint64_t key;
	uint32_t probe;
	uint32_t name;
};

/* Plain data, so that it can leave the sandbox. */
struct tt_plan {
	struct tt_names names;
	TT_VECTOR(struct tt_plan_function) functions;
	TT_VECTOR(struct tt_plan_point) points;
	TT_VECTOR(struct tt_plan_gap) gaps;
	TT_VECTOR(struct tt_plan_entry) entries;
};

/* A function to which those of @probe jump through a pointer, by its offset in the file. */
struct tt_plan_destination {
	uint64_t offset;
	uint64_t probe;
};

typedef TT_VECTOR(struct tt_plan_destination) tt_plan_destinations;

struct tt_plan_request {
	const struct tt_catalog *catalog;
	const struct tt_pack *pack;
	struct tt_module_name module;
	enum tt_ops ops;

	/*
	 * If set, the plan is for naming frames. A function has one point, its start, and is left
	 * out if its symbol tells what it is. The entries are the words of the probes'
	 * dictionaries, each with the number of the misspelt word for a key.
	 */
	bool for_frames;

	/*
	 * If set, the plan only tells which packs with nothing but heap probes have something to do
	 * in this file. Each gets an entry, with its number for a key. That takes no pack.
	 */
	bool finds_packs;

	/* If set, plan only the exits of this export, to which a function of @probe tail-jumps. */
	const char *import;
	uint32_t probe;

	/* If there are any, plan only their exits. That takes no pack. */
	tt_plan_destinations destinations;
};

/* The pack has nothing to do with this file after all. */
static inline bool tt_plan_is_empty(const struct tt_plan *plan)
{
	return !plan->functions.count && !plan->gaps.count;
}

/* The packs that a plan with @finds_packs has found. */
tt_pack_set tt_plan_found_packs(const struct tt_plan *plan);

void tt_plan_clear(struct tt_plan *plan);

/* The plans of all packs for one file. */
struct tt_listed_file {
	char *path;
	TT_VECTOR(struct tt_plan) plans;
};

/* What would be probed in a set of files, for showing. All zeros is empty. */
struct tt_plan_listing {
	TT_VECTOR(struct tt_listed_file) modules;
};

void tt_plan_listing_clear(struct tt_plan_listing *listing);
