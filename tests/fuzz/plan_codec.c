/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Whatever a subverted parser answers is refused, or is safe to use. */
#include <fcntl.h>
#include <glob.h>

#include "fuzz.h"
#include "packs/planner/planner.h"

#define FILE_SIZE (1 << 20)

static struct tt_catalog catalog;
static struct tt_plan_request request;

static void replace_by_its_plan(const char *path)
{
	tt_cleanup(tt_answer_clear) tt_answer answer = { 0 };
	tt_cleanup(tt_plan_clear) struct tt_plan plan = { 0 };
	tt_autoclose int file = open(path, O_RDWR | O_CLOEXEC);

	require(!tt_plan_make(file, &request, &plan, NULL) && !tt_plan_is_empty(&plan));
	require(!tt_plan_write(&plan, &answer) && !ftruncate(file, 0));
	require(write(file, answer.items, answer.count) == (ssize_t)answer.count);
}

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
	const char *corpus = getenv("FUZZ_CORPUS");
	tt_autofree char *pattern = NULL;
	glob_t seeds;

	(void)count;
	(void)arguments;
	request = request_for_fixtures(&catalog);
	if (!corpus)
		return 0;
	require(asprintf(&pattern, "%s/*", corpus) > 0 && !glob(pattern, 0, NULL, &seeds));
	for (size_t i = 0; i < seeds.gl_pathc; i++)
		replace_by_its_plan(seeds.gl_pathv[i]);
	globfree(&seeds);
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	tt_cleanup(tt_answer_clear) tt_answer again = { 0 };
	tt_cleanup(tt_plan_clear) struct tt_plan plan = { 0 };

	if (tt_plan_read(data, size, &request, FILE_SIZE, &plan))
		return 0;
	wire(&catalog, &plan);
	require(!tt_plan_write(&plan, &again));
	require(again.count == size && !memcmp(again.items, data, size));
	return 0;
}
