/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The short forms in which tables of fields are written. Each describes the struct named ROW. */
#pragma once

#include "model/schema.h"

extern const struct tt_schema_field tt_stack_fields[], tt_coverage_fields[];

/* clang-format off */
#define MEMBER(member) (((ROW *)NULL)->member)
#define EXTENT(member) { offsetof(ROW, member), sizeof(MEMBER(member)) }
#define AT(member) .at = EXTENT(member)
#define IF(member) .guard = EXTENT(member)
#define OF(member) AT(member), .type = _Generic(MEMBER(member), bool: TT_TYPE_BOOL,         \
	const char *: TT_TYPE_STRING, double: TT_TYPE_REAL, int32_t: TT_TYPE_SIGNED,        \
	int64_t: TT_TYPE_SIGNED, default: TT_TYPE_UNSIGNED)
#define COMPUTED(kind, function) .type = TT_TYPE_##kind, .compute = (function)
#define ONE_OF(member, ...) AT(member), .type = TT_TYPE_CHOICE, __VA_ARGS__
#define NAMES(...) .names = (const char *const[]){ __VA_ARGS__, NULL }
#define NAMED_BY(function, count) .name_of = (function), .choices = (count)
#define STRUCT(member, fields) AT(member), .type = TT_TYPE_OBJECT, .members = (fields)
#define VECTOR(member, fields) AT(member), .type = TT_TYPE_LIST, .members = (fields),       \
	.row_size = sizeof(*MEMBER(member).items)
#define UNIT(name) .unit = TT_UNIT_##name
#define PART_OF(constant) .total = TT_TOTAL(constant)
#define DOMAIN(constant) TT_BIT(TT_DOMAIN_##constant)

/* For a field with the name of its member. The help comes next, then any other properties. */
#define FIELD(member, ...) { #member, __VA_ARGS__, OF(member) }
#define COUNT(member, ...) FIELD(member, __VA_ARGS__, UNIT(COUNT))
#define TIME(member, ...) FIELD(member, __VA_ARGS__, UNIT(TIME))
#define BYTES(member, ...) FIELD(member, __VA_ARGS__, UNIT(BYTES))
#define VERDICT(member, ...) FIELD(member, __VA_ARGS__, UNIT(VERDICT))
#define STRINGS(member, ...) { #member, __VA_ARGS__, AT(member), .type = TT_TYPE_STRINGS }
#define OBJECT(member, fields, ...) { #member, __VA_ARGS__, STRUCT(member, fields) }
#define LIST(member, fields, ...) { #member, __VA_ARGS__, VECTOR(member, fields) }
#define GROUP(member, fields, ...)                                                          \
	{ AT(member), .type = TT_TYPE_GROUP, .members = (fields), __VA_ARGS__ }
#define ROW_COUNT(...)                                                                      \
	{ "count", "How many there are.", .type = TT_TYPE_ROW_COUNT, UNIT(COUNT), __VA_ARGS__ }
#define FIELDS(array, ...)                                                                  \
	static const struct tt_schema_field array[] = { __VA_ARGS__, { .name = #array } }
/* The same for a table that another file refers to. */
#define SHARED_FIELDS(row, ...)                                                             \
	const struct tt_schema_field tt_##row##_fields[] = { __VA_ARGS__, { .name = #row } }

/* What many rows have. */
#define PID FIELD(pid, "The process.")
#define TID FIELD(tid, "The thread.")
#define START FIELD(start_ns, "When it began.")
#define END FIELD(end_ns, "When it ended.")
#define TIER { "tier", "The tier.", ONE_OF(tier, NAMED_BY(tt_tier_name, TT_TIER_COUNT)) }
#define PLACE GROUP(place, tt_place_fields)
#define STACK GROUP(stack, tt_stack_fields)
#define OP_HELP "The innermost op that was open on the thread, or `\"\"` outside all ops."
/* clang-format on */
