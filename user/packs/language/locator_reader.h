/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Reads the keys by which a probe or a role finds its functions, and spells their names. */
#pragma once

#include "packs/language/probe_keys.h"

int tt_locator_read(const struct probe_reader *in);
int tt_spelling_read(const struct probe_reader *in);
