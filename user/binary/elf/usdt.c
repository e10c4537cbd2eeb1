/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/elf/usdt.h"

#include <stdio.h>

#include "base/pattern.h"
#include "binary/elf/file.h"

#define NOTE_OWNER "stapsdt"
#define NOTE_TYPE 3

struct addresses {
	uint64_t site, base, semaphore;
};

/* Takes @size bytes and their padding off the front of @rest. */
static const uint8_t *take(struct tt_bytes *rest, size_t size, size_t alignment)
{
	size_t padded = TT_MIN((size + alignment - 1) & ~(alignment - 1), rest->size);
	const uint8_t *taken = rest->data;

	if (size > rest->size)
		return NULL;
	*rest = (struct tt_bytes){ taken + padded, rest->size - padded };
	return taken;
}

static const char *take_string(struct tt_bytes *rest)
{
	return (const char *)take(rest, strnlen((const char *)rest->data, rest->size) + 1, 1);
}

static void locate(const struct tt_binary *binary, struct addresses noted, struct tt_usdt *usdt)
{
	/* A prelinker moves the sections and leaves the notes; this one tells by how much. */
	const struct tt_section *base = tt_binary_section_named(binary, ".stapsdt.base");
	uint64_t moved = base && noted.base ? base->header.sh_addr - noted.base : 0;
	struct tt_bytes site = tt_binary_bytes(binary, noted.site + moved, PF_X);
	struct tt_bytes semaphore = tt_binary_bytes(binary, noted.semaphore + moved, PF_W);

	if (!tt_is_usdt_site(site)) {
		usdt->flaw = "its site is not a one-byte nop";
		return;
	}
	usdt->offset = site.data - binary->file.data;
	if (!noted.semaphore)
		return;
	if (semaphore.size < sizeof(uint16_t) || (semaphore.data - binary->file.data) % 2)
		usdt->flaw = "its semaphore is not in the file's writable data";
	else
		usdt->semaphore = semaphore.data - binary->file.data;
}

static int visit_note(const struct tt_binary *binary, struct tt_bytes note, const char *pattern,
		      tt_usdt_visitor *visit, void *context)
{
	const uint8_t *addresses = take(&note, sizeof(struct addresses), 1);
	const char *provider = take_string(&note), *name = take_string(&note);
	char full_name[256];
	struct tt_usdt usdt = { .name = full_name, .arguments = take_string(&note) };
	struct addresses noted;

	if (!addresses || !provider || !name || !usdt.arguments)
		return 0;
	snprintf(full_name, sizeof(full_name), "%s:%s", provider, name);
	if (!tt_pattern_match(pattern, full_name, NULL))
		return 0;
	memcpy(&noted, addresses, sizeof(noted));
	locate(binary, noted, &usdt);
	return visit(context, &usdt);
}

int tt_binary_find_usdts(struct tt_binary *binary, const char *pattern, tt_usdt_visitor *visit,
			 void *context)
{
	const struct tt_section *section = tt_binary_section_named(binary, ".note.stapsdt");
	struct tt_bytes rest = section ? section->bytes : (struct tt_bytes){ 0 };
	int result = 0;

	while (result >= 0 && rest.size >= sizeof(Elf64_Nhdr)) {
		const uint8_t *owner, *body;
		Elf64_Nhdr header;

		memcpy(&header, take(&rest, sizeof(header), 4), sizeof(header));
		owner = take(&rest, header.n_namesz, 4);
		body = take(&rest, header.n_descsz, 4);
		if (!owner || !body)
			break;
		if (header.n_type == NOTE_TYPE && header.n_namesz == sizeof(NOTE_OWNER) &&
		    !memcmp(owner, NOTE_OWNER, sizeof(NOTE_OWNER)))
			result = visit_note(binary, (struct tt_bytes){ body, header.n_descsz },
					    pattern, visit, context);
	}
	return TT_MIN(result, 0);
}

bool tt_usdt_argument(const char *arguments, unsigned int index, struct tt_usdt_argument *argument)
{
	char word[64], *end;
	long size;

	arguments += strspn(arguments, " ");
	while (index--) {
		arguments += strcspn(arguments, " ");
		arguments += strspn(arguments, " ");
	}
	if (sscanf(arguments, "%63s", word) != 1)
		return false;
	size = strtol(word + (*word == '-'), &end, 10);
	*argument = (struct tt_usdt_argument){ .size = size };
	return (size == 1 || size == 2 || size == 4 || size == 8) && *end == '@' &&
	       tt_parse_usdt_operand(end + 1, argument);
}

static bool load_first(struct tt_fetch *fetch, const struct tt_usdt_argument *argument)
{
	if (fetch->loads == TT_MAX_LOADS || (fetch->loads && argument->size != sizeof(uint64_t)))
		return false;
	memmove(fetch->offsets + 1, fetch->offsets, fetch->loads * sizeof(*fetch->offsets));
	fetch->offsets[0] = (int32_t)argument->number;
	if (!fetch->loads++)
		fetch->width = argument->size;
	return true;
}

bool tt_usdt_fetch(const char *arguments, struct tt_fetch *fetch)
{
	struct tt_usdt_argument argument;

	if (!tt_usdt_argument(arguments, fetch->argument, &argument))
		return false;
	fetch->argument = argument.saved_at;
	if (argument.kind == TT_USDT_CONSTANT) {
		fetch->base = TT_BASE_CONSTANT;
		memcpy(fetch->offsets, &argument.number, sizeof(argument.number));
		return !fetch->loads;
	}
	fetch->base = TT_BASE_REGISTER;
	return argument.kind == TT_USDT_REGISTER || load_first(fetch, &argument);
}
