/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/planner/dictionary.h"
#include "binary/data/strings.h"

#define MAX_TAILS 64

struct word_source {
	struct tt_dictionary *dictionary;
	const struct tt_spelling *spelling;
};

int tt_dictionary_add(struct tt_dictionary *dictionary, const char *from, const char *to)
{
	int number = tt_names_add(&dictionary->from, from, strlen(from));

	if (number < 0 || (size_t)number <= dictionary->translations.count)
		return TT_MIN(number, 0);
	number = tt_names_add(&dictionary->to, to, strlen(to));
	return number < 0 ? number : tt_vector_push(&dictionary->translations, number);
}

static int add_word(const struct word_source *source, const struct tt_match *match)
{
	char from[256], to[256];

	tt_pattern_expand(source->spelling->from, match, from, sizeof(from));
	tt_pattern_expand(source->spelling->to, match, to, sizeof(to));
	return tt_dictionary_add(source->dictionary, from, to);
}

/* The linker stores a string that ends another one only once, so each tail may be a word too. */
static int add_string(void *context, const char *string)
{
	const struct word_source *source = context;
	struct tt_match match;
	int result;

	if (!tt_pattern_match(source->spelling->strings, string, &match))
		return 0;
	result = add_word(source, &match);
	while (!result && match.stars[0].start == string && match.stars[0].length > 1 &&
	       match.stars[0].length <= MAX_TAILS) {
		match.stars[0].start = ++string;
		match.stars[0].length--;
		result = add_word(source, &match);
	}
	return result;
}

int tt_dictionary_build(struct tt_dictionary *dictionary, struct tt_binary *binary,
			const struct tt_spelling *spelling)
{
	struct word_source source = { dictionary, spelling };

	return spelling->strings
		       ? tt_binary_find_strings(binary, spelling->strings, add_string, &source)
		       : 0;
}

void tt_dictionary_apply(const struct tt_dictionary *dictionary, struct tt_match *match)
{
	for (size_t i = 0; i < TT_MAX_STARS && match->stars[i].start; i++) {
		uint32_t number = tt_names_find(&dictionary->from, match->stars[i].start,
						match->stars[i].length);

		if (!number)
			continue;
		match->stars[i].start =
			tt_names_text(&dictionary->to, dictionary->translations.items[number - 1]);
		match->stars[i].length = strlen(match->stars[i].start);
	}
}

void tt_dictionary_clear(struct tt_dictionary *dictionary)
{
	tt_names_clear(&dictionary->from);
	tt_names_clear(&dictionary->to);
	tt_vector_clear(&dictionary->translations);
}
