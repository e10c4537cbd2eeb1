/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What a pack says of tensors, compiled into the operations that BPF runs: see tensor_records.h. */
#pragma once

#include "base/vector.h"
#include "bpf/tensor_records.h"

typedef TT_VECTOR(struct tt_operation) tt_script;
typedef TT_VECTOR(const char *) tt_strings;

/* How a parameter of some C++ types is passed, and which inputs it holds. */
struct tt_parameter_rule {
	tt_strings types;
	uint8_t words, floats;
	tt_script inputs; /* arg0 is the parameter's first word */
};

/* How the inputs of a function follow from its mangled name. */
struct tt_signature {
	TT_VECTOR(struct tt_parameter_rule) rules;
	const char *results;	 /* a pattern for strings that give each function's result */
	tt_strings in_registers; /* the results that need no hidden pointer */
};

/* A function whose code must touch the tensor at this offset, for a layout to hold. */
struct tt_accessor {
	const char *symbol;
	int32_t offset;
};

/* Of one probe. All zeros reads nothing. */
struct tt_tensor_scripts {
	tt_script when, heavy, output; /* each leaves a value */
	tt_script inputs;
	struct tt_signature signature;
	bool has_inputs, output_at_exit;

	/* Of a probe of the event "tensor". */
	tt_script layout;
	TT_VECTOR(struct tt_accessor) accessors;
};

static inline int tt_script_add(tt_script *script, enum tt_action action, int32_t number)
{
	return tt_vector_push(script, (struct tt_operation){ .action = action, .number = number });
}

/* Appends @part, with @shift added to the numbers of its arguments. */
int tt_script_append(tt_script *script, const tt_script *part, int shift);

/* Makes the jump at index @from lead to whatever is added next. */
static inline void tt_script_land(tt_script *script, size_t from)
{
	script->items[from].number = (int32_t)(script->count - from - 1);
}

/* The arguments in registers that it reads, as bits. */
uint32_t tt_script_arguments(const tt_script *script);

void tt_script_clear(tt_script *script);
void tt_tensor_scripts_clear(struct tt_tensor_scripts *scripts);
