/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "output/json/plan_listing.h"

#include "output/plan.h"
#include "output/writer/json.h"
#include "packs/tensors/signature.h"

static void write_point(struct tt_json *json, const char *key, const struct tt_plan_point *point)
{
	if (!point) {
		tt_json_null(json, key);
		return;
	}
	tt_json_row(json, key);
	tt_json_number(json, "offset", point->offset);
	tt_json_bool(json, "emulated", point->emulated);
	if (point->condition)
		tt_json_bool(json, "conditional", true);
	tt_json_end_object(json);
}

static void write_places(struct tt_json *json, const struct tt_signature *signature,
			 const char *places)
{
	int argument;
	size_t rule;

	tt_json_array(json, "inputs");
	while (tt_signature_next(signature, &places, &rule, &argument))
		tt_json_number(json, NULL, argument);
	if (*places)
		tt_json_null(json, NULL);
	tt_json_end_array(json);
}

static void write_function(struct tt_json *json, const struct tt_catalog *catalog,
			   const struct tt_plan *plan, const struct tt_plan_function *function)
{
	const struct tt_probe_spec *spec = &catalog->probes.items[function->probe].spec;

	tt_json_row(json, NULL);
	tt_json_string(json, "pack", tt_pack_name_of(catalog, function->probe));
	tt_json_string(json, "symbol", tt_names_text(&plan->names, function->symbol));
	tt_json_string(json, "event", tt_event_name(spec->event));
	tt_json_string(json, "name", tt_names_text(&plan->names, function->name));
	if (function->places)
		write_places(json, &catalog->probes.items[function->probe].tensors.signature,
			     tt_names_text(&plan->names, function->places));
	write_point(json, "entry", tt_entry_of(plan, function));
	tt_json_array(json, "exits");
	for (uint32_t index = 0; index < function->point_count; index++) {
		const struct tt_plan_point *point =
			&plan->points.items[function->first_point + index];

		if (point->flags & TT_HOOK_EXIT)
			write_point(json, NULL, point);
	}
	tt_json_end_array(json);
	tt_json_end_object(json);
}

static void write_gap(struct tt_json *json, const struct tt_catalog *catalog,
		      const struct tt_plan *plan, const struct tt_plan_gap *gap)
{
	tt_json_row(json, NULL);
	tt_json_string(json, "pack", tt_pack_name_of(catalog, gap->probe));
	tt_json_string(json, "symbol", tt_names_text(&plan->names, gap->symbol));
	tt_json_string(json, "reason", tt_names_text(&plan->names, gap->reason));
	tt_json_end_object(json);
}

static void write_module(struct tt_json *json, const struct tt_catalog *catalog,
			 const struct tt_listed_file *module)
{
	tt_json_object(json, NULL);
	tt_json_string(json, "path", module->path);
	tt_json_array(json, "probes");
	tt_vector_each(plan, &module->plans)
		tt_vector_each(function, &plan->functions)
			write_function(json, catalog, plan, function);
	tt_json_end_array(json);
	tt_json_array(json, "left_out");
	tt_vector_each(plan, &module->plans)
		tt_vector_each(gap, &plan->gaps)
			write_gap(json, catalog, plan, gap);
	tt_json_end_array(json);
	tt_json_end_object(json);
}

void tt_plan_listing_write_json(FILE *stream, const struct tt_plan_listing *listing,
				const struct tt_catalog *catalog)
{
	struct tt_json json = { .stream = stream };

	tt_json_object(&json, NULL);
	tt_json_array(&json, "modules");
	tt_vector_each(module, &listing->modules)
		write_module(&json, catalog, module);
	tt_json_end_array(&json);
	tt_json_end_object(&json);
}
