/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A pack is accepted, or refused with a message. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	tt_cleanup(tt_catalog_clear) struct tt_catalog catalog = { 0 };
	const struct tt_values values = { .items = { 1, UINT64_MAX, 64 }, .known = UINT16_MAX };
	tt_autofree char *text = calloc(1, size + 1);
	struct tt_error error = { 0 };
	uint64_t value;

	memcpy(text, data, size);
	if (tt_catalog_add(&catalog, "pack.json", text, size, &error)) {
		require(*error.message);
		return 0;
	}
	tt_vector_each(probe, &catalog.probes)
		for (enum tt_operand operand = 0; operand < TT_OPERAND_COUNT; operand++)
			tt_probe_spec_evaluate(&probe->spec, operand, &values, &value);
	return 0;
}
