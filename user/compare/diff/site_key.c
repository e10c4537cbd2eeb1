/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/diff/site_key.h"

#include <stdio.h>
#include <string.h>

struct tt_site_key tt_site_key(const char *site)
{
	const char *end = strstr(site, " ("), *colon = end;
	struct tt_site_key key;

	while (colon && colon > site && colon[-1] >= '0' && colon[-1] <= '9')
		colon--;
	if (colon && colon > site && colon[-1] == ':')
		snprintf(key.text, sizeof(key.text), "%.*s%s", (int)(colon - 1 - site), site, end);
	else if (end && *site == '+')
		snprintf(key.text, sizeof(key.text), "unnamed code%s", end);
	else
		snprintf(key.text, sizeof(key.text), "%s", site);
	return key;
}
