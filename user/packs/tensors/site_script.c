/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "packs/tensors/site_script.h"

#include "packs/tensors/signature.h"

static bool always_reads(const struct tt_catalog *catalog, const struct tt_probe *probe,
			 const char *name)
{
	return catalog->with_shapes || probe->spec.event != TT_EVENT_OP ||
	       tt_strings_match(&catalog->packs.items[probe->spec.pack].heavy_ops, name);
}

bool tt_probe_reads_inputs(const struct tt_catalog *catalog, const struct tt_probe *probe,
			   const char *name)
{
	return probe->tensors.has_inputs &&
	       (probe->tensors.heavy.count || always_reads(catalog, probe, name));
}

/* All calls would pay for a rationed one, so that makes do with a site after the last callee. */
bool tt_probe_output_needs_results(const struct tt_catalog *catalog, const struct tt_probe *probe,
				   const char *name)
{
	tt_vector_each(operation, &probe->tensors.output)
		if (operation->action == TT_DO_RETURN)
			return true;
	return probe->tensors.output_at_exit && always_reads(catalog, probe, name);
}

static int add_inputs(tt_script *script, const struct tt_tensor_scripts *tensors,
		      const char *places)
{
	return tt_script_append(script, &tensors->inputs, 0)
		       ?: tt_signature_script(&tensors->signature, places, script);
}

int tt_probe_tensor_arguments(const struct tt_probe *probe, const char *places)
{
	const struct tt_tensor_scripts *tensors = &probe->tensors;
	tt_cleanup(tt_script_clear) tt_script inputs = { 0 };

	return add_inputs(&inputs, tensors, places)
		       ?: (int)(tt_script_arguments(&inputs) | tt_script_arguments(&tensors->when) |
				tt_script_arguments(&tensors->heavy) |
				tt_script_arguments(&tensors->output));
}

static int add_guard(tt_script *script, const tt_script *test)
{
	return test->count
		       ? tt_script_append(script, test, 0) ?: tt_script_add(script, TT_DO_GUARD, 0)
		       : 0;
}

static int add_ration(tt_script *script)
{
	return tt_script_add(script, TT_DO_RATION, 0) ?: tt_script_add(script, TT_DO_GUARD, 0);
}

static int pass_arguments(tt_script *script, const tt_script *output, enum tt_action action)
{
	int result = 0;

	for (uint32_t left = tt_script_arguments(output); !result && left; left &= left - 1) {
		result = tt_script_add(script, action, __builtin_ctz(left));
		if (action == TT_DO_RECALL)
			result = result ?: tt_script_add(script, TT_DO_GUARD, 0);
	}
	return result;
}

static int add_output(tt_script *script, const tt_script *output, const struct tt_plan_point *point)
{
	size_t start = script->count;

	if (tt_script_append(script, output, 0))
		return -ENOMEM;
	for (struct tt_operation *each = script->items + start;
	     each < script->items + script->count; each++) {
		if (each->action == TT_DO_RETURN && point->returns_zero)
			*each = (struct tt_operation){ .action = TT_DO_CONSTANT };
		else if (each->action == TT_DO_RETURN && point->result)
			*each = (struct tt_operation){ TT_DO_REGISTER,
						       .number = point->result - 1 };
	}
	return output->count ? tt_script_add(script, TT_DO_OUTPUT, 0) : 0;
}

bool tt_site_script_is_rationed(const struct tt_catalog *catalog, const struct tt_plan *plan,
				const struct tt_plan_function *function)
{
	return !always_reads(catalog, &catalog->probes.items[function->probe],
			     tt_names_text(&plan->names, function->name));
}

int tt_site_script_add(tt_script *script, const struct tt_catalog *catalog,
		       const struct tt_plan *plan, const struct tt_plan_function *function,
		       const struct tt_plan_point *point)
{
	const struct tt_probe *probe = &catalog->probes.items[function->probe];
	const struct tt_tensor_scripts *tensors = &probe->tensors;
	const char *name = tt_names_text(&plan->names, function->name);
	int32_t owner = (int32_t)(probe->spec.pack << 16 | function->probe);
	size_t start = script->count;
	int result;

	if (!tt_probe_reads_inputs(catalog, probe, name))
		return 0;
	if (point->flags & TT_HOOK_ENTRY) {
		result = add_guard(script, &tensors->when);
		if (!always_reads(catalog, probe, name))
			result = result ?: add_guard(script, &tensors->heavy) ?: add_ration(script);
		result = result ?: tt_script_add(script, TT_DO_BEGIN, owner);
		/* The output comes first, so that it always has room. */
		result = result
				 ?: tensors->output_at_exit
				    ? pass_arguments(script, &tensors->output, TT_DO_KEEP)
				    : add_output(script, &tensors->output, point);
		result = result
				 ?: add_inputs(script, tensors,
					       tt_names_text(&plan->names, function->places));
	} else if (tensors->output_at_exit && !(point->flags & TT_HOOK_LEAVES)) {
		result = tt_script_add(script, TT_DO_BEGIN, owner)
			?: pass_arguments(script, &tensors->output, TT_DO_RECALL)
			?: add_output(script, &tensors->output, point);
	} else {
		return 0;
	}
	result = result ?: tt_script_add(script, TT_DO_SUBMIT, 0);
	for (size_t i = start; !result && i < script->count; i++)
		if (script->items[i].action == TT_DO_GUARD)
			tt_script_land(script, i);
	return result;
}
