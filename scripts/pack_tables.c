/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Prints the tables that the reader of packs follows, a row to a line, for pack_reference.py. */
#include <stdio.h>

#include "base/fields.h"
#include "packs/language/keys.h"

static void print_keys(const char *table, const struct tt_key *key)
{
	static const char *const types[] = {
		[TT_KEY_OPERAND] = "expression", [TT_KEY_BOOL] = "boolean",
		[TT_KEY_FLAG] = "boolean",	 [TT_KEY_STRING] = "string",
		[TT_KEY_STRINGS] = "strings",	 [TT_KEY_LABEL] = "label",
		[TT_KEY_CHOICE] = "choice",	 [TT_KEY_CUSTOM] = "custom",
		[TT_KEY_IGNORED] = "anything",
	};

	for (; key->name; key++)
		printf("%s\t%s\t%s\t%s\t%s\n", table, key->name, key->help, types[key->type],
		       key->choices ?: "");
}

int main(void)
{
	print_keys("pack", tt_pack_keys);
	print_keys("probe", tt_probe_keys);
	print_keys("role", tt_role_keys);
	for (const struct tt_event_info *event = tt_events; event < tt_events + TT_EVENT_COUNT;
	     event++)
		printf("event\t%s\t%s\t%s\t%s\n", event->name, event->help, event->required,
		       event->allowed);
	printf("words\tcommon\t%s\n", TT_COMMON_KEYS);
	printf("words\tclass\t%s\n", TT_CLASS_KEYS);
	printf("words\tdefaults\t%s\n", TT_DEFAULT_KEYS);
	printf("words\tversion\t%d\n", TT_PACK_VERSION);
	printf("words\tfields\t");
	for (size_t i = 0; i < TT_FIELD_COUNT; i++)
		printf("%s ", tt_fields[i].name);
	return puts("") < 0;
}
