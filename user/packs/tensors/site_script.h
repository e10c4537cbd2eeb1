/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Puts together the script that reads a probe's tensors at one of a function's sites. */
#pragma once

#include "packs/plan.h"

/* Whether a session reads the inputs of the function that @probe calls @name, at least at times. */
bool tt_probe_reads_inputs(const struct tt_catalog *catalog, const struct tt_probe *probe,
			   const char *name);

/* The arguments that this needs at the entry, as bits. @places are those of a signature, or "". */
int tt_probe_tensor_arguments(const struct tt_probe *probe, const char *places);

/* Whether its output must be read at the very exit, where a probe may cost several times more. */
bool tt_probe_output_needs_results(const struct tt_catalog *catalog, const struct tt_probe *probe,
				   const char *name);

/* Whether only so many of its calls are read, since nobody asked for them. */
bool tt_site_script_is_rationed(const struct tt_catalog *catalog, const struct tt_plan *plan,
				const struct tt_plan_function *function);

/* Appends nothing where there is nothing to read. */
int tt_site_script_add(tt_script *script, const struct tt_catalog *catalog,
		       const struct tt_plan *plan, const struct tt_plan_function *function,
		       const struct tt_plan_point *point);
