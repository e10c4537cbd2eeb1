/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#pragma once

#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdio.h>

#include "binary/elf/symbols.h"
#include "binary/flow/sites.h"

#ifndef BINARY_FIXTURES
#define BINARY_FIXTURES "build/fixtures/binary"
#endif

struct fixture {
	const char *path;
	int fd;
	struct tt_binary *binary;
};

static inline struct fixture open_fixture(const char *path)
{
	struct fixture fixture = { .path = path, .fd = open(path, O_RDONLY | O_CLOEXEC) };
	struct tt_error error;

	cr_assert_geq(fixture.fd, 0, "cannot open %s", path);
	cr_assert_eq(tt_binary_open(fixture.fd, &fixture.binary, &error), 0, "%s", error.message);
	return fixture;
}

static inline void close_fixture(struct fixture *fixture)
{
	tt_binary_close(&fixture->binary);
	tt_close(&fixture->fd);
}

/* The output of a tool that knows better than the code under test. */
static inline FILE *run_on(const char *tool, const char *path)
{
	char command[512];
	FILE *output;

	snprintf(command, sizeof(command), "%s %s", tool, path);
	output = popen(command, "r"); /* NOLINT(cert-env33-c) */
	cr_assert_not_null(output);
	return output;
}

static inline uint64_t address_by_nm(const char *path, const char *symbol)
{
	FILE *output = run_on("nm", path);
	uint64_t found = 0;
	char line[512];

	while (fgets(line, sizeof(line), output)) {
		line[strcspn(line, "\n")] = '\0';
		if (strrchr(line, ' ') && strcmp(strrchr(line, ' ') + 1, symbol) == 0)
			found = strtoull(line, NULL, 16);
	}
	cr_assert_eq(pclose(output), 0);
	cr_assert_neq(found, 0, "%s has no %s", path, symbol);
	return found;
}
