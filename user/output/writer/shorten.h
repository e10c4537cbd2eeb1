/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shortens names and sites, in place, so that what tells them apart goes last. All take safe text.
 */
#pragma once

#include <stddef.h>

/* Drops a C++ name's parameters and then its namespaces, until it fits. Changes no other name. */
void tt_abbreviate(char *text, size_t columns);

/* Abbreviates, and then cuts until it fits. A site gives up its function before its file and line.
 */
void tt_shorten(char *text, size_t columns);

/* The columns of "file:line" in a site; 0 for any other text. */
size_t tt_place_width(const char *text);
