/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/data/vtables.h"

#include <stdio.h>

#include "binary/data/references.h"
#include "binary/elf/pointers.h"
#include "binary/names/mangling.h"

#define WORD sizeof(uint64_t)
#define DESTRUCTOR_SLOTS 2
#define MAX_BASES 256 /* damage can make a class its own base */
#define MAX_OBJECT_SIZE (INT64_C(1) << 32)
#define BASE_IS_VIRTUAL 1
#define BASE_OFFSET_SHIFT 8

enum inheritance {
	NO_CLASS,
	NO_BASE,
	ONE_BASE,
	MANY_BASES,
};

/* Kept under the address of its type_info. */
struct type {
	const char *mangled;
	enum inheritance inheritance;
};

struct vtable {
	const struct type *type;
	uint64_t address; /* of slot 0 */
	int64_t offset;	  /* of the part of the object that points to it */
	uint32_t length;  /* too great if an array of functions follows */
};

struct tt_classes {
	struct tt_binary *binary;
	struct tt_map types;
	TT_VECTOR(struct vtable) vtables;
};

/* Kept under the function's address. */
struct candidate {
	const struct type *type;
	const char *flaw;
};

struct search {
	const struct tt_classes *classes;
	const struct type *root;
	uint32_t slot;
	bool subclasses;
	struct tt_map candidates;
};

static const struct tt_pointer *pointer_at(const struct tt_classes *classes, uint64_t address)
{
	return tt_pointer_at(&classes->binary->pointers, address);
}

static uint64_t target_at(const struct tt_classes *classes, uint64_t address)
{
	const struct tt_pointer *pointer = pointer_at(classes, address);

	return pointer ? pointer->target : 0;
}

static const char *name_of_type(const struct tt_classes *classes, uint64_t type_info)
{
	uint64_t address = type_info ? target_at(classes, type_info + WORD) : 0;
	struct tt_bytes bytes = tt_binary_bytes(classes->binary, address, PF_R);

	if (!address || !bytes.size || !memchr(bytes.data, '\0', bytes.size))
		return "";
	/* GCC puts a star before the name of a class that is local to its source file. */
	return (const char *)bytes.data + (bytes.data[0] == '*');
}

/* A type_info is itself an object, whose class says how its bases are listed. */
static enum inheritance inheritance_of(const struct tt_classes *classes,
				       const struct tt_pointer *first)
{
	static const char *const names[] = {
		[NO_BASE] = "N10__cxxabiv117__class_type_infoE",
		[ONE_BASE] = "N10__cxxabiv120__si_class_type_infoE",
		[MANY_BASES] = "N10__cxxabiv121__vmi_class_type_infoE",
	};
	const char *name = "";

	if (!strncmp(first->symbol, "_ZTV", 4))
		name = first->symbol + 4;
	else if (tt_binary_bytes(classes->binary, first->target, PF_W).size)
		name = name_of_type(classes, target_at(classes, first->target - WORD));
	for (enum inheritance inheritance = NO_BASE; inheritance <= MANY_BASES; inheritance++)
		if (!strcmp(name, names[inheritance]))
			return inheritance;
	return NO_CLASS;
}

static int read_types(struct tt_classes *classes)
{
	tt_vector_each(pointer, &classes->binary->pointers) {
		enum inheritance inheritance = inheritance_of(classes, pointer);
		struct type *type;

		if (!inheritance)
			continue;
		type = tt_map_obtain(&classes->types, pointer->address, sizeof(*type));
		if (!type)
			return -ENOMEM;
		*type = (struct type){ name_of_type(classes, pointer->address), inheritance };
	}
	return 0;
}

static bool is_function(const struct tt_classes *classes, const struct tt_pointer *pointer)
{
	if (!pointer->target)
		return *pointer->symbol && strncmp(pointer->symbol, "_ZT", 3) != 0;
	if (!tt_binary_bytes(classes->binary, pointer->target, PF_X).size)
		return false;
	/* Older linkers put constants in the executable segment. */
	tt_vector_each(section, &classes->binary->sections)
		if (pointer->target - section->header.sh_addr < section->header.sh_size &&
		    section->header.sh_flags & SHF_EXECINSTR)
			return true;
	return false;
}

/* GCC leaves the destructors of an abstract class empty, wherever they are declared. */
static uint32_t measure(const struct tt_classes *classes, uint64_t address)
{
	uint32_t length = 0;

	for (uint32_t slot = 0, empty = 0; empty <= DESTRUCTOR_SLOTS; slot++) {
		const struct tt_pointer *pointer = pointer_at(classes, address + slot * WORD);
		uint64_t word;

		if (pointer && is_function(classes, pointer) && empty % DESTRUCTOR_SLOTS == 0)
			length = slot + 1;
		else if (pointer ||
			 !tt_binary_read_word(classes->binary, address + slot * WORD, &word) ||
			 word)
			break;
		else
			empty++;
	}
	return length;
}

/* Before slot 0 come the distance to the top of the object, and a pointer to the type_info. */
static int read_vtables(struct tt_classes *classes)
{
	tt_vector_each(pointer, &classes->binary->pointers) {
		struct vtable vtable = { .type = tt_map_find(&classes->types, pointer->target),
					 .address = pointer->address + WORD };
		uint64_t to_top;

		if (!vtable.type || pointer_at(classes, pointer->address - WORD) ||
		    !tt_binary_read_word(classes->binary, pointer->address - WORD, &to_top) ||
		    -to_top >= MAX_OBJECT_SIZE)
			continue;
		vtable.offset = (int64_t)-to_top;
		vtable.length = measure(classes, vtable.address);
		if (vtable.length && tt_vector_push(&classes->vtables, vtable))
			return -ENOMEM;
	}
	return 0;
}

int tt_classes_read(struct tt_binary *binary, struct tt_classes **classes)
{
	tt_cleanup(tt_classes_free) struct tt_classes *read = calloc(1, sizeof(*read));

	if (!read)
		return -ENOMEM;
	read->binary = binary;
	if (tt_read_pointers(binary) || read_types(read) || read_vtables(read))
		return -ENOMEM;
	*classes = TT_TAKE(read);
	return 0;
}

void tt_classes_free(struct tt_classes **classes)
{
	struct tt_classes *freed = TT_TAKE(*classes);

	if (!freed)
		return;
	tt_vector_clear(&freed->vtables);
	tt_map_clear(&freed->types);
	free(freed);
}

/* The demangler is offered a function that takes the class as its template argument. */
static const char *written_name(const struct type *type, struct tt_name_buffer *name)
{
	char symbol[sizeof(name->text)];

	snprintf(symbol, sizeof(symbol), "_Z1fI%sEvv", type->mangled);
	if (!tt_name_as_written(symbol, name) || strncmp(name->text, "f<", 2) != 0)
		return type->mangled;
	name->length = strlen(name->text) - 1;
	name->length -= name->text[name->length - 1] == ' ';
	name->text[name->length] = '\0';
	return name->text + 2;
}

static const struct type *find_type(const struct tt_classes *classes, const char *wanted)
{
	struct tt_name_buffer name;
	struct tt_name_words words;

	tt_words_of_pattern(wanted, &words);
	tt_map_each(const struct type, type, &classes->types)
		if (tt_words_admit(&words, type->mangled) &&
		    !strcmp(written_name(type, &name), wanted))
			return type;
	return NULL;
}

static int lower_end(void *context, const struct tt_unwind_record *code, uint64_t target)
{
	uint64_t *end = context;

	(void)code;
	*end = TT_MIN(*end, target);
	return 0;
}

/* Nothing marks the end of a vtable, but whatever follows it has its address taken somewhere. */
static int count_slots(const struct tt_classes *classes, const struct vtable *vtable)
{
	uint64_t end = vtable->address + vtable->length * WORD;

	tt_vector_each(pointer, &classes->binary->pointers)
		if (pointer->target > vtable->address && pointer->target < end)
			end = pointer->target;
	return tt_binary_find_references(classes->binary, vtable->address + 1, end, lower_end, &end)
		       ?: (int)((end - vtable->address) / WORD);
}

int tt_classes_count_slots(struct tt_classes *classes, const char *name)
{
	const struct type *type = find_type(classes, name);

	tt_vector_each(vtable, &classes->vtables)
		if (vtable->type == type && !vtable->offset)
			return count_slots(classes, vtable);
	return -ENOENT;
}

enum derivation {
	UNRELATED,
	DERIVED_VIRTUALLY, /* the root is a virtual base, at an offset that type_info omits */
	DERIVED,
};

/* Whether an object of @type holds one of the root class at @offset. */
/* NOLINTNEXTLINE(misc-no-recursion): @budget bounds it. */
static enum derivation derivation_of(const struct search *search, const struct type *type,
				     int64_t offset, int *budget)
{
	const struct tt_classes *classes = search->classes;
	enum derivation best = UNRELATED;
	uint64_t list, counts = 0;

	if (type == search->root)
		return offset == 0 || offset == INT64_MIN ? DERIVED : UNRELATED;
	if (!type || !search->subclasses || type->inheritance == NO_BASE || --*budget < 0)
		return UNRELATED;
	list = tt_map_key(type) + 2 * WORD;
	if (type->inheritance == ONE_BASE)
		return derivation_of(search, tt_map_find(&classes->types, target_at(classes, list)),
				     offset, budget);
	tt_binary_read_word(classes->binary, list, &counts);
	for (uint64_t i = 0; i < TT_MIN(counts >> 32, (uint64_t)MAX_BASES); i++) {
		uint64_t entry = list + WORD + i * 2 * WORD, flags = 0;
		const struct type *base = tt_map_find(&classes->types, target_at(classes, entry));
		enum derivation derivation;

		tt_binary_read_word(classes->binary, entry + WORD, &flags);
		if (flags & BASE_IS_VIRTUAL || offset == INT64_MIN)
			derivation = derivation_of(search, base, INT64_MIN, budget)
					     ? DERIVED_VIRTUALLY
					     : UNRELATED;
		else
			derivation = derivation_of(search, base,
						   offset - (uint32_t)(flags >> BASE_OFFSET_SHIFT),
						   budget);
		best = TT_MAX(best, derivation);
	}
	return best;
}

static enum derivation derivation_of_vtable(const struct search *search,
					    const struct vtable *vtable)
{
	int budget = MAX_BASES;

	return derivation_of(search, vtable->type, vtable->offset, &budget);
}

static int gather(struct search *search, const struct vtable *vtable)
{
	enum derivation derivation = derivation_of_vtable(search, vtable);
	const struct tt_pointer *pointer =
		pointer_at(search->classes, vtable->address + search->slot * WORD);
	struct candidate *candidate;

	if (derivation == DERIVED_VIRTUALLY) {
		candidate = tt_map_obtain(&search->candidates, tt_map_key(vtable->type),
					  sizeof(*candidate));
		if (!candidate)
			return -ENOMEM;
		*candidate = (struct candidate){ vtable->type, "its base is virtual" };
	}
	if (derivation != DERIVED || search->slot >= vtable->length || !pointer ||
	    !strncmp(pointer->symbol, "__cxa_", 6))
		return 0;
	candidate = tt_map_obtain(&search->candidates, pointer->target ?: pointer->address,
				  sizeof(*candidate));
	if (!candidate)
		return -ENOMEM;
	if (!candidate->type || vtable->type == search->root)
		candidate->type = vtable->type;
	if (!pointer->target)
		candidate->flaw = "it is in another file";
	return 0;
}

/* A default that a base provides, or a body that the linker folded, runs for other calls too. */
static void mark_shared(struct search *search, const struct vtable *vtable)
{
	const struct tt_pointer *pointer = pointer_at(search->classes, vtable->address - WORD);
	const struct tt_pointer *last = tt_vector_last(&search->classes->binary->pointers);
	struct search hierarchy = *search;

	hierarchy.subclasses = true;
	while (pointer++ < last && pointer->address < vtable->address + vtable->length * WORD) {
		struct candidate *candidate = tt_map_find(&search->candidates, pointer->target);
		enum derivation derivation =
			candidate ? derivation_of_vtable(&hierarchy, vtable) : UNRELATED;

		if (!candidate || derivation == DERIVED_VIRTUALLY)
			continue;
		if (!derivation || pointer->address != vtable->address + search->slot * WORD)
			candidate->flaw = "its code also serves an unrelated virtual function";
	}
}

int tt_classes_find_methods(struct tt_classes *classes, const char *name, uint32_t slot,
			    bool subclasses, tt_method_visitor *visit, void *context)
{
	struct search search = { classes, find_type(classes, name), slot, subclasses, { 0 } };
	struct tt_name_buffer buffer;
	int result = 0;

	if (!search.root)
		return 0;
	tt_vector_each(vtable, &classes->vtables)
		result = result ?: gather(&search, vtable);
	tt_vector_each(vtable, &classes->vtables)
		mark_shared(&search, vtable);
	tt_map_each(struct candidate, candidate, &search.candidates) {
		if (result)
			break;
		result = visit(context,
			       &(struct tt_method){ written_name(candidate->type, &buffer),
						    tt_map_key(candidate), candidate->flaw });
	}
	tt_map_clear(&search.candidates);
	return result;
}
