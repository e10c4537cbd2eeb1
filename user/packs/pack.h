/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * Packs as they are once read, and which of them a module concerns. docs/reference/packs.md is the
 * format. Every string here belongs to one of the catalog's documents.
 */
#pragma once

#include "base/vector.h"
#include "packs/formula.h"
#include "packs/probe_spec.h"
#include "packs/roles.h"
#include "packs/tensors/script.h"
#include "tensortap.h"

/* A dictionary made from a module's own strings, for names that a symbol spells otherwise. */
struct tt_spelling {
	const char *strings, *from, *to;
};

struct tt_layout {
	uint32_t length; /* of the class's vtable, or 0 for any */
	uint32_t slot;
};

/* How to find a function that has no symbol. The probe's symbols are then classes or strings. */
struct tt_locator {
	enum {
		TT_LOCATOR_SYMBOL,
		TT_LOCATOR_CLASS,
		TT_LOCATOR_STRING,
		TT_LOCATOR_TABLE, /* its slot is that of the one layout */
		TT_LOCATOR_PAUSE, /* every function with a loop that spins; only for a role */
		TT_LOCATOR_TEXT,  /* no function, but a sign of some */
	} kind;
	bool subclasses;
	TT_VECTOR(struct tt_layout) layouts;
};

/* What a probe looks for, to go before the name. */
static inline const char *tt_locator_noun(const struct tt_locator *locator)
{
	if (locator->kind == TT_LOCATOR_CLASS)
		return "a known layout of the class";
	if (locator->kind == TT_LOCATOR_TABLE)
		return "the function that is listed as";
	return locator->kind == TT_LOCATOR_STRING ? "the function that refers to" : "the function";
}

struct tt_name_table_entry {
	uint64_t key;
	const char *name;
};

/* Names for the values of a probe's key: from the target's own array, or else from the pack. */
struct tt_name_table {
	const char *function; /* a pattern for the function that indexes the array */
	TT_VECTOR(struct tt_name_table_entry) entries;
};

#define TT_MAX_GETTERS 3

/* A function whose code shows where a member lies. Its name has no terminator. */
struct tt_getter {
	const char *name;
	int length;
};

struct tt_probe {
	tt_strings symbols;  /* patterns */
	tt_strings modules;  /* if empty, the pack's */
	tt_strings unless;   /* it is not wanted in a file that has one of these functions */
	tt_strings requires; /* nor in one that has none of these, if there are any */
	const char *name;    /* with "$1" for a star; NULL for the symbol, or if the name is read */
	const char *group;   /* alternatives: one of a group must be found */
	const char *unprobed_file; /* if set, why its modules hide ops; it then seeks no function */
	const char *instance_of;   /* a Python class, with its module */
	tt_strings inner_under;	   /* Python functions, which show that such a call is under way */
	struct tt_spelling spelling;
	struct tt_locator locator;
	struct tt_name_table table;
	bool usdt;     /* the symbols are "provider:name" of static probes */
	bool switches; /* its semaphore switches a collector on */
	bool optional;
	bool secondary;	  /* its modules are no sign of the runtime */
	bool tail_callee; /* it stands on the function that its symbol ends by jumping to */
	bool innermost;	  /* it calls no other probed function of its kind */
	bool needs_exit;

	/* What the function means in a sampled stack. */
	uint8_t role;  /* enum tt_role */
	uint8_t place; /* enum tt_role_place */
	bool is_rule;  /* it is one of the pack's "roles", and is never attached */
	tt_strings
		python_files; /* patterns; if there are any, the symbols are Python's functions */

	struct tt_probe_spec spec;
	struct tt_fetch fetches[TT_MAX_VALUES];
	uint8_t fetch_count;
	struct tt_getter getters[TT_MAX_GETTERS];
	uint8_t members[TT_MAX_VALUES][TT_MAX_LOADS]; /* the getter that a load adds, from 1 */
	struct tt_attachment attachment;
	struct tt_tensor_scripts tensors;
};

/* Whether the name of a frame is enough to tell that it is one of the probe's functions. */
static inline bool tt_probe_is_found_by_name(const struct tt_probe *probe)
{
	return probe->locator.kind == TT_LOCATOR_SYMBOL && !probe->tail_callee;
}

/* What the pack's author has to say about a field. */
struct tt_caveat {
	enum tt_field field;
	enum tt_status status;
	const char *reason;
};

struct tt_op_formula {
	const char *op; /* a pattern */
	struct tt_formula formula;
};

struct tt_pack {
	const char *name;
	const char *remedy; /* for its heap, when that keeps freed memory; or NULL */
	tt_strings modules;
	tt_strings uses;
	tt_strings detect; /* the pack applies to a main program that has one of these functions */
	tt_strings metadata_ops, ignored_ops;
	tt_strings heavy_ops; /* their inputs are read without --shapes too */
	tt_strings thread_stream_symbols;
	tt_strings python_packages; /* whose lines say little of the program that calls them */
	TT_VECTOR(struct tt_caveat) caveats;
	TT_VECTOR(struct tt_op_formula) formulas;
	TT_VECTOR(struct tt_probe) roles;
	bool complete;	    /* it names all the allocators of its runtime */
	bool ends_at_jumps; /* its calls are not followed through a pointer */
	bool helper;	    /* no runtime: it is attached only for a pack that uses it */
	bool has_heap;	    /* some of its probes need --heap */
	bool heap_only;	    /* all do, which makes it a helper that any process gets */
	bool labels_only;   /* a helper with no other probes, which any process gets too */
	bool companion;	    /* it has only collectives, and another runtime may just load it */
	bool arenas;	    /* its modules map those of Python's objects */
	uint32_t first_probe, probe_count;
};

#define TT_MAX_PACKS 64

/* All the packs of a session. A probe's index here is the number of its spec. */
struct tt_catalog {
	TT_VECTOR(struct tt_pack) packs;
	TT_VECTOR(struct tt_probe) probes;
	TT_VECTOR(struct cJSON *) documents;
	bool with_heap; /* else no module is wanted by the probes that need --heap */
	bool with_shapes;

	/* If set before loading, it is told of what is valid in a pack, but may be a mistake. */
	void (*warn)(void *context, const char *message);
	void *context;
};

const struct tt_pack *tt_catalog_find(const struct tt_catalog *catalog, const char *name);

/* Frees @pack, whose probes must be the catalog's last. */
void tt_catalog_drop(struct tt_catalog *catalog, struct tt_pack *pack);
void tt_catalog_clear(struct tt_catalog *catalog);

/* A module, as packs name it. */
struct tt_module_name {
	const char *file; /* without its folder */
	bool executable;  /* the main program, which "$exe" stands for */
	bool searched;	  /* for allocators, so that "$any" stands for it */
};

/* It needs --heap, which was not given. */
bool tt_probe_is_off(const struct tt_catalog *catalog, const struct tt_probe *probe);

bool tt_probe_wants(const struct tt_catalog *catalog, const struct tt_probe *probe,
		    const struct tt_module_name *module);

/* The second asks for its secondary probes, which are only for a process that has the pack. */
bool tt_pack_wants(const struct tt_catalog *catalog, const struct tt_pack *pack,
		   const struct tt_module_name *module);
bool tt_pack_also_wants(const struct tt_catalog *catalog, const struct tt_pack *pack,
			const struct tt_module_name *module);

bool tt_strings_match(const tt_strings *patterns, const char *text);

/* Packs, by their index in the catalog. */
typedef uint64_t tt_pack_set;
#define TT_PACK_BIT(index) (UINT64_C(1) << (index))

tt_pack_set tt_catalog_wanting(const struct tt_catalog *catalog,
			       const struct tt_module_name *module);

/* Those of @packs that want it for their secondary probes. */
tt_pack_set tt_catalog_also_wanting(const struct tt_catalog *catalog, tt_pack_set packs,
				    const struct tt_module_name *module);

/* Those of @packs that are no helpers. */
tt_pack_set tt_catalog_runtimes(const struct tt_catalog *catalog, tt_pack_set packs);

/* Those by which a process is known: without companions, unless there are no others. */
tt_pack_set tt_catalog_main_runtimes(const struct tt_catalog *catalog, tt_pack_set packs);

/* The helper packs for a process with these runtimes: those that they use, and those of all. */
tt_pack_set tt_catalog_helpers(const struct tt_catalog *catalog, tt_pack_set runtimes);
