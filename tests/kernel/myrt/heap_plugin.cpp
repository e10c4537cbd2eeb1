// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
// Its builds have their calls at the same offsets, but differ in NAME and in the size of its frame.
#include <cstdlib>

static void *volatile kept;

extern "C" [[gnu::noipa]] void NAME()
{
	char room[SIZE];

	kept = room;
	kept = malloc(SIZE);
}

extern "C" void enter(long count)
{
	while (count--)
		NAME();
}
