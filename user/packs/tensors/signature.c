/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* By the System V convention, an argument is wholly in registers or wholly on the stack. */
#include "packs/tensors/signature.h"

#include <ctype.h>
#include <stdio.h>

#include "arch/architecture.h"
#include "base/pattern.h"
#include "binary/data/strings.h"
#include "binary/names/mangling.h"

#define FLOAT_REGISTERS 8
#define MOST_WORDS_IN_REGISTERS 2
#define MAX_NAME 128
#define MAX_ARGUMENT 1024

/* The linker stores a string that ends another only once, so a tail may be a function's own. */
enum claim {
	HIDDEN = TT_BIT(0),
	IN_REGISTERS = TT_BIT(1),
	BY_A_TAIL = 2, /* the shift of both */
};

struct result_search {
	struct tt_results *results;
	const struct tt_signature *signature;
};

static int add_result(void *context, const char *string)
{
	const struct result_search *search = context;
	struct tt_results *results = search->results;
	char name[MAX_NAME], result[MAX_NAME];
	size_t last = 0, length;
	struct tt_match match;
	enum claim claim;

	if (!tt_pattern_match(search->signature->results, string, &match) ||
	    !match.stars[0].start || (length = match.stars[0].length) >= sizeof(name))
		return 0;
	while (last + 1 < TT_MAX_STARS && match.stars[last + 1].start)
		last++;
	snprintf(result, sizeof(result), "%.*s", (int)match.stars[last].length,
		 match.stars[last].start);
	claim = tt_strings_match(&search->signature->in_registers, result) ? IN_REGISTERS : HIDDEN;
	for (size_t i = 0; i < length; i++)
		name[i] = isalnum((unsigned char)match.stars[0].start[i]) ? match.stars[0].start[i]
									  : '_';
	for (size_t i = 0; i < length; i++) {
		int number = tt_names_add(&results->functions, name + i, length - i);

		if (number < 0 || tt_vector_extend(&results->claims, (size_t)number))
			return -ENOMEM;
		results->claims.items[number - 1] |= i ? claim << BY_A_TAIL : claim;
	}
	return 0;
}

int tt_results_read(struct tt_results *results, struct tt_binary *binary,
		    const struct tt_signature *signature)
{
	struct result_search search = { results, signature };

	if (results->complete || !signature->results)
		return 0;
	results->complete = true;
	return tt_binary_find_strings(binary, signature->results, add_result, &search);
}

void tt_results_clear(struct tt_results *results)
{
	tt_names_clear(&results->functions);
	tt_vector_clear(&results->claims);
	results->complete = false;
}

/* The words before the first parameter: one for a hidden pointer to the result. -1 if in doubt. */
static int hidden_words(const struct tt_results *results, const char *function)
{
	uint32_t number = tt_names_find(&results->functions, function, strlen(function));
	unsigned int claims = number ? results->claims.items[number - 1] : 0;

	claims = (claims & (HIDDEN | IN_REGISTERS)) ?: claims >> BY_A_TAIL;
	return claims == HIDDEN ? 1 : claims == IN_REGISTERS ? 0 : -1;
}

/* Cuts the next parameter off *@rest. NULL after the last. */
static const char *take_parameter(char **rest)
{
	char *start = *rest + strspn(*rest, " "), *end = start;

	for (int depth = 0; *end && (depth || *end != ','); end++)
		depth += !!strchr("<(", *end) - !!strchr(">)", *end);
	*rest = end + (*end != '\0');
	*end = '\0';
	return *start ? start : NULL;
}

static const struct tt_parameter_rule *rule_of(const struct tt_signature *signature,
					       const char *type)
{
	static const struct tt_parameter_rule pointer = { .words = 1 };

	tt_vector_each(rule, &signature->rules)
		if (tt_strings_match(&rule->types, type))
			return rule;
	return strchr("*&", type[strlen(type) - 1]) ? &pointer : NULL;
}

void tt_signature_place(const struct tt_signature *signature, const struct tt_results *results,
			const char *symbol, const char *function, char places[TT_PLACES_ROOM])
{
	int words = signature->results ? hidden_words(results, function) : 0;
	int floats = 0, on_stack = TT_ARGUMENT_REGISTERS, length = 0;
	struct tt_name_buffer buffer;
	char *rest = symbol && words >= 0 ? tt_name_parameters(symbol, &buffer) : NULL;
	const char *type = "";

	while (rest && (type = take_parameter(&rest))) {
		const struct tt_parameter_rule *rule = rule_of(signature, type);
		int argument = words;

		if (!rule || length > TT_PLACES_ROOM - 32)
			break;
		if (rule->words + rule->floats <= MOST_WORDS_IN_REGISTERS &&
		    words + rule->words <= TT_ARGUMENT_REGISTERS &&
		    floats + rule->floats <= FLOAT_REGISTERS) {
			words += rule->words;
			floats += rule->floats;
		} else {
			argument = on_stack;
			on_stack += rule->words + rule->floats;
		}
		if (rule->inputs.count)
			length += sprintf(places + length, "%d@%d ",
					  (int)(rule - signature->rules.items), argument);
	}
	snprintf(places + length, TT_PLACES_ROOM - length, "%s", type ? "?" : "");
}

bool tt_signature_next(const struct tt_signature *signature, const char **places, size_t *rule,
		       int *argument)
{
	unsigned long number;
	char *rest;

	*rule = strtoul(*places, &rest, 10);
	number = *rest == '@' ? strtoul(rest + 1, &rest, 10) : MAX_ARGUMENT;
	if (*rule >= signature->rules.count || number >= MAX_ARGUMENT || *rest != ' ' ||
	    strlen(rest) >= TT_PLACES_ROOM)
		return false;
	*argument = (int)number;
	*places = rest + 1;
	return true;
}

int tt_signature_script(const struct tt_signature *signature, const char *places, tt_script *script)
{
	int argument;
	size_t rule;

	while (tt_signature_next(signature, &places, &rule, &argument))
		if (tt_script_append(script, &signature->rules.items[rule].inputs, argument))
			return -ENOMEM;
	return *places ? tt_script_add(script, TT_DO_UNREAD, 0) : 0;
}
