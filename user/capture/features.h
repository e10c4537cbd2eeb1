/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Finds out what this kernel can do, by trying each feature. */
#pragma once

#include "base/error.h"

struct tt_features {
	bool uprobe_multi;
	bool sleepable_uprobes;
};

/*
 * Fails, with -EPERM for one, if no BPF program can be loaded at all. A feature that
 * TENSORTAP_WITHOUT names counts as absent.
 */
int tt_features_probe(struct tt_features *features);

/* False if TENSORTAP_WITHOUT names it. */
bool tt_feature_is_allowed(const char *feature);

/* Fails if TENSORTAP_WITHOUT names what is no feature. */
int tt_features_check_names(struct tt_error *error);
