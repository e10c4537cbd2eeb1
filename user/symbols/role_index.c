/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "symbols/role_index.h"

#include <limits.h>
#include <stdio.h>

#include "binary/names/mangling.h"
#include "packs/planner/dictionary.h"
#include "packs/planner/plan_sandbox.h"

#define MAX_FUNCTIONS (1 << 16) /* whose matches are remembered, with those of Python */
#define MAX_OP_NAMES (1 << 14)
#define MAX_MODULES (1 << 14)

/* What only a file's contents say about one pack. */
struct planned_pack {
	bool asked;
	struct tt_plan plan;
};

struct module {
	struct tt_module_name name; /* with no file, it stands for any */
	int fd;			    /* borrowed from the frame that is being looked up */
	bool system;
	TT_VECTOR(uint32_t) rules;  /* those that want it, in order */
	struct tt_map plans;	    /* by pack */
	struct tt_map dictionaries; /* by rule */
	struct tt_map functions;    /* their matches, by offset or by the number of their name */
};

struct tt_role_index {
	/*
	 * Shallow copies of the packs. The probes of each are its rules and then its probes that
	 * have a role, so that the planner can search for both.
	 */
	struct tt_catalog view;
	enum tt_ops ops;
	struct tt_map modules; /* by the number of their text */
	struct tt_map python;  /* matches, by the numbers of a file and a function */
	struct tt_names names, op_names, module_texts;
	size_t remembered;
};

static const struct tt_role_matches no_match, no_match_in_system = { .system = true };

static int add_to_view(struct tt_catalog *view, const struct tt_catalog *catalog,
		       const struct tt_pack *original)
{
	struct tt_pack pack = *original;
	int result = 0;

	pack.first_probe = view->probes.count;
	tt_vector_each(rule, &original->roles)
		result = result ?: tt_vector_push(&view->probes, *rule);
	for (size_t i = 0; !result && i < original->probe_count; i++) {
		const struct tt_probe *probe = &catalog->probes.items[original->first_probe + i];

		if (probe->role)
			result = tt_vector_push(&view->probes, *probe);
	}
	pack.probe_count = view->probes.count - pack.first_probe;
	return result ?: tt_vector_push(&view->packs, pack);
}

int tt_role_index_create(const struct tt_catalog *catalog, enum tt_ops ops,
			 struct tt_role_index **index)
{
	tt_cleanup(tt_role_index_free) struct tt_role_index *made = calloc(1, sizeof(*made));

	if (!made)
		return -ENOMEM;
	made->ops = ops == TT_OPS_NONE ? TT_OPS_COMPUTE : ops;
	tt_vector_each(pack, &catalog->packs)
		if (add_to_view(&made->view, catalog, pack))
			return -ENOMEM;
	*index = TT_TAKE(made);
	return 0;
}

static void clear_module(struct module *module)
{
	tt_map_each(struct planned_pack, planned, &module->plans)
		tt_plan_clear(&planned->plan);
	tt_map_each(struct tt_dictionary, dictionary, &module->dictionaries)
		tt_dictionary_clear(dictionary);
	tt_map_clear(&module->plans);
	tt_map_clear(&module->dictionaries);
	tt_map_clear(&module->functions);
	tt_vector_clear(&module->rules);
}

void tt_role_index_free(struct tt_role_index **index)
{
	if (!*index)
		return;
	tt_map_each(struct module, module, &(*index)->modules)
		clear_module(module);
	tt_map_clear(&(*index)->modules);
	tt_map_clear(&(*index)->python);
	tt_names_clear(&(*index)->names);
	tt_names_clear(&(*index)->op_names);
	tt_names_clear(&(*index)->module_texts);
	tt_vector_clear(&(*index)->view.packs);
	tt_vector_clear(&(*index)->view.probes);
	tt_free(index);
}

const char *tt_role_index_op(struct tt_role_index *index, const struct tt_probe *rule,
			     const char *name)
{
	const struct tt_pack *pack = &index->view.packs.items[rule->spec.pack];
	int number;

	/* Only the names that count are kept, so a known one needs no check. */
	number = tt_names_find(&index->op_names, name, strlen(name));
	if (!number && (tt_strings_match(&pack->ignored_ops, name) ||
			(index->ops != TT_OPS_ALL && tt_strings_match(&pack->metadata_ops, name))))
		return NULL;
	number = number ?: tt_names_add_within(&index->op_names, name, strlen(name), MAX_OP_NAMES);
	return number > 0 ? tt_names_text(&index->op_names, number) : "(unknown)";
}

static bool is_system(const char *file)
{
	static const char *const names[] = {
		"libc.so*",   "libc-2.*", "libpthread.so*", "libpthread-2.*", "ld-*",
		"libstdc++*", "libc++*",  "libgcc_s*",	    "[vdso]",	      "linux-vdso*",
	};

	for (size_t i = 0; i < TT_ARRAY_SIZE(names); i++)
		if (tt_pattern_match(names[i], file, NULL))
			return true;
	return false;
}

static bool wants(const struct tt_role_index *index, const struct module *module,
		  const struct tt_probe *rule)
{
	if (rule->python_files.count)
		return false;
	if (module->name.file)
		return tt_probe_wants(&index->view, rule, &module->name);
	/* With no file to go by, the name must say something: a lone star would fit any. */
	return tt_probe_is_found_by_name(rule) && !rule->place && !rule->spelling.strings &&
	       !tt_strings_match(&rule->symbols, "") && !(rule->name && strstr(rule->name, "$f"));
}

static struct module *add_module(struct tt_role_index *index, uint32_t number, bool executable)
{
	struct module *module = tt_map_obtain(&index->modules, number, sizeof(*module));

	if (module && number) {
		/* The text ends with the path. */
		module->name.file = basename(tt_names_text(&index->module_texts, number));
		module->name.executable = executable;
		module->system = is_system(module->name.file);
	}
	for (uint32_t i = 0; module && i < index->view.probes.count; i++)
		if (wants(index, module, &index->view.probes.items[i]) &&
		    tt_vector_push(&module->rules, i))
			break;
	return module;
}

static struct module *module_of(struct tt_role_index *index, const struct tt_native_frame *frame)
{
	const struct tt_module *file = frame ? frame->module : NULL;
	int number = file ? tt_names_add_within(&index->module_texts, file->text,
						strlen(file->text), MAX_MODULES)
			  : 0;
	struct module *module;

	if (file && number <= 0)
		return NULL;
	module = tt_map_find(&index->modules, number)
			 ?: add_module(index, number, file && frame->executable);
	if (module)
		module->fd = file ? file->fd : -1;
	return module;
}

static void take_dictionaries(struct module *module, struct tt_plan *plan)
{
	tt_vector_each(entry, &plan->entries) {
		struct tt_dictionary *dictionary =
			tt_map_obtain(&module->dictionaries, entry->probe, sizeof(*dictionary));

		if (!dictionary ||
		    tt_dictionary_add(dictionary, tt_names_text(&plan->names, entry->key),
				      tt_names_text(&plan->names, entry->name)))
			break;
	}
	tt_vector_clear(&plan->entries);
}

/* NULL if the pack is not for this file after all, or the file cannot be read. */
static const struct tt_plan *plan_of(struct tt_role_index *index, struct module *module,
				     size_t pack)
{
	struct planned_pack *planned = tt_map_obtain(&module->plans, pack, sizeof(*planned));
	struct tt_plan_request request = {
		.catalog = &index->view,
		.pack = &index->view.packs.items[pack],
		.module = module->name,
		.ops = index->ops,
		.for_frames = true,
	};
	struct tt_error error;

	if (!planned)
		return NULL;
	if (!planned->asked) {
		planned->asked = true;
		if (tt_plan_in_sandbox(module->fd, &request, &planned->plan, &error))
			tt_plan_clear(&planned->plan);
		take_dictionaries(module, &planned->plan);
	}
	return tt_plan_is_empty(&planned->plan) ? NULL : &planned->plan;
}

static bool match_start(struct tt_role_index *index, struct module *module, uint32_t number,
			uint64_t start, char name[static TT_NAME_ROOM])
{
	const struct tt_probe *rule = &index->view.probes.items[number];
	const struct tt_plan *plan = start ? plan_of(index, module, rule->spec.pack) : NULL;

	for (size_t i = 0; plan && i < plan->functions.count; i++) {
		const struct tt_plan_function *function = &plan->functions.items[i];
		const char *text = tt_names_text(&plan->names, function->name);
		const char *symbol = tt_names_text(&plan->names, function->symbol);

		if (function->probe != number || !function->point_count ||
		    plan->points.items[function->first_point].offset != start)
			continue;
		/* A method is known as its class, with its slot in brackets. */
		if (*text)
			snprintf(name, TT_NAME_ROOM, "%s", text);
		else
			snprintf(name, TT_NAME_ROOM, "%.*s", (int)strcspn(symbol, "["), symbol);
		return true;
	}
	return false;
}

/* A compiler's clone or piece of a function is that function. What OpenMP cuts out of it is not. */
static void drop_clone_suffix(const char *function, char stem[static TT_NAME_ROOM])
{
	size_t length = strstr(function, "._omp_") ? strlen(function) : strcspn(function, ".");

	snprintf(stem, TT_NAME_ROOM, "%.*s", (int)length, function);
}

static bool match_name(struct tt_role_index *index, struct module *module, uint32_t number,
		       const struct tt_native_frame *frame, char name[static TT_NAME_ROOM])
{
	const struct tt_probe *rule = &index->view.probes.items[number];
	const struct tt_pack *pack = &index->view.packs.items[rule->spec.pack];
	const char *function = frame->source->function;
	struct tt_match match = { 0 };
	char stem[TT_NAME_ROOM];
	bool found = false;

	drop_clone_suffix(function, stem);
	tt_vector_each(pattern, &rule->symbols)
		if (!found && tt_is_mangled(*pattern))
			found = tt_pattern_match(*pattern, frame->symbol, NULL);
		else if (!found)
			found = tt_pattern_match(*pattern, stem, &match) ||
				tt_pattern_match(*pattern, function, &match);
	if (!found)
		return false;
	if ((rule->spelling.strings || (pack->detect.count && module->name.executable)) &&
	    !plan_of(index, module, rule->spec.pack))
		return false;
	if (tt_map_find(&module->dictionaries, number))
		tt_dictionary_apply(tt_map_find(&module->dictionaries, number), &match);
	match.file = module->name.file;
	if (rule->name)
		tt_pattern_expand(rule->name, &match, name, TT_NAME_ROOM);
	else
		memcpy(name, stem, TT_NAME_ROOM);
	return true;
}

/* The first rule for each place counts. */
static void match_native(struct tt_role_index *index, struct module *module,
			 const struct tt_native_frame *frame, struct tt_role_matches *matches)
{
	tt_vector_each(number, &module->rules) {
		const struct tt_probe *rule = &index->view.probes.items[*number];
		struct tt_role_match *match = &matches->in[rule->place];
		bool rivals = match->op && rule->role == TT_ROLE_OP &&
			      tt_probe_spec_has(&match->rule->spec, TT_OPERAND_WHEN);
		char name[TT_NAME_ROOM];

		if ((match->rule && !rivals) ||
		    !(tt_probe_is_found_by_name(rule)
			      ? match_name(index, module, *number, frame, name)
			      : match_start(index, module, *number, frame->function_offset, name)))
			continue;
		/* Only the arguments of a call tell which of two probes it is. */
		if (rivals && strcmp(name, match->op) != 0)
			drop_clone_suffix(frame->source->function, name);
		match->rule = match->rule ?: rule;
		if (rule->role == TT_ROLE_OP)
			match->op = tt_role_index_op(index, rule, name);
	}
}

/* Returns 0 if there is no room for a new one. */
static uint64_t number_of(struct tt_role_index *index, const char *name)
{
	int number = tt_names_add_within(&index->names, name, strlen(name), MAX_FUNCTIONS);

	return TT_MAX(number, 0);
}

/* NULL if there is no room. */
static struct tt_role_matches *remember(struct tt_role_index *index, struct tt_map *map,
					uint64_t key)
{
	if (index->remembered == MAX_FUNCTIONS)
		return NULL;
	index->remembered++;
	return tt_map_obtain(map, key, sizeof(struct tt_role_matches));
}

static const struct tt_role_matches *look_up(struct tt_role_index *index, struct module *module,
					     const struct tt_native_frame *frame)
{
	const struct tt_role_matches *none =
		module && module->system ? &no_match_in_system : &no_match;
	struct tt_role_matches *matches;
	uint64_t key;

	if (!module || !module->rules.count)
		return none;
	key = frame->function_offset ? frame->function_offset << 1 | 1
				     : number_of(index, frame->source->function) << 1;
	matches = tt_map_find(&module->functions, key);
	if (matches)
		return matches;
	matches = key ? remember(index, &module->functions, key) : NULL;
	if (!matches)
		return none;
	*matches = *none;
	match_native(index, module, frame, matches);
	return matches;
}

const struct tt_role_matches *tt_role_index_native(struct tt_role_index *index,
						   const struct tt_native_frame *frame,
						   const struct tt_native_frame *inner)
{
	const struct tt_role_matches *matches;

	if (frame->module)
		return look_up(index, module_of(index, frame), frame);
	if (*frame->source->function == '[')
		return &no_match;
	/* Of a function that left by a jump, only the name is known. Most jump within their file.
	 */
	matches = look_up(index, module_of(index, inner), frame);
	return matches->in[TT_PLACE_ANYWHERE].rule ? matches
						   : look_up(index, module_of(index, NULL), frame);
}

const struct tt_role_matches *tt_role_index_python(struct tt_role_index *index, const char *file,
						   const char *function)
{
	uint64_t file_number = number_of(index, file), function_number = number_of(index, function);
	uint64_t key = file_number << 32 | function_number;
	struct tt_role_matches *matches = tt_map_find(&index->python, key);
	const char *dot = strrchr(function, '.');

	if (matches)
		return matches;
	matches = file_number && function_number ? remember(index, &index->python, key) : NULL;
	if (!matches)
		return &no_match;
	/* Only some versions of Python put a method's class in its name. */
	tt_vector_each(rule, &index->view.probes)
		if (!matches->in[rule->place].rule && tt_strings_match(&rule->python_files, file) &&
		    tt_strings_match(&rule->symbols, dot ? dot + 1 : function))
			matches->in[rule->place].rule = rule;
	return matches;
}
