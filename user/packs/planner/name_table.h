/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Plans the table that turns the key of a probe into a name. */
#pragma once

#include "packs/planner/builder.h"

/* Adds what this file knows of the names that the keys of the builder's probe stand for. */
int tt_plan_name_table(struct tt_plan_builder *builder);
