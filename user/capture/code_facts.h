/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells the probes where code lies and how to unwind it. See bpf/native_key.h. */
#pragma once

#include "binary/unwind/rule.h"
#include "bpf/key_records.h"

/* Returns how many of TT_CODE_BITS it has newly set. */
size_t tt_code_facts_mark(struct tt_code_facts *facts, uint64_t start, uint64_t end);

/* If @rule is NULL, or of a kind that the probes cannot follow, they learn only @of_runtime. */
void tt_code_facts_teach(struct tt_code_facts *facts, uint64_t salt, uint64_t address,
			 const struct tt_unwind_rule *rule, bool of_runtime);
