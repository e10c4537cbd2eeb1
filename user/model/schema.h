/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * How a field of the report is described, and how it is read by its description. The descriptions
 * themselves are in report_schema.c.
 */
#pragma once

#include "model/domains.h"

struct tt_report;

enum tt_type {
	TT_TYPE_END, /* of an array of fields; its name is that of the array */
	TT_TYPE_UNSIGNED,
	TT_TYPE_SIGNED,
	TT_TYPE_REAL,
	TT_TYPE_BOOL,
	TT_TYPE_STRING,
	TT_TYPE_HEX,	  /* an integer, written as a string */
	TT_TYPE_CHOICE,	  /* an enum, written as its name */
	TT_TYPE_CHOICES,  /* bits, written as a list of their names */
	TT_TYPE_STRINGS,  /* a vector of them */
	TT_TYPE_INTEGERS, /* a vector of int64_t */
	TT_TYPE_OBJECT,
	TT_TYPE_LIST,	   /* a vector of objects */
	TT_TYPE_GROUP,	   /* a struct whose members count as those of the row that holds it */
	TT_TYPE_ROW_COUNT, /* only for rules */
};

/* A field with a unit is a figure, which a rule can name. Instants and identifiers have none. */
enum tt_unit {
	TT_UNIT_NONE,
	TT_UNIT_COUNT,
	TT_UNIT_TIME,
	TT_UNIT_BYTES,
	TT_UNIT_VERDICT,
};

enum tt_schema_flags {
	/* How it is kept and written. */
	TT_OR_NULL = TT_BIT(0),	  /* where it is not known, it is null and not absent */
	TT_MULTILINE = TT_BIT(1), /* an object, or each row, has a line for each member */
	TT_BORROWED = TT_BIT(2),  /* a list that its row does not own */

	/* How a rule takes a figure. Without these, it adds up the rows. */
	TT_HIGHEST = TT_BIT(3),
	TT_LOWEST = TT_BIT(4),
	TT_EXTREME = TT_HIGHEST | TT_LOWEST,
	TT_OR_ZERO = TT_BIT(5),	     /* it is 0 without its key, or without a row */
	TT_ZERO_UNKNOWN = TT_BIT(6), /* 0 stands for a size that is not known */
	TT_TIMED = TT_BIT(7),	     /* it covers only the row's "timed" calls */
	TT_SIZED = TT_BIT(8),	     /* it leaves out the row's "unsized" calls */
	TT_AT_END = TT_BIT(9),	     /* it is whole only once the capture has ended */
	TT_RATE = TT_BIT(20),	     /* it is per second, so the cost of probes lowers it */

	/* How a rule takes a section. */
	TT_OPTIONAL = TT_BIT(10),  /* it is absent when all its figures are 0 */
	TT_UNRATED = TT_BIT(11),   /* no total tells whether it is fed: only its rows do */
	TT_EXPECTED = TT_BIT(12),  /* a name that no row has is a mistake, even for a count */
	TT_OF_OPS = TT_BIT(13),	   /* its rows are named after ops */
	TT_OF_NODES = TT_BIT(14),  /* an op that is left out takes rows of any name along */
	TT_IN_GRAPHS = TT_BIT(15), /* a name without a row may have run in an opaque graph */
	TT_SAMPLED = TT_BIT(16),   /* it needs no probe, and so goes on in a budget's pauses */
};

/* Where something lies in its row. */
struct tt_extent {
	size_t offset, size;
};

/* A field of one row. */
struct tt_value {
	const struct tt_report *report;
	const void *row, *member;
	uint64_t number; /* also of a bool, and in two's complement if it is signed */
	double real;
	const char *string;
	const void *items; /* of a list, with @number of them */
	char text[256];	   /* room for @string */
};

/* One of the report's top level is a section. */
struct tt_schema_field {
	const char *name;
	const char *help; /* whole sentences, in Markdown */
	enum tt_type type;
	enum tt_unit unit;
	unsigned int flags;

	/* The choices: how many a function has, or names up to a NULL. */
	unsigned int choices;
	const char *(*name_of)(unsigned int choice);
	const char *const *names;

	struct tt_extent at;
	struct tt_extent guard; /* while that is all zeros, the field is not known */
	/* May change the value. False if that is not known. */
	bool (*compute)(struct tt_value *value);
	const struct tt_schema_field *members;
	size_t row_size;

	/* Its coverage, and that of its members. The request tier's stands for that of the row. */
	uint32_t total;	  /* the field of the summary that it is part of, as a bit */
	uint32_t domains; /* as bits */

	const char *keys[2];  /* the members by which a rule chooses a section's rows */
	const char *no_row;   /* why a section lacks a row, if that does not mean 0 */
	const char *unlisted; /* the path of what the rows past a limit add to a figure */
	const char *metric;   /* its name for Prometheus, whose help is the first sentence */
};

#define tt_schema_each(field, fields) \
	for (const struct tt_schema_field *field = (fields); field && field->type; field++)

static inline bool tt_schema_is_list(const struct tt_schema_field *field)
{
	return field->type == TT_TYPE_LIST || field->type == TT_TYPE_STRINGS ||
	       field->type == TT_TYPE_INTEGERS;
}

/* Looks into groups too. NULL if there is none. */
const struct tt_schema_field *tt_schema_find(const struct tt_schema_field *fields,
					     const char *name);

/* NULL past the last, and for a field that has no choices. */
const char *tt_schema_choice(const struct tt_schema_field *field, unsigned int choice);

/* False if @row does not know it. */
bool tt_schema_read(const struct tt_schema_field *field, const struct tt_report *report,
		    const void *row, struct tt_value *value);

/* Frees the lists in @row, at any depth. */
void tt_schema_free_lists(const struct tt_schema_field *fields, void *row);

#define TT_NO_TOTAL TT_FIELD_COUNT
#define TT_MAX_FIGURES 64

/* A figure of a section, with what it takes from the objects around it. */
struct tt_schema_figure {
	const struct tt_schema_field *section, *field;
	char path[64]; /* within a row, such as "rss.peak_bytes" */
	enum tt_field total;
	uint32_t domains;
};

struct tt_schema_figures {
	struct tt_schema_figure items[TT_MAX_FIGURES];
	size_t count;
};

/* In the order of the report. Lists inside a row have none. */
void tt_schema_figures(const struct tt_schema_field *section, struct tt_schema_figures *figures);

/* Its field is NULL if there is none. */
struct tt_schema_figure tt_schema_figure(const struct tt_schema_field *section, const char *path);
