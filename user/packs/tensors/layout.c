/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/tensors/layout.h"

#include "binary/elf/symbols.h"
#include "binary/flow/accessors.h"

struct search {
	struct tt_binary *binary;
	int32_t offset;
	bool found;
};

static int visit_accessor(void *context, const struct tt_symbol *symbol)
{
	struct search *search = context;

	search->found = true;
	return tt_accessor_uses(search->binary, symbol->address, search->offset) ? -EEXIST : 0;
}

int tt_layout_confirm(struct tt_binary *binary, const struct tt_probe *layout,
		      struct tt_error *error)
{
	tt_vector_each(accessor, &layout->tensors.accessors) {
		struct search search = { .binary = binary, .offset = accessor->offset };
		int result =
			tt_binary_find_functions(binary, accessor->symbol, visit_accessor, &search);

		if (result == -EEXIST)
			continue;
		if (result)
			return result;
		if (!search.found)
			return tt_fail(error, -ENOENT, "this file has no %s", accessor->symbol);
		return tt_fail(error, -ENOENT, "%s does not use the offset %d in this build",
			       accessor->symbol, accessor->offset);
	}
	return 0;
}
