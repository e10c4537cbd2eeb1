/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"

#define MINUTE (60 * TT_SECOND)
#define HOUR (60 * MINUTE)
#define BILLION UINT64_C(1000000000)

struct unit {
	const char *spellings; /* between spaces, in any case */
	uint64_t scale;
};

struct quantity {
	const char *name, *advice;
	uint64_t bare_scale;
	bool compound; /* may be a sum of terms */
	struct unit units[8];
};

static const struct quantity duration = {
	.name = "duration",
	.advice = "write one like 500ms, 1.5s, 2m or 1h",
	.bare_scale = TT_SECOND,
	.compound = true,
	.units = {
		{ "ns nsec", 1 },
		{ "us usec \u00b5s \u03bcs", TT_MICROSECOND },
		{ "ms msec", TT_MILLISECOND },
		{ "s sec secs second seconds", TT_SECOND },
		{ "m min mins minute minutes", MINUTE },
		{ "h hr hrs hour hours", HOUR },
		{ "d day days", 24 * HOUR },
	},
};

static const struct quantity size = {
	.name = "size",
	.advice = "write one like 4096, 512K, 64MiB or 1G",
	.bare_scale = 1,
	.units = {
		{ "b byte bytes", 1 },
		{ "k kb ki kib", UINT64_C(1) << 10 },
		{ "m mb mi mib", UINT64_C(1) << 20 },
		{ "g gb gi gib", UINT64_C(1) << 30 },
		{ "t tb ti tib", UINT64_C(1) << 40 },
	},
};

/* Counted in billionths of the whole. */
static const struct quantity percentage = {
	.name = "percentage",
	.advice = "write one like 2% or 0.5%",
	.bare_scale = BILLION / 100,
	.units = { { "%", BILLION / 100 } },
};

/* Decimal digits, kept exactly: strtod() would round, and take "inf" and "0x10". */
struct number {
	unsigned __int128 whole;
	uint64_t fraction, denominator;
};

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t");
}

static bool read_number(const char **text, struct number *number)
{
	const char *at = *text;

	*number = (struct number){ .denominator = 1 };
	if (!isdigit((unsigned char)at[at[0] == '.']))
		return false;
	for (; isdigit((unsigned char)*at); at++)
		if (number->whole <= UINT64_MAX)
			number->whole = number->whole * 10 + (*at - '0');
	if (*at == '.') {
		for (at++; isdigit((unsigned char)*at); at++) {
			if (number->denominator == BILLION * BILLION)
				continue;
			number->fraction = number->fraction * 10 + (*at - '0');
			number->denominator *= 10;
		}
	}
	*text = at;
	return true;
}

static uint64_t scale_of(const struct quantity *quantity, const char *word, size_t length)
{
	for (const struct unit *unit = quantity->units; unit->spellings; unit++) {
		for (const char *spelling = unit->spellings; *spelling;) {
			size_t spelling_length = strcspn(spelling, " ");

			if (spelling_length == length && !strncasecmp(spelling, word, length))
				return unit->scale;
			spelling = skip_blanks(spelling + spelling_length);
		}
	}
	return 0;
}

/* Adds one number, with its unit, to @sum. */
static int add_term(const struct quantity *quantity, const char **text, bool first,
		    unsigned __int128 *sum, struct tt_error *error)
{
	struct number number;
	const char *word;
	uint64_t scale;
	size_t length;

	if (first && **text == '-')
		return tt_fail(error, -EINVAL, "it is negative");
	if (first && !**text)
		return tt_fail(error, -EINVAL, "it is empty; %s", quantity->advice);
	if (!read_number(text, &number))
		return tt_fail(error, -EINVAL, "a number is missing before '%s'; %s", *text,
			       quantity->advice);

	word = skip_blanks(*text);
	length = strcspn(word, "0123456789 \t");
	if (*word == ',')
		return tt_fail(error, -EINVAL, "it has a comma; decimals come after a point");
	if (!length && (!first || *word))
		return tt_fail(error, -EINVAL, "a unit is missing; %s", quantity->advice);
	scale = length ? scale_of(quantity, word, length) : quantity->bare_scale;
	if (!scale)
		return tt_fail(error, -EINVAL, "unknown unit '%.*s'; %s", (int)length, word,
			       quantity->advice);

	*sum += number.whole * scale +
		(unsigned __int128)number.fraction * scale / number.denominator;
	*text = skip_blanks(word + length);
	return *sum > UINT64_MAX ? tt_fail(error, -ERANGE, "it is too large") : 0;
}

static int parse(const struct quantity *quantity, const char *text, uint64_t *value,
		 struct tt_error *error)
{
	const char *rest = skip_blanks(text);
	unsigned __int128 sum = 0;
	int result = add_term(quantity, &rest, true, &sum, error);

	while (!result && *rest && quantity->compound)
		result = add_term(quantity, &rest, false, &sum, error);
	if (!result && *rest)
		result = tt_fail(error, -EINVAL, "'%s' follows the unit", rest);
	if (result)
		return tt_fail_within(error, result, "'%.64s' is not a %s", text, quantity->name);
	*value = sum;
	return 0;
}

int tt_parse_duration(const char *text, uint64_t *nanoseconds, struct tt_error *error)
{
	return parse(&duration, text, nanoseconds, error);
}

int tt_parse_size(const char *text, uint64_t *bytes, struct tt_error *error)
{
	return parse(&size, text, bytes, error);
}

int tt_parse_percentage(const char *text, double *fraction, struct tt_error *error)
{
	uint64_t billionths;
	int result = parse(&percentage, text, &billionths, error);

	if (!result)
		*fraction = (double)billionths / BILLION;
	return result;
}

struct tt_figure tt_format_real(const char *format, ...)
{
	/* The C locale is built in, so making it cannot fail. */
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), callers = uselocale(plain);
	struct tt_figure figure;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(figure.text, sizeof(figure.text), format, arguments);
	va_end(arguments);
	uselocale(callers);
	freelocale(plain);
	return figure;
}

/* Three significant digits, in the first of @units in which @amount rounds to less than @step. */
static struct tt_figure scaled(uint64_t amount, unsigned int step, const char *const *units)
{
	double value = amount;
	int decimals = 0;

	for (; value >= step - 0.5; units++) {
		value /= step;
		decimals = (value < 9.995) + (value < 99.95);
	}
	return tt_format_real("%.*f %s", decimals, value, *units);
}

struct tt_figure tt_format_duration(uint64_t nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	uint64_t seconds = (nanoseconds / (TT_SECOND / 2) + 1) / 2;
	uint64_t minutes = (seconds + 30) / 60;
	struct tt_figure figure;

	if (seconds < 100)
		return scaled(nanoseconds, 1000, units);
	if (seconds < 3600)
		snprintf(figure.text, sizeof(figure.text), "%" PRIu64 "m %02" PRIu64 "s",
			 seconds / 60, seconds % 60);
	else
		snprintf(figure.text, sizeof(figure.text), "%" PRIu64 "h %02" PRIu64 "m",
			 minutes / 60, minutes % 60);
	return figure;
}

struct tt_figure tt_format_bytes(uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };

	return scaled(bytes, 1024, units);
}

struct tt_figure tt_format_flop_rate(double per_second)
{
	static const char *const units[] = { "FLOP/s",	"kFLOP/s", "MFLOP/s", "GFLOP/s",
					     "TFLOP/s", "PFLOP/s", "EFLOP/s" };

	return scaled(per_second < 0x1p63 ? (uint64_t)per_second : INT64_MAX, 1000, units);
}

struct tt_figure tt_format_count(uint64_t count)
{
	struct tt_figure digits, figure = { 0 };
	int length = snprintf(digits.text, sizeof(digits.text), "%" PRIu64, count);
	char *out = figure.text;

	for (int index = 0; index < length; index++) {
		if (index && (length - index) % 3 == 0)
			*out++ = ',';
		*out++ = digits.text[index];
	}
	return figure;
}

struct tt_figure tt_format_share(uint64_t part, uint64_t whole)
{
	double percent;

	if (!whole)
		return (struct tt_figure){ "-" };
	percent = 100.0 * part / whole;
	if (part && percent < 0.05)
		return (struct tt_figure){ "<0.1%" };
	return tt_format_real("%.1f%%", percent);
}
