/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/elf/symbols.h"

#include "base/pattern.h"
#include "binary/elf/file.h"
#include "binary/names/mangling.h"

#define VERSION_IS_HIDDEN 0x8000

struct search {
	const char *pattern;
	struct tt_name_key key;
	struct tt_name_words words;
	struct tt_map visited;
	tt_symbol_visitor *visit;
	void *context;
};

/* With the index, a search reads 8 bytes for each function instead of its name. */
static int index_functions(struct tt_symbol_table *table)
{
	if (table->indexed)
		return 0;
	if (tt_vector_reserve(&table->functions, table->count))
		return -ENOMEM;
	for (size_t i = 0; i < table->count; i++) {
		const Elf64_Sym *symbol = &table->symbols[i];

		/* Names lie far apart, and waiting for each would be most of the work. */
		if (i + 16 < table->count)
			__builtin_prefetch(tt_symbol_name(table, symbol + 16));
		if (tt_symbol_is_function(symbol))
			table->functions.items[table->functions.count++] =
				(struct tt_indexed_function){
					tt_key_of_symbol(tt_symbol_name(table, symbol)), i
				};
	}
	table->indexed = true;
	return 0;
}

static int consider(struct search *search, const char *symbol, uint64_t address)
{
	struct tt_name_buffer name;

	if (!tt_words_admit(&search->words, symbol) || tt_is_cold_part(symbol) ||
	    tt_map_find(&search->visited, address))
		return 0;
	if (tt_is_mangled(search->pattern)) {
		if (!tt_name_as_linked(symbol, &name) ||
		    !tt_pattern_match(search->pattern, name.text, NULL))
			return 0;
		if (!tt_name_as_written(symbol, &name))
			tt_name_as_linked(symbol, &name);
	} else if (!tt_name_as_written(symbol, &name) ||
		   !tt_pattern_match(search->pattern, name.text, NULL)) {
		return 0;
	}
	if (!tt_map_obtain(&search->visited, address, 0))
		return -ENOMEM;
	return search->visit(search->context, &(struct tt_symbol){ name.text, address, symbol });
}

static int search_table(struct search *search, struct tt_symbol_table *table)
{
	if (index_functions(table))
		return -ENOMEM;
	tt_vector_each(function, &table->functions) {
		const Elf64_Sym *symbol = &table->symbols[function->symbol];
		int result;

		if (!tt_key_admits(search->key, function->key))
			continue;
		result = consider(search, tt_symbol_name(table, symbol), symbol->st_value);
		if (result < 0)
			return result;
	}
	return 0;
}

int tt_binary_find_functions(struct tt_binary *binary, const char *pattern,
			     tt_symbol_visitor *visit, void *context)
{
	struct search search = {
		.pattern = pattern,
		.key = tt_key_of_pattern(pattern),
		.visit = visit,
		.context = context,
	};
	int result;

	tt_words_of_pattern(pattern, &search.words);
	result = search_table(&search, &binary->dynamic_symbols)
			 ?: search_table(&search, &binary->all_symbols);
	tt_map_clear(&search.visited);
	return result;
}

int tt_binary_find_export(struct tt_binary *binary, const char *name, uint64_t *address)
{
	struct tt_symbol_table *table = &binary->dynamic_symbols;
	struct tt_name_key key = tt_key_of_symbol(name);
	size_t version_count;
	const Elf64_Versym *versions = tt_section_array(tt_binary_section(binary, SHT_GNU_versym),
							sizeof(*versions), &version_count);

	if (index_functions(table))
		return -ENOMEM;
	tt_vector_each(function, &table->functions) {
		const Elf64_Sym *symbol = &table->symbols[function->symbol];

		if (!tt_key_admits(key, function->key) ||
		    ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ||
		    strcmp(tt_symbol_name(table, symbol), name) != 0)
			continue;
		if (function->symbol < version_count &&
		    versions[function->symbol] & VERSION_IS_HIDDEN)
			continue;
		*address = symbol->st_value;
		return 0;
	}
	return -ENOENT;
}

static uint64_t find_in(const struct tt_symbol_table *table, const char *name)
{
	for (size_t i = 0; i < table->count; i++)
		if (table->symbols[i].st_shndx != SHN_UNDEF &&
		    !strcmp(tt_symbol_name(table, &table->symbols[i]), name))
			return table->symbols[i].st_value;
	return 0;
}

uint64_t tt_binary_find_object(const struct tt_binary *binary, const char *name)
{
	return find_in(&binary->dynamic_symbols, name) ?: find_in(&binary->all_symbols, name);
}
