/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The probe specs and sites that explain records. Each is checked here, and then trusted. */
#pragma once

#include "base/map.h"
#include "base/names.h"
#include "trace/trace.h"

#define TT_NOT_BARE 0xff
#define TT_RECENT_SITES 4096

struct tt_known_spec {
	struct tt_probe_spec spec;
	uint32_t number;
	uint32_t fields;
	uint32_t space;			/* one number for each tier and label */
	uint32_t owners[TT_MAX_OWNERS]; /* the spaces that it yields to, or 0 */
	/* Most operands are just one of the values: its index, or else TT_NOT_BARE. */
	uint8_t bare[TT_OPERAND_COUNT];
};

struct tt_site_hook {
	const struct tt_known_spec *known;
	struct tt_hook hook;
	uint32_t op; /* the name that the plan gave it, or 0 */
};

struct tt_known_site {
	TT_VECTOR(struct tt_site_hook) hooks;
	struct tt_known_site *heap; /* has the hooks of the events of --heap; NULL for none */
	bool emulated;
	bool enters, exits;
	bool catches;
	bool marks;
	bool collects;
	bool beyond_ops; /* it has a hook of another event */
};

/* All zeros is empty. */
struct tt_definitions {
	struct tt_map specs; /* struct tt_known_spec by number */
	struct tt_map sites; /* struct tt_known_site by number */
	struct tt_names spaces;
	bool with_heap; /* the session had --heap: only then does it tell of such probes */
	/* Sites are numbered densely, so that these seldom collide, as the chains of a map do. */
	const struct tt_known_site *recent[TT_RECENT_SITES];
};

/* @fields, and the pairings that depend on any of them. */
uint32_t tt_fields_with_pairings(uint32_t fields);

int tt_definitions_add_spec(struct tt_definitions *definitions,
			    const struct tt_probe_spec_item *data);

/* @name, which may be NULL, goes into @op_names. */
int tt_definitions_add_hook(struct tt_definitions *definitions, const struct tt_hook_item *data,
			    const char *name, struct tt_names *op_names);

/* NULL if there is none. */
const struct tt_known_site *tt_definitions_site(struct tt_definitions *definitions,
						uint32_t number);

void tt_definitions_clear(struct tt_definitions *definitions);
