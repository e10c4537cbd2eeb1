/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/language/python_call.h"

#include "bpf/python_records.h"

#define STEPS_NEEDED 4
#define LONGEST_NAME (TT_NAME_PIECE * TT_NAME_PIECES - 1)

/* 0 for a name that a probe could not tell from others. */
static int32_t hash_of(const char *text, size_t length)
{
	uint32_t hash = 0;

	if (!length || length > LONGEST_NAME)
		return 0;
	for (size_t i = 0; i < length; i++)
		if (text[i] & 0x80)
			return 0;
	for (size_t at = 0; at <= length; at += TT_NAME_PIECE) {
		union tt_name_piece piece = { 0 };

		memcpy(piece.text, text + at, TT_MIN(length - at, (size_t)TT_NAME_PIECE));
		hash = tt_name_hash(hash, &piece);
	}
	return (int32_t)hash;
}

static int describe(const struct tt_probe *probe, struct tt_fetch *fetch, struct tt_error *error)
{
	const char *path = probe->instance_of, *dot = strrchr(path, '.');
	size_t count = TT_WANTED_CALLERS;

	if (!dot)
		return tt_fail(error, -EINVAL, "a class is named with its module, as in a.b.Class");
	if (probe->inner_under.count > TT_MAX_LOADS - count)
		return tt_fail(error, -EINVAL, "\"inner_under\" may name %zu functions",
			       TT_MAX_LOADS - count);
	fetch->offsets[TT_WANTED_MODULE] = hash_of(path, dot - path);
	fetch->offsets[TT_WANTED_CLASS] = hash_of(dot + 1, strlen(dot + 1));
	tt_vector_each(name, &probe->inner_under)
		fetch->offsets[count++] = hash_of(*name, strlen(*name));
	while (count--)
		if (!fetch->offsets[count])
			return tt_fail(error, -EINVAL,
				       "a module, a class or a function has a name of 1 to %d "
				       "ASCII characters here",
				       LONGEST_NAME);
	return 0;
}

int tt_compile_python_call(struct tt_probe *probe, struct tt_error *error)
{
	struct tt_fetch fetch = { .base = TT_BASE_PYTHON_CALL };
	struct tt_probe_spec *spec = &probe->spec;
	int64_t most_left_out = spec->event == TT_EVENT_STEP ? TT_CALL_INNER : TT_CALL_OF_OTHER;
	const uint8_t codes[STEPS_NEEDED] = { TT_CODE_VALUE, TT_CODE_VALUE, TT_CODE_CONSTANT,
					      TT_CODE_MORE };
	const int64_t arguments[STEPS_NEEDED] = { probe->fetch_count, probe->fetch_count,
						  most_left_out };
	size_t first = 0;

	if (tt_probe_spec_has(spec, TT_OPERAND_WHEN))
		return tt_fail(error, -EINVAL, "\"instance_of\" takes the place of \"when\"");
	for (size_t i = 0; i < TT_OPERAND_COUNT; i++)
		first += spec->operands[i].count;
	if (probe->fetch_count == TT_MAX_VALUES || first + STEPS_NEEDED > TT_MAX_STEPS)
		return tt_fail(error, -EINVAL, "the probe's expressions are too long");
	if (describe(probe, &fetch, error))
		return -EINVAL;
	probe->fetches[probe->fetch_count++] = fetch;
	memcpy(spec->codes + first, codes, sizeof(codes));
	memcpy(spec->arguments + first, arguments, sizeof(arguments));
	spec->operands[TT_OPERAND_STATE].first = first;
	spec->operands[TT_OPERAND_STATE].count = 1;
	spec->operands[TT_OPERAND_WHEN].first = first + 1;
	spec->operands[TT_OPERAND_WHEN].count = STEPS_NEEDED - 1;
	return 0;
}
