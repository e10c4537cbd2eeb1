/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include <cJSON.h>
#include <stdio.h>

#include "tests/unit/packs/catalog.h"

#define OP "{'symbol': 'run', 'event': 'op'}"
#define OP_WITH(keys) PACK_OF("{'symbol': 'run', 'event': 'op', " keys "}")
#define FREE_WITH(keys) PACK_OF("{'symbol': 'put', 'event': 'free', 'tier': 'request', " keys "}")
#define LONG_LABEL "'abcdefghijklmnopqrstuvwxyz012345'"

Test(pack, mistakes_of_json_are_named)
{
	expect_fault("^", "the file is empty");
	expect_fault("{'name': 'rt', ^}", "no comma before a closing bracket");
	expect_fault("{'modules': ['a', ^]}", "no comma before a closing bracket");
	expect_fault("{'name': 'a//b' ^// mine", "no comments");
	expect_fault("{^`name`: 1}", "straight double quotes");
	expect_fault("{^\u201cname\u201d: 1}", "straight double quotes");
	expect_fault("{'name':^\u00a0'rt'}", "no-break space");
	expect_fault("{'name': 'rt' ^'modules': 'a'}", "a comma or a colon is missing");
	expect_fault("{'helper': ^True}", "not valid JSON");
	expect_fault("{'name': 'rt'^", "ends too early");
}

Test(pack, the_keys_for_return_probes_are_still_taken)
{
	tt_cleanup(tt_catalog_clear) struct tt_catalog catalog = { 0 };

	add_pack(&catalog, "{'name': 'rt', 'modules': 'a', 'never_throws': true, 'probes': "
			   "[{'symbol': 'run', 'event': 'op', 'never_waits': true}]}");
	cr_expect(!catalog.packs.items[0].ends_at_jumps && catalog.probes.items[0].needs_exit);
}

Test(pack, too_deep_a_nesting_is_named)
{
	char text[2 * 1001 + 1] = "";

	memset(text, '[', 1001);
	memset(text + 1001, ']', 1001);
	expect_message(text, "rt.json:1:1001: ", "nested more than 1000 deep");
}

static void *refuse_memory(size_t size)
{
	(void)size;
	errno = ENOMEM;
	return NULL;
}

Test(pack, a_lack_of_memory_is_no_fault_of_the_file)
{
	tt_cleanup(tt_catalog_clear) struct tt_catalog catalog = { 0 };
	struct tt_error error;

	cJSON_InitHooks(&(cJSON_Hooks){ refuse_memory, free });
	cr_expect_eq(try_pack(&catalog, PACK_OF(OP), &error), -ENOMEM);
	cr_expect_str_eq(error.message, "out of memory while reading rt.json");
	cJSON_InitHooks(NULL);
	expect_fault("{'helper': ^True}", "not valid JSON");
}

Test(pack, mistakes_in_a_table_are_named)
{
	expect_fault(PACK_OF("^{'symbol': 'run', 'event': 'op', 'key': 'arg0'}"),
		     "need each other");
	expect_fault(OP_WITH("'key': 'arg0', ^'table': 'names'"), "must be an object");
	expect_fault(OP_WITH("'key': 'arg0', 'name': 'a', ^'table': {}"), "not both");
	expect_fault(OP_WITH("^'key': 'ret', 'table': {}"), "read at the entry");
	expect_fault(OP_WITH("'key': 'arg0', 'table': {^'-1': 'a'}"), "numbers for keys");
	expect_fault(OP_WITH("'key': 'arg0', 'table': {'16': 'a', ^'0x10': 'b'}"), "already");
	expect_fault(FREE_WITH("^'yields_to': ['a', 'b', 'c']"), "may name 2 spaces");
}

Test(pack, mistakes_with_unprobed_ops_are_named)
{
	expect_fault(OP_WITH("'name': 'a', ^'unprobed': 'why'"), "a call is no op");
	expect_fault(OP_WITH("^'unprobed': true"), "string");
	expect_fault(PACK_OF("^{'event': 'op', 'unprobed': 'why'}"), "'symbol'");
}

Test(pack, positions_count_lines_and_characters)
{
	expect_message("{\r\n 'comment': ['{[,\\'', {}, []],\r\n 'nmae': 1}",
		       "rt.json:3:2: ", "unknown key 'nmae'");
	expect_message("\xef\xbb\xbf{'comment': '\u00e9', 'nmae': 1}",
		       "rt.json:1:18: ", "unknown key 'nmae'");
}

Test(pack, faults_of_the_header_are_located)
{
	expect_fault("^[]", "a pack must be an object");
	expect_fault("^{'name': 'rt', 'modules': 'a'}", "needs the key 'probes'");
	expect_fault("{'name': 'rt', 'modules': 'a', ^'probes': []}", "at least one probe");
	expect_fault("{^'name': '', 'modules': 'a', 'probes': []}", "not empty");
	expect_fault("{^'name': " LONG_LABEL ", 'modules': 'a', 'probes': []}", "at most 31");
	expect_fault("{'name': 'rt', ^'modules': '/lib/a', 'probes': []}", "has a folder");
	expect_fault(PACK_WITH("^'name': 'again', ", OP), "'name' is given twice");
	expect_fault(PACK_WITH("'novelty': 1, ^'format_version': 3, ", OP), "a newer tensortap");
	expect_fault(PACK_WITH("^'complete': 'no', ", OP), "true or false");
	expect_fault(PACK_WITH("'uses': ['os', ^1], ", OP), "a list of strings");
	expect_fault(PACK_WITH("^'coverage': [], ", OP), "must be an object");
	expect_fault(PACK_WITH("'coverage': {^'frees': {}}, ", OP), "not a field of the summary");
	expect_fault(
		PACK_WITH("'coverage': {'total_frees': {^'status': 'ok', 'reason': 'x'}}, ", OP),
		"use one of: exact inferred partial unavailable");
}

Test(pack, faults_of_a_probe_are_located)
{
	expect_fault(PACK_OF(OP ", ^'run'"), "a probe must be an object");
	expect_fault(PACK_OF("^{'symbol': 'run'}"), "needs the key 'event'");
	expect_fault(PACK_OF("{^'event': 'malloc'}"), "unknown event 'malloc'");
	expect_fault(PACK_OF("^{'symbol': 'get', 'event': 'alloc', 'tier': 'request'}"),
		     "needs the key 'size'");
	expect_fault(PACK_OF("{'symbol': 'put', 'event': 'free', ^'tier': 'pool'}"),
		     "unknown tier");
	expect_fault(
		PACK_OF("^{'symbol': 'put', 'event': 'free', 'tier': 'segment', 'range': true}"),
		"a range needs both");
	expect_fault(OP_WITH("^'size': 'arg0'"), "unknown key 'size'; a probe of event 'op' takes");
	expect_fault(OP_WITH("^'name': 'arg0'"), "in 'name': expected str(...)");
	expect_fault(OP_WITH("^'name': 'list(arg0, arg1)'"), "a name cannot be a list");
	expect_fault(OP_WITH("^'spelling': {'strings': '*'}"), "needs the key 'from'");
	expect_fault(FREE_WITH("^'id': 'arg0 +'"), "in 'id': expected a value");
	expect_fault(FREE_WITH("^'id': 'ret'"), "must be known at the entry");
	expect_fault(FREE_WITH("^'size': 1.5"), "in 'size'");
	expect_fault(FREE_WITH("^'space': " LONG_LABEL), "at most 31");
}

Test(pack, a_probe_of_the_heap_must_say_what_it_frees_at_its_entry)
{
	expect_fault(PACK_OF("^{'symbol': 'f', 'event': 'heap_free'}"), "either 'id' or 'arena'");
	expect_fault(PACK_OF("^{'symbol': 'f', 'event': 'heap_free', 'id': 'ret'}"),
		     "at its entry");
	expect_fault(PACK_OF("{'symbol': 'f', 'event': 'heap_alloc', 'id': 'ret', 'size': 1, "
			     "^'old': 'ret'}"),
		     "at its entry");
	expect_fault(PACK_OF("{^'contains': 'text', 'event': 'op'}"), "finds no function");
}

Test(pack, utf16_is_refused_by_name)
{
	tt_cleanup(tt_catalog_clear) struct tt_catalog catalog = { 0 };
	struct tt_error error;

	cr_assert_eq(tt_catalog_add(&catalog, "rt.json", "\xff\xfe{\0}\0", 6, &error), -EINVAL);
	cr_expect_not_null(strstr(error.message, "UTF-16"));
}

Test(pack, a_byte_order_mark_and_crlf_are_accepted)
{
	tt_cleanup(tt_catalog_clear) struct tt_catalog catalog = { 0 };

	add_pack(&catalog, "\xef\xbb\xbf" PACK_OF("\r\n" OP "\r\n") "\r\n");
	cr_assert_eq(catalog.probes.count, 1);
	cr_expect_str_eq(catalog.probes.items[0].symbols.items[0], "run");
}

Test(pack, keys_become_the_spec)
{
	tt_cleanup(tt_catalog_clear) struct tt_catalog catalog = { 0 };
	const struct tt_probe *probes;
	uint64_t size;

	add_pack(&catalog,
		 PACK_WITH("'complete': false, ",
			   "{'symbol': 'map', 'event': 'alloc', 'tier': 'segment', 'size': 4096,"
			   " 'id': 'ret', 'range': true, 'space': 'pages'},"
			   "{'symbol': 'run', 'event': 'op', 'name': 'str(arg0)'},"
			   "{'symbol': 'op_*', 'event': 'op', 'name': 'argmax_$1'}"));
	probes = catalog.probes.items;
	cr_expect_eq(probes[0].spec.tier, TT_TIER_SEGMENT);
	cr_expect_eq(probes[0].spec.flags, TT_PROBE_RANGE | TT_PROBE_UNPROVABLE);
	cr_expect_str_eq(probes[0].spec.space, "pages");
	cr_assert(tt_probe_spec_evaluate(&probes[0].spec, TT_OPERAND_SIZE, &(struct tt_values){ 0 },
					 &size));
	cr_expect_eq(size, 4096);
	cr_expect_str_eq(probes[1].spec.space, "rt");
	cr_expect(probes[1].spec.flags & TT_PROBE_READS_NAME);
	cr_expect_str_eq(probes[2].name, "argmax_$1");
}

static bool needs_exit(const char *text)
{
	tt_cleanup(tt_catalog_clear) struct tt_catalog catalog = { 0 };

	add_pack(&catalog, text);
	return catalog.probes.items[0].needs_exit;
}

Test(pack, exits_are_asked_for_only_where_they_tell_something)
{
	cr_expect(needs_exit(PACK_OF(OP)));
	cr_expect(needs_exit(FREE_WITH("'ok': 'ret == 0'")));
	cr_expect_not(needs_exit(FREE_WITH("'id': 'arg0'")));
	cr_expect(needs_exit(PACK_OF("{'symbol': 'put*', 'event': 'free', 'tier': 'request'}")));
	cr_expect_not(needs_exit(PACK_OF(
		"{'symbol': 'put*', 'event': 'free', 'tier': 'request', 'innermost': true}")));
}

Test(pack, a_class_needs_a_sound_slot)
{
	expect_fault(PACK_OF("^{'class': 'a', 'event': 'op'}"), "needs a 'slot'");
	expect_fault(PACK_OF("{'class': 'a', 'event': 'op', ^'slot': -1}"), "needs a 'slot'");
	expect_fault(PACK_OF("{'class': 'a', 'event': 'op', ^'slot': {}}"), "needs a 'slot'");
	expect_fault(PACK_OF("{'class': 'a', 'event': 'op', 'slot': {^'4': 4}}"),
		     "a slot below it");
	expect_fault(PACK_OF("{'class': 'a', 'event': 'op', 'slot': {^'x': 0}}"),
		     "a slot below it");
	expect_fault(PACK_OF("{'class': 'a', 'event': 'op', 'slot': {'4': 1, ^'4': 2}}"), "twice");
	expect_fault(PACK_OF("{'refers_to': 'a', 'event': 'op', ^'slot': 2}"),
		     "unknown key 'slot'");
}

#define ROLES(roles) "{'format_version': 2, 'name': 'rt', 'modules': 'a', 'roles': [" roles "]}"

Test(pack, mistakes_in_a_role_are_named)
{
	expect_fault("{'name': 'rt', ^'roles': []}", "needs 'format_version': 2");
	expect_fault("{'format_version': 2, 'name': 'rt', ^'roles': []}", "at least one role");
	expect_fault(
		"{'format_version': 2, 'name': 'rt', 'roles': [^{'role': 'op', 'symbol': 'f'}]}",
		"needs 'modules' or 'python'");
	expect_fault("^{'format_version': 2, 'name': 'rt', 'roles': [], 'probes': [" OP "]}",
		     "needs the key 'modules'");
	expect_fault(ROLES("^1"), "a role must be an object");
	expect_fault(ROLES("^{'symbol': 'f'}"), "needs the key 'role', one of: none op");
	expect_fault(ROLES("{^'role': 'idle', 'symbol': 'f'}"), "unknown role 'idle'");
	expect_fault(ROLES("{'role': 'op', 'symbol': 'f', ^'when': 1}"), "unknown key 'when'");
	expect_fault(ROLES("^{'role': 'op'}"), "exactly one of");
	expect_fault(ROLES("{'symbol': 'f', 'roles': [^{'role': 'op', 'pauses': true}]}"),
		     "exactly one of");
	expect_fault(ROLES("^{'role': 'op', 'symbol': 'f', 'slot': 1}"), "need a 'class'");
	expect_fault(ROLES("^{'role': 'op', 'class': 'C'}"), "needs a 'slot'");
	expect_fault(ROLES("{'role': 'spin', ^'pauses': false}"), "must be true");
	expect_fault(ROLES("{'role': 'op', 'symbol': 'f', ^'place': 'top'}"), "unknown place");
	expect_fault(ROLES("{'role': 'op', 'symbol': 'f', ^'python': '*'}"), "is no 'op'");
	expect_fault(ROLES("{'role': 'lock', 'symbol': 'f', ^'name': 'a'}"), "only the role 'op'");
	expect_fault(ROLES("{'role': 'op', 'symbol': 'f', ^'name': 'str(arg0)'}"), "as text");
}
