/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/tensors/script.h"

#include "arch/architecture.h"

int tt_script_append(tt_script *script, const tt_script *part, int shift)
{
	tt_vector_each(operation, part) {
		if (tt_vector_push(script, *operation))
			return -ENOMEM;
		tt_vector_last(script)->number += operation->action == TT_DO_ARGUMENT ? shift : 0;
	}
	return 0;
}

uint32_t tt_script_arguments(const tt_script *script)
{
	uint32_t arguments = 0;

	tt_vector_each(operation, script)
		if (operation->action == TT_DO_ARGUMENT &&
		    operation->number < TT_ARGUMENT_REGISTERS)
			arguments |= TT_BIT(operation->number);
	return arguments;
}

void tt_script_clear(tt_script *script)
{
	tt_vector_clear(script);
}

void tt_tensor_scripts_clear(struct tt_tensor_scripts *scripts)
{
	tt_vector_each(rule, &scripts->signature.rules) {
		tt_vector_clear(&rule->types);
		tt_vector_clear(&rule->inputs);
	}
	tt_vector_clear(&scripts->signature.rules);
	tt_vector_clear(&scripts->signature.in_registers);
	tt_vector_clear(&scripts->when);
	tt_vector_clear(&scripts->heavy);
	tt_vector_clear(&scripts->output);
	tt_vector_clear(&scripts->inputs);
	tt_vector_clear(&scripts->layout);
	tt_vector_clear(&scripts->accessors);
}
