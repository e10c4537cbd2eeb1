/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sites in compiled functions, against objdump and against a step-by-step run. */
#include <glob.h>

#include "base/map.h"
#include "fixture.h"
#include "fixtures/trace.h"
#include "vmlinux/x86_64/conditions.h"

struct run {
	struct tt_map boundaries;
	struct call call;
	struct step *steps, *first;
};

#define check(condition, fixture, run)                                                           \
	do {                                                                                     \
		if (!(condition))                                                                \
			cr_assert_fail("%s: %s(%lu): not %s", (fixture)->path, (run)->call.name, \
				       (run)->call.value, #condition);                           \
	} while (0)

static void read_boundaries(const char *path, struct tt_map *boundaries)
{
	FILE *output = run_on("objdump -d --no-show-raw-insn", path);
	char line[512], *end;

	while (fgets(line, sizeof(line), output)) {
		uint64_t address = strtoull(line, &end, 16);

		if (line[0] == ' ' && *end == ':' && !tt_map_obtain(boundaries, address, 0))
			cr_assert_fail("out of memory");
	}
	cr_assert_eq(pclose(output), 0);
}

static bool is_boundary(const struct run *run, struct tt_site site)
{
	return tt_map_find(&run->boundaries, site.offset - run->call.address_to_offset);
}

static uint64_t frame_at(const struct step *step, struct tt_site site)
{
	return (site.anchor ? step->saved[site.anchor - 1] : step->stack) + (int32_t)site.depth;
}

static uint64_t result_at(const struct step *step, struct tt_site site)
{
	if (site.narrow)
		return (uint32_t)step->saved[site.result - 1];
	return site.result ? step->saved[site.result - 1] : step->result;
}

static uint64_t argument_at(const struct step *step, struct tt_site site, size_t index)
{
	return site.arguments[index] ? step->saved[site.arguments[index] - 1]
				     : step->arguments[index];
}

/* As the tracer does, this tells the hits of one call from others' by the stack pointer. */
static size_t count_hits(const struct run *run, struct tt_site site, const struct step **hit)
{
	size_t count = 0;

	for (const struct step *step = run->first; step < run->steps + run->call.step_count; step++)
		if (step->offset == site.offset && frame_at(step, site) == run->first->stack &&
		    (!site.condition || condition_holds(site.condition, step->flags))) {
			*hit = step;
			count++;
		}
	return count;
}

static void check_exits(const struct fixture *fixture, const struct run *run,
			const struct tt_function_sites *sites, const struct step *entry,
			const struct tt_site_needs *needs)
{
	size_t total = 0;

	tt_vector_each(exit, &sites->exits) {
		const struct step *hit = NULL;

		check(is_boundary(run, exit->site), fixture, run);
		total += count_hits(run, exit->site, &hit);
		if (!hit)
			continue;
		check(hit >= entry, fixture, run);
		if (needs->results && !exit->leaves)
			check(result_at(hit, exit->site) == run->call.result &&
				      (needs->result_only || hit->memory == run->call.memory),
			      fixture, run);
	}
	check(total == !run->call.threw, fixture, run);
}

static void check_call(const struct fixture *fixture, const struct run *run, int results)
{
	/* None, all, or the value alone. */
	struct tt_site_needs needs = { results ? 3 : 0, true, results, false, results == 2, 0 };
	tt_cleanup(tt_function_sites_clear) struct tt_function_sites sites;
	const struct step *entry = NULL;
	struct tt_error error;

	if (tt_find_sites(fixture->binary, run->call.address, &needs, &sites, &error))
		cr_assert_fail("%s: %s: %s", fixture->path, run->call.name, error.message);
	check(is_boundary(run, sites.entry), fixture, run);
	check(count_hits(run, sites.entry, &entry) == 1, fixture, run);
	check(entry && entry->memory == 0, fixture, run);
	if (needs.arguments)
		check(entry && argument_at(entry, sites.entry, 0) == run->call.value &&
			      argument_at(entry, sites.entry, 1) == TAG,
		      fixture, run);
	if (!sites.no_exits.message[0])
		check_exits(fixture, run, &sites, entry, &needs);
	else if (strcmp(run->call.name, "computes_goto") != 0)
		cr_assert_fail("%s: %s: %s", fixture->path, run->call.name, sites.no_exits.message);
}

static bool read_call(FILE *trace, struct run *run)
{
	struct call *call = &run->call;

	tt_free(&run->steps);
	if (fread(call, sizeof(*call), 1, trace) != 1)
		return false;
	run->steps = calloc(call->step_count + 1, sizeof(*run->steps));
	cr_assert_eq(fread(run->steps, sizeof(*run->steps), call->step_count, trace),
		     call->step_count);
	run->first = run->steps;
	while (run->first->offset && run->first->offset != call->address + call->address_to_offset)
		run->first++;
	return true;
}

static void check_variant(const char *stripped_path)
{
	tt_autofree char *path =
		strndup(stripped_path, strlen(stripped_path) - strlen(".stripped"));
	tt_cleanup(close_fixture) struct fixture whole = open_fixture(path);
	tt_cleanup(close_fixture) struct fixture stripped = open_fixture(stripped_path);
	FILE *trace = run_on(strstr(path, ".so") ? BINARY_FIXTURES "/stepper" : "", path);
	struct run run = { 0 };
	size_t calls = 0;

	read_boundaries(path, &run.boundaries);
	for (; read_call(trace, &run); calls++) {
		for (int results = 0; results < 3; results++) {
			check_call(&whole, &run, results);
			check_call(&stripped, &run, results);
		}
	}
	cr_assert_eq(pclose(trace), 0, "%s did not run", path);
	cr_assert_gt(calls, 0);
	tt_map_clear(&run.boundaries);
}

static void check_variants(const char *pattern)
{
	glob_t found;

	cr_assert_eq(glob(pattern, 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		check_variant(found.gl_pathv[i]);
	globfree(&found);
}

Test(binary_compiled, each_call_passes_one_entry_and_one_exit_with_gcc)
{
	check_variants(BINARY_FIXTURES "/gcc-*.stripped");
}

Test(binary_compiled, each_call_passes_one_entry_and_one_exit_with_clang)
{
	check_variants(BINARY_FIXTURES "/clang-*.stripped");
}

Test(binary_compiled, a_stripped_static_program_needs_no_index_of_its_unwind_tables)
{
	tt_cleanup(close_fixture) struct fixture stripped =
		open_fixture(BINARY_FIXTURES "/static.stripped");
	tt_cleanup(tt_function_sites_clear) struct tt_function_sites sites;
	uint64_t address = address_by_nm(BINARY_FIXTURES "/static", "malloc");
	struct tt_site_needs needs = { .exits = true };

	cr_assert_eq(tt_find_sites(stripped.binary, address, &needs, &sites, NULL), 0);
	cr_assert_gt(sites.exits.count, 0, "%s", sites.no_exits.message);
}
