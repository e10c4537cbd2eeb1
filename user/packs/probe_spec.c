/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/probe_spec.h"

#include "tensortap.h"

struct term {
	uint64_t value;
	bool known;
};

static uint64_t narrow(uint64_t value, int64_t bits, bool is_signed)
{
	unsigned int shift = (64 - (uint64_t)bits) & 63;

	return is_signed ? (uint64_t)((int64_t)(value << shift) >> shift) : value << shift >> shift;
}

static uint64_t calculate(enum tt_opcode code, uint64_t a, uint64_t b)
{
	switch (code) {
	case TT_CODE_ADD:
		return a + b;
	case TT_CODE_SUBTRACT:
		return a - b;
	case TT_CODE_MULTIPLY:
		return a * b;
	case TT_CODE_MASK:
		return a & b;
	case TT_CODE_SHIFT:
		return b < 64 ? a >> b : 0;
	case TT_CODE_EQUAL:
		return a == b;
	case TT_CODE_UNEQUAL:
		return a != b;
	case TT_CODE_LESS:
		return (int64_t)a < (int64_t)b;
	case TT_CODE_AT_MOST:
		return (int64_t)a <= (int64_t)b;
	case TT_CODE_MORE:
		return (int64_t)a > (int64_t)b;
	case TT_CODE_AT_LEAST:
		return (int64_t)a >= (int64_t)b;
	case TT_CODE_AND:
		return a && b;
	default:
		return a || b;
	}
}

/* One side can settle && and ||, so that a pack may guard a load with a test of its pointer. */
static struct term combine(enum tt_opcode code, struct term a, struct term b)
{
	if (code == TT_CODE_AND && ((a.known && !a.value) || (b.known && !b.value)))
		return (struct term){ 0, true };
	if (code == TT_CODE_OR && ((a.known && a.value) || (b.known && b.value)))
		return (struct term){ 1, true };
	return (struct term){ calculate(code, a.value, b.value), a.known && b.known };
}

static struct term value_at(const struct tt_values *values, uint64_t index)
{
	if (index >= TT_MAX_VALUES || !(values->known & TT_BIT(index)))
		return (struct term){ 0, false };
	return (struct term){ values->items[index], true };
}

static size_t inputs_of(enum tt_opcode code)
{
	if (code == TT_CODE_CONSTANT || code == TT_CODE_VALUE)
		return 0;
	if (code == TT_CODE_UNSIGNED || code == TT_CODE_SIGNED)
		return 1;
	return code == TT_CODE_CHOOSE ? 3 : 2;
}

/* A spec may come from a file, so nothing about its steps is taken on trust. */
bool tt_probe_spec_evaluate(const struct tt_probe_spec *spec, enum tt_operand operand,
			    const struct tt_values *values, uint64_t *result)
{
	size_t step = spec->operands[operand].first;
	size_t end = TT_MIN(step + spec->operands[operand].count, TT_MAX_STEPS);
	struct term stack[TT_MAX_STEPS];
	size_t depth = 0;

	for (; step < end; step++) {
		enum tt_opcode code = spec->codes[step];
		int64_t argument = spec->arguments[step];
		size_t inputs = inputs_of(code);
		struct term *top;

		if (depth < inputs)
			return false;
		depth -= inputs;
		top = &stack[depth++];
		if (inputs == 0)
			*top = code == TT_CODE_VALUE ? value_at(values, argument)
						     : (struct term){ argument, true };
		else if (inputs == 1)
			top->value = narrow(top->value, argument, code == TT_CODE_SIGNED);
		else if (inputs == 2)
			*top = combine(code, top[0], top[1]);
		else if (top->known)
			*top = top->value ? top[1] : top[2];
	}
	if (depth != 1 || !stack[0].known)
		return false;
	*result = stack[0].value;
	return true;
}

bool tt_probe_spec_is_late(const struct tt_probe_spec *spec, enum tt_operand operand)
{
	size_t first = spec->operands[operand].first;

	for (size_t step = first; step < first + spec->operands[operand].count; step++)
		if (spec->codes[step] == TT_CODE_VALUE &&
		    (spec->late & TT_BIT(spec->arguments[step])))
			return true;
	return false;
}

static uint32_t work_fields(const struct tt_probe_spec *spec)
{
	uint32_t fields = 0;

	if (spec->work == TT_WORK_COPY)
		fields |= TT_BIT(TT_FIELD_MEMCPY) | TT_BIT(TT_FIELD_HOST_SYNCS);
	if (spec->work == TT_WORK_HOST)
		fields |= TT_BIT(TT_FIELD_NOTIFICATIONS);
	if (spec->flags & TT_PROBE_READS_HANDLES)
		fields |= TT_BIT(TT_FIELD_WAITS);
	return fields;
}

/* Such a probe only keeps the frees inside its function from counting. */
static bool frees_nothing(const struct tt_probe_spec *spec)
{
	uint64_t id;

	return tt_probe_spec_evaluate(spec, TT_OPERAND_ID, &(struct tt_values){ 0 }, &id) && !id;
}

uint32_t tt_probe_spec_fields(const struct tt_probe_spec *spec)
{
	uint32_t fields = tt_events[spec->event].fields[spec->tier];

	switch (spec->event) {
	case TT_EVENT_OP:
		return spec->flags & TT_PROBE_UNPROBED ? 0 : fields;
	case TT_EVENT_FREE:
	case TT_EVENT_RETAIN:
		return frees_nothing(spec) ? 0 : fields;
	case TT_EVENT_ENQUEUE:
		return fields | work_fields(spec);
	case TT_EVENT_DEVICE_END:
		if (spec->work == TT_WORK_KERNEL)
			return TT_BIT(TT_FIELD_KERNEL);
		return spec->work == TT_WORK_COPY ? TT_BIT(TT_FIELD_MEMCPY) : 0;
	default:
		return fields;
	}
}

const char *tt_memory_kind_name(enum tt_memory_kind kind)
{
	static const char *const names[TT_MEMORY_KIND_COUNT] = { "host", "pinned", "device",
								 "managed" };

	return names[kind];
}

const char *tt_direction_name(enum tt_direction direction)
{
	static const char *const names[TT_DIRECTION_COUNT] = { "unknown", "h2d", "d2h", "d2d",
							       "h2h" };

	return names[direction];
}

const char *tt_tier_name(enum tt_tier tier)
{
	return tier == TT_TIER_REQUEST ? "request" : "segment";
}
