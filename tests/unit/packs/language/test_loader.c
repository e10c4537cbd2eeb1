/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What version 2 adds to the language: names, sections and extensions. And the warnings. */
#include <sys/mman.h>

#include "tests/unit/packs/catalog.h"

#define V2 "'format_version': 2, "
#define OP_WITH(keys) "{'symbol': 'run', 'event': 'op', " keys "}"
#define OP OP_WITH("'optional': false")
#define DEFINING(names, keys) PACK_WITH(V2 "'define': {" names "}, ", OP_WITH(keys))
#define EXTENDING(name, keys) "{" V2 "'extends': '" name "', " keys "}"

static struct tt_catalog catalog;
static struct tt_error error;
static char warnings[4096];

static void collect(void *context, const char *message)
{
	size_t length = strlen(context);

	snprintf(context + length, sizeof(warnings) - length, "%s\n", message);
}

static void reset(void)
{
	tt_catalog_clear(&catalog);
	catalog = (struct tt_catalog){ .warn = collect, .context = warnings };
	*warnings = '\0';
}

TestSuite(loader, .init = reset, .fini = reset);

/* The files are /proc/self/fd/100 and so on. */
static int load_files(const char *const *texts)
{
	char paths[4][32];
	const char *names[4];
	int count = 0;

	reset();
	for (; texts[count]; count++) {
		tt_autoclose int fd = memfd_create("pack", MFD_CLOEXEC);
		tt_autofree char *json = requote(texts[count]);

		cr_assert_eq(write(fd, json, strlen(json)), (ssize_t)strlen(json));
		snprintf(paths[count], sizeof(paths[count]), "/proc/self/fd/%d",
			 dup2(fd, 100 + count));
		names[count] = paths[count];
	}
	return tt_catalog_load(&catalog, names, count, &error);
}

#define load(...) load_files((const char *[]){ __VA_ARGS__, NULL })

static void expect_in(const char *text, const char *part)
{
	tt_autofree char *wanted = requote(part);

	cr_expect_not_null(strstr(text, wanted), "%s lacks %s", text, wanted);
}

static const struct tt_probe *probe_of(const char *name, size_t index)
{
	return &catalog.probes.items[tt_catalog_find(&catalog, name)->first_probe + index];
}

static void expect_same(const char *shorter, const char *longer)
{
	tt_cleanup(tt_catalog_clear) struct tt_catalog other = { 0 };

	reset();
	add_pack(&catalog, shorter);
	add_pack(&other, longer);
	cr_assert_eq(catalog.probes.count, other.probes.count);
	for (size_t i = 0; i < other.probes.count; i++) {
		const struct tt_probe *a = &catalog.probes.items[i], *b = &other.probes.items[i];

		cr_expect_arr_eq(&a->spec, &b->spec, sizeof(a->spec), "%s", shorter);
		cr_expect_arr_eq(a->fetches, b->fetches, sizeof(a->fetches), "%s", shorter);
		cr_expect_arr_eq(&a->attachment, &b->attachment, sizeof(a->attachment));
		cr_expect_str_eq(a->symbols.items[0], b->symbols.items[0]);
		cr_expect(a->optional == b->optional && a->needs_exit == b->needs_exit);
	}
}

Test(loader, a_name_stands_for_its_expression_in_parentheses)
{
	expect_same(DEFINING("'sum': 'arg0 + at', 'at': 8", "'id': 'sum * [arg1 + at]'"),
		    PACK_OF(OP_WITH("'id': '(arg0 + 8) * [arg1 + 8]'")));
	expect_same(DEFINING("'f(a, b)': 'u32(a) * b', 'a': 3", "'id': 'f([arg0], f(a, 1 + 2))'"),
		    PACK_OF(OP_WITH("'id': 'u32([arg0]) * (u32(3) * (1 + 2))'")));
	expect_same(
		DEFINING("'retval': 'ret', 'stream': '[arg0]'", "'id': 'retval + after(stream)'"),
		PACK_OF(OP_WITH("'id': 'ret + after([arg0])'")));
	expect_same(DEFINING("'label': 'str([arg0] + 4)'", "'name': 'label'"),
		    PACK_OF(OP_WITH("'name': 'str([arg0] + 4)'")));
}

Test(loader, mistakes_with_names_are_blamed_where_they_stand)
{
	expect_fault(PACK_WITH("^'define': {}, ", OP), "needs 'format_version': 2");
	expect_fault(PACK_WITH(V2 "^'define': [], ", OP), "must be an object");
	expect_fault(DEFINING("'size': 1", "^'id': 'szie'"), "unknown name 'szie'");
	expect_fault(DEFINING("'a': 'b', ^'b': 'c + 1'", "'id': 'a'"), "in 'b': unknown name 'c'");
	expect_fault(DEFINING("'f(x)': 'a', ^'a': 'x'", "'id': 1"), "unknown name 'x'");
	expect_fault(DEFINING("^'a': 'a + 1'", "'id': 1"), "'a' is defined in terms of itself");
	expect_fault(DEFINING("^'a': 'b(1)', 'b(x)': 'a'", "'id': 1"), "in the text of 'b'");
	expect_fault(DEFINING("'f(a, b)': 1", "^'id': 'f(1)'"), "'f' is defined as 'f(a, b)'");
	expect_fault(DEFINING("'f(a)': 1", "^'id': 'f(1, 2)'"), "'f' is defined as 'f(a)'");
	expect_fault(DEFINING("'a': 1, ^'a(x)': 2", "'id': 1"), "'a' is defined twice");
	expect_fault(DEFINING("^'ret': 1", "'id': 1"), "a word of the language");
	expect_fault(DEFINING("^'f(arg0)': 1", "'id': 1"), "'arg0' is a word of the language");
	expect_fault(DEFINING("^'f(a, a)': 1", "'id': 1"), "two parameters");
	expect_fault(DEFINING("^'f(a, b, c, d, e)': 1", "'id': 1"), "up to 4 parameters");
	expect_fault(DEFINING("^'op-offset': 1", "'id': 1"), "write a name as");
	expect_fault(DEFINING("^'f()': 1", "'id': 1"), "write a name as");
	expect_fault(DEFINING("^'a': null", "'id': 1"), "must be a string");
}

Test(loader, names_that_multiply_are_refused_at_once, .timeout = 20)
{
	for (int nested = 0; nested < 2; nested++) {
		char text[4096], *end = stpcpy(text, "{" V2 "'define': {");

		for (int level = 0; level < 28; level++)
			end += nested ? sprintf(end, "'f%d(x)': 'f%d(f%d(x))', ", level, level + 1,
						level + 1)
				      : sprintf(end, "'f%d(x)': 'f%d(x) + f%d(x)', ", level,
						level + 1, level + 1);
		stpcpy(end, "'f28(x)': 'x'}, 'name': 'rt', 'modules': 'a', 'probes': [" OP "]}");
		expect_message(text, "rt.json:1:34: ", "with 'f1' written out, this is too long");
	}
}

Test(loader, a_section_gives_its_keys_to_the_probes_that_lack_them)
{
	expect_same(
		PACK_WITH(V2 "'defaults': {'ok': 'ret', 'optional': true}, ",
			  "{'event': 'alloc', 'tier': 'segment', 'size': 'arg1', 'probes': ["
			  " {'symbol': 'a'},"
			  " {'symbol': 'b', 'optional': false, 'probes': ["
			  "  {'size': 2, 'ok': 1}, {'event': 'failed_alloc'}]}]}"),
		PACK_OF("{'symbol': 'a', 'event': 'alloc', 'tier': 'segment', 'size': 'arg1',"
			" 'ok': 'ret', 'optional': true},"
			"{'symbol': 'b', 'event': 'alloc', 'tier': 'segment', 'size': 2, 'ok': 1},"
			"{'symbol': 'b', 'event': 'failed_alloc', 'tier': 'segment', 'size': "
			"'arg1'}"));
}

Test(loader, mistakes_in_a_section_are_located)
{
	expect_fault(PACK_OF("{^'probes': [" OP "]}"), "needs 'format_version': 2");
	expect_fault(PACK_WITH(V2, "{^'probes': []}"), "at least one probe");
	expect_fault(PACK_WITH(V2, "{^'tier': 'request', 'probes': [" OP "]}"),
		     "a probe of event 'op' takes");
	expect_fault(PACK_WITH(V2, "{^'id': '1 +', 'probes': [" OP "]}"), "in 'id'");
	expect_fault(PACK_WITH(V2, "{'event': 'op', 'probes': [^{}]}"), "needs the key 'symbol'");
}

Test(loader, a_long_list_cannot_be_shared_by_many_probes)
{
	static char text[32768];
	char *end = stpcpy(text, "{" V2 "'name': 'rt', 'modules': 'a', 'probes': [{'symbol': ['a'");

	for (int i = 0; i < 2000; i++)
		end = stpcpy(end, ", 'a'");
	end = stpcpy(end, "], 'event': 'op', 'probes': [{}");
	for (int i = 0; i < 2000; i++)
		end = stpcpy(end, ", {}");
	stpcpy(end, "]}]}");
	expect_message(text, "rt.json:1:", "passes 1 MiB here");
}

Test(loader, extensions_add_to_a_pack_and_replace_its_names)
{
	cr_assert_eq(
		load(PACK_WITH(V2 "'define': {'at': 'base', 'base': 8}, 'defaults': {'optional': "
				  "true}, ",
			       OP_WITH("'id': '[arg0 + at]'") ", " OP_WITH(
				       "'modules': 'own'") ", {'modules': 'plugin', 'event': 'op', "
							   "'unprobed': 'why'}"),
		     EXTENDING("rt", "'define': {'at': 16}, 'modules': 'fork', 'complete': false"),
		     EXTENDING("rt",
			       "'name': 'rt', 'probes': [" OP_WITH("'id': '[arg1 + at]'") "]")),
		0, "%s", error.message);
	cr_expect_eq(tt_catalog_find(&catalog, "rt")->probe_count, 4);
	cr_expect_eq(probe_of("rt", 0)->fetches[0].offsets[0], 16);
	cr_expect_eq(probe_of("rt", 3)->fetches[0].offsets[0], 16);
	cr_expect(probe_of("rt", 3)->optional);
	for (size_t i = 0; i < 4; i++) {
		cr_expect_eq(tt_probe_wants(&catalog, probe_of("rt", i),
					    &(struct tt_module_name){ .file = "fork" }),
			     i != 2);
		cr_expect(probe_of("rt", i)->spec.flags & TT_PROBE_UNPROVABLE);
	}
	cr_expect_str_empty(warnings);
}

Test(loader, an_extension_leaves_the_plain_names_of_a_version_1_pack_alone)
{
	cr_assert_eq(load(PACK_OF(OP_WITH("'name': 'label'")),
			  EXTENDING("rt", "'define': {'label': 'str(arg0)'}, "
					  "'probes': [" OP_WITH("'name': 'label'") "]")),
		     0, "%s", error.message);
	cr_assert_not_null(probe_of("rt", 0)->name);
	cr_expect_str_eq(probe_of("rt", 0)->name, "label");
	cr_expect(probe_of("rt", 1)->spec.flags & TT_PROBE_READS_NAME);
}

Test(loader, a_default_is_checked_though_no_probe_takes_it)
{
	expect_fault(PACK_WITH("'defaults': {^'optional': 3}, ", OP), "must be true or false");
}

Test(loader, a_built_in_pack_can_be_extended)
{
	size_t packs, probes, node = 0;

	cr_assert_eq(load(NULL), 0, "%s", error.message);
	cr_expect_str_empty(warnings);
	while (probe_of("ggml", node)->spec.event != TT_EVENT_OP)
		node++;
	packs = catalog.packs.count;
	probes = catalog.probes.count;
	cr_assert_eq(load(EXTENDING("ggml", "'define': {'tensor_op': 88}, 'probes': [" OP "]")), 0);
	cr_expect_eq(catalog.packs.count, packs);
	cr_expect_eq(catalog.probes.count, probes + 1);
	cr_expect_eq(probe_of("ggml", node)->fetches[1].offsets[0], 88);
	cr_expect_str_empty(warnings);
}

Test(loader, mistakes_in_an_extension_are_located)
{
	expect_fault("{^'extends': 'ggml'}", "needs 'format_version': 2");
	expect_fault("{" V2 "^'extends': 'base.json'}", "give that pack`s file first");
	expect_fault("{" V2 "'name': 'a', ^'extends': 'a'}", "nor one given before this");
	expect_fault(EXTENDING("ggml", "^'name': 'mine'"), "keeps that name");
	expect_fault(EXTENDING("ggml", "'define': {^'op': 1}"), "replaces 'op(tensor)'");
	expect_fault(EXTENDING("ggml", "^'modules': '/lib/a'"), "has a folder");
	expect_message(EXTENDING("ggml", "'define': {'tensor_op': 'arg3'}"),
		       "ggml:", "as extended by rt.json: in 'key': an address must be");

	cr_assert_eq(load(EXTENDING("b", "'name': 'a'"), EXTENDING("a", "'name': 'b'")), -EINVAL);
	expect_in(error.message, "fd/100:1:23: 'extends' names 'b', which is neither");
}

Test(loader, a_name_that_nothing_uses_gets_a_warning)
{
	cr_assert_eq(load(EXTENDING("ggml", "'define': {'tensor_opp': 88}")), 0);
	expect_in(warnings, "fd/100:1:53: in 'tensor_opp': nothing uses this name");
}

static void expect_grouping(const char *text, const char *grouped)
{
	char pack[512], part[256];

	reset();
	snprintf(pack, sizeof(pack), PACK_OF(OP_WITH("'when': '%s'")), text);
	add_pack(&catalog, pack);
	snprintf(part, sizeof(part), "rt.json:1:83: in 'when': this is read as '%s'",
		 grouped ?: "");
	if (grouped)
		expect_in(warnings, part);
	else
		cr_expect_str_empty(warnings, "%s", warnings);
}

Test(loader, what_c_would_group_otherwise_gets_a_warning)
{
	expect_grouping("arg3 & 4 == 0", "(arg3 & 4) == 0");
	expect_grouping("0 < arg0&1  || 1", "0 < (arg0&1)  || 1");
	expect_grouping("arg0 > 0 & arg1 > 0", "arg0 > (0 & arg1) > 0");
	expect_grouping("u8([arg0] & 1 != arg1 >> 1 & 2)", "u8(([arg0] & 1) != (arg1 >> 1 & 2))");
	expect_grouping("1 == arg0 < 2", "(1 == arg0) < 2");
	expect_grouping("(arg3 & 4) == 0", NULL);
	expect_grouping("arg0 < 2 == 1", NULL);
	expect_grouping("arg0 >> 1 & 1 && arg1 + 1 >> 2 == 0 ? arg0 & 1 : 0", NULL);
}

Test(loader, a_shared_expression_is_warned_of_once_where_it_stands)
{
	add_pack(&catalog,
		 PACK_WITH(V2 "'define': {'odd': 'arg0 & 1 == 1', 'low': 'arg0 & 1'}, ",
			   "{'when': 'arg1 & 1 > 0', 'id': 'odd + (low == 1)', 'probes': [" OP
			   ", " OP "]}"));
	expect_in(warnings, "in 'odd': this is read as '(arg0 & 1) == 1'");
	expect_in(strchr(warnings, '\n'), "in 'when'");
	cr_expect_str_eq(strchr(strchr(warnings, '\n') + 1, '\n'), "\n");
}
