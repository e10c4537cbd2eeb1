/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Static probes on x86-64, whose operands are in AT&T syntax: %rdi, -20(%rbp) or $7. */
#include "arch/usdt.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#define ONE_BYTE_NOP 0x90

/* In the order of struct pt_regs. */
static const char *const registers[][4] = {
	{ "r15", "r15d", "r15w", "r15b" }, { "r14", "r14d", "r14w", "r14b" },
	{ "r13", "r13d", "r13w", "r13b" }, { "r12", "r12d", "r12w", "r12b" },
	{ "rbp", "ebp", "bp", "bpl" },	   { "rbx", "ebx", "bx", "bl" },
	{ "r11", "r11d", "r11w", "r11b" }, { "r10", "r10d", "r10w", "r10b" },
	{ "r9", "r9d", "r9w", "r9b" },	   { "r8", "r8d", "r8w", "r8b" },
	{ "rax", "eax", "ax", "al" },	   { "rcx", "ecx", "cx", "cl" },
	{ "rdx", "edx", "dx", "dl" },	   { "rsi", "esi", "si", "sil" },
	{ "rdi", "edi", "di", "dil" },	   [19] = { "rsp", "esp", "sp", "spl" },
};

/* The kernel's treatment of longer nops has overwritten the red zone. */
bool tt_is_usdt_site(struct tt_bytes code)
{
	return code.size && *code.data == ONE_BYTE_NOP;
}

/* @text must be a register's name and then @end, and no more. */
static bool parse_register(const char *text, size_t spellings, const char *end, uint8_t *saved_at)
{
	for (size_t place = 0; place < TT_ARRAY_SIZE(registers); place++) {
		for (size_t i = 0; i < spellings && registers[place][i]; i++) {
			size_t length = strlen(registers[place][i]);

			*saved_at = place;
			if (!strncmp(text, registers[place][i], length) &&
			    !strcmp(text + length, end))
				return true;
		}
	}
	return false;
}

bool tt_parse_usdt_operand(const char *text, struct tt_usdt_argument *argument)
{
	char *end;

	if (*text == '%') {
		argument->kind = TT_USDT_REGISTER;
		return parse_register(text + 1, TT_ARRAY_SIZE(*registers), "", &argument->saved_at);
	}
	if (*text == '$') {
		argument->kind = TT_USDT_CONSTANT;
		argument->number = (int64_t)strtoull(text + 1, &end, 0);
		return end > text + 1 && !*end;
	}
	argument->kind = TT_USDT_MEMORY;
	argument->number = strtoll(text, &end, 0);
	return argument->number == (int32_t)argument->number && !strncmp(end, "(%", 2) &&
	       parse_register(end + 2, 1, ")", &argument->saved_at);
}

bool tt_append_usdt_argument(const struct tt_usdt_argument *argument, char *text, size_t size)
{
	const char *name = argument->saved_at < TT_ARRAY_SIZE(registers)
				   ? *registers[argument->saved_at]
				   : NULL;
	size_t length = strlen(text);

	if (!name)
		return false;
	if (argument->kind == TT_USDT_CONSTANT)
		snprintf(text + length, size - length, "8@$%" PRId64 " ", argument->number);
	else if (argument->kind == TT_USDT_REGISTER)
		snprintf(text + length, size - length, "8@%%%s ", name);
	else
		snprintf(text + length, size - length, "8@%" PRId64 "(%%%s) ", argument->number,
			 name);
	return true;
}
