/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Functions of known instructions, on which the cost of a hit is measured. */
#pragma once

#pragma GCC visibility push(hidden)

/* The kernel emulates the first instruction of one, and has to single-step that of the other. */
void tt_emulated_hit(void);
void tt_stepped_hit(void);

/* Runs through more code than a core keeps decoded. */
void tt_flush_decoded_code(void);

#pragma GCC visibility pop
