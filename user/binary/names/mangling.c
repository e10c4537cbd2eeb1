/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/names/mangling.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#define START_LETTERS 4

/* What the demangler prints although the symbol does not spell it out. */
static const char implied_words[] =
	" std allocator string basic_string char_traits istream basic_istream ostream "
	"basic_ostream iostream basic_iostream operator new delete co_await anonymous namespace "
	"lambda unnamed type auto decltype nullptr sizeof alignof noexcept throw this const "
	"volatile restrict void bool true false signed unsigned char short int long float double "
	"wchar_t char8_t char16_t char32_t __int128 __float128 _Float16 _Complex __vector half "
	"parm ";

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_')
		length++;
	return length;
}

/* Next to a star, a word may be only a piece of one. */
static bool is_spelt_out(const char *word, size_t length, bool whole)
{
	const char *rest = implied_words, *end = rest + strlen(rest);

	if (!length || isdigit((unsigned char)*word))
		return false;
	for (; (rest = memmem(rest, end - rest, word, length)); rest++)
		if (!whole || (rest[-1] == ' ' && rest[length] == ' '))
			return false;
	return true;
}

static uint16_t hash_bits(const char *word, size_t length, uint16_t bits)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < length; i++)
		sum = sum * 31 + (unsigned char)word[i];
	return (sum * 0x9e3779b1 >> 16 & bits) ?: bits;
}

static uint16_t hash_start(const char *word, size_t length)
{
	return hash_bits(word, TT_MIN(length, (size_t)START_LETTERS), TT_KEY_START);
}

static uint16_t hash(const char *word, size_t length)
{
	return hash_start(word, length) | hash_bits(word, length, UINT16_MAX ^ TT_KEY_START);
}

bool tt_is_mangled(const char *name)
{
	return name[0] == '_' && name[1] == 'Z';
}

bool tt_is_cold_part(const char *symbol)
{
	const char *suffix = strstr(symbol, ".cold");

	return suffix && !word_length(suffix + strlen(".cold"));
}

/* Reads an identifier such as "4pool", or "L4pool" if it has internal linkage. */
static uint16_t hash_identifier(const char **cursor)
{
	const char *text = *cursor + (**cursor == 'L');
	size_t length = 0;

	while (*text >= '0' && *text <= '9' && length < 1000)
		length = length * 10 + (*text++ - '0');
	if (!length || strnlen(text, length) < length)
		return 0;
	*cursor = text + length;
	return hash(text, length);
}

struct tt_name_key tt_key_of_symbol(const char *symbol)
{
	struct tt_name_key key = { 0 };
	bool nested;

	if (!tt_is_mangled(symbol))
		return (struct tt_name_key){ .outer = hash(symbol, word_length(symbol)) };
	symbol += 2;
	nested = *symbol == 'N';
	if (nested)
		symbol += 1 + strspn(symbol + 1, "rVKRO");
	key.outer = hash_identifier(&symbol);
	if (nested && key.outer)
		key.inner = hash_identifier(&symbol);
	return key;
}

static uint16_t hash_whole_word(const char *pattern)
{
	size_t length = word_length(pattern);

	if (!is_spelt_out(pattern, length, true) || !strchr(":.<", pattern[length]))
		return 0;
	return hash(pattern, length);
}

struct tt_name_key tt_key_of_pattern(const char *pattern)
{
	size_t length = word_length(pattern);
	const char *rest = pattern + length;
	struct tt_name_key key = { 0 };

	/* An identifier that a star cuts short is not read. */
	if (tt_is_mangled(pattern)) {
		char head[256];

		snprintf(head, sizeof(head), "%.*s", (int)strcspn(pattern, "*"), pattern);
		return tt_key_of_symbol(head);
	}
	if (*rest == '*' && length >= START_LETTERS && is_spelt_out(pattern, length, false))
		return (struct tt_name_key){ .outer = hash_start(pattern, length) };
	key.outer = hash_whole_word(pattern);
	if (key.outer && strncmp(rest, "::", 2) == 0)
		key.inner = hash_whole_word(rest + 2);
	return key;
}

void tt_words_of_pattern(const char *pattern, struct tt_name_words *words)
{
	bool after_star = false;

	words->count = 0;
	while (*pattern && words->count < TT_ARRAY_SIZE(words->items)) {
		size_t length = word_length(pattern);

		if (is_spelt_out(pattern, length, !after_star && pattern[length] != '*')) {
			words->items[words->count].start = pattern;
			words->items[words->count++].length = length;
		}
		after_star = *pattern == '*';
		pattern += length ?: 1;
	}
}

bool tt_words_admit(const struct tt_name_words *words, const char *symbol)
{
	size_t length = strlen(symbol);

	/* The innermost word is the rarest. */
	for (size_t i = words->count; i--;)
		if (!memmem(symbol, length, words->items[i].start, words->items[i].length))
			return false;
	return true;
}

/* A name that outgrows its buffer keeps a length that says so. */
static void append(const char *piece, size_t length, struct tt_name_buffer *name)
{
	if (name->length + length < sizeof(name->text)) {
		memcpy(name->text + name->length, piece, length);
		name->text[name->length + length] = '\0';
	}
	name->length += length;
}

bool tt_name_as_linked(const char *symbol, struct tt_name_buffer *name)
{
	name->length = 0;
	append(symbol, strcspn(symbol, "@"), name);
	return name->length < sizeof(name->text);
}

struct demangling {
	struct tt_name_buffer *name;
	jmp_buf full;
};

static void append_or_stop(const char *piece, size_t length, void *context)
{
	struct demangling *demangling = context;

	append(piece, length, demangling->name);
	if (demangling->name->length >= sizeof(demangling->name->text))
		longjmp(demangling->full, 1);
}

/* Each back reference can double a name. The demangler owns only stack, so it can be left. */
static bool demangle(const char *symbol, int options, struct tt_name_buffer *name)
{
	struct demangling demangling = { .name = name };

	if (setjmp(demangling.full))
		return false;
	return cplus_demangle_v3_callback(symbol, options, append_or_stop, &demangling);
}

static void drop_abi_tags(char *text)
{
	const char *end;

	while ((text = strstr(text, "[abi:")) && (end = strchr(text, ']')))
		memmove(text, end + 1, strlen(end + 1) + 1);
}

bool tt_name_as_written(const char *symbol, struct tt_name_buffer *name)
{
	size_t stem = strcspn(symbol, ".@");
	const char *suffix = symbol + stem;
	const char *alias = strstr(suffix, ".localalias");

	name->length = 0;
	if (!tt_is_mangled(symbol))
		append(symbol, stem, name);
	else if (strchr("ZTG", symbol[2]) || !demangle(symbol, DMGL_NO_OPTS, name))
		return false;
	append(suffix, alias ? (size_t)(alias - suffix) : strcspn(suffix, "@"), name);
	if (name->length >= sizeof(name->text))
		return false;
	drop_abi_tags(name->text);
	return true;
}

char *tt_name_parameters(const char *symbol, struct tt_name_buffer *name)
{
	struct tt_name_buffer linked;
	char *end;
	int depth = 0;

	name->length = 0;
	if (!tt_name_as_linked(symbol, &linked) || !tt_is_mangled(symbol) ||
	    strchr(linked.text, '.') || !demangle(linked.text, DMGL_PARAMS, name))
		return NULL;
	end = strrchr(name->text, ')');
	for (char *start = end; start > name->text; start--) {
		depth += (*start == ')') - (*start == '(');
		if (!depth) {
			*end = '\0';
			return start + 1;
		}
	}
	return NULL;
}

const char *tt_name_to_show(const char *symbol, struct tt_name_buffer *name)
{
	if (tt_name_as_written(symbol, name))
		return name->text;
	name->length = 0;
	name->text[0] = '\0';
	if (!tt_is_mangled(symbol) ||
	    (!demangle(symbol, DMGL_NO_OPTS, name) && name->length < sizeof(name->text)))
		return symbol;
	drop_abi_tags(name->text);
	return name->text;
}
