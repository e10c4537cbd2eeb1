/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "binary/elf/eh_frame.h"

#include <dwarf.h>

#include "arch/architecture.h"

#define FORMAT_MASK 0x0f
#define APPLICATION_MASK 0x70
#define PRIMARY_OPCODE_MASK 0xc0

struct encodings {
	bool augmented;
	uint8_t range, call_sites;
};

static struct tt_reader reader_at(const struct tt_binary *binary, uint64_t address)
{
	return (struct tt_reader){ .rest = tt_binary_bytes(binary, address, 0),
				   .address = address };
}

/* Splits the next @size bytes off. */
static struct tt_reader take(struct tt_reader *reader, uint64_t size)
{
	struct tt_reader taken = *reader;

	if (size > reader->rest.size || reader->failed) {
		*reader = (struct tt_reader){ .failed = true };
		return *reader;
	}
	taken.rest.size = size;
	if (size)
		reader->rest.data += size;
	reader->rest.size -= size;
	reader->address += size;
	return taken;
}

static uint64_t read_fixed(struct tt_reader *reader, size_t size)
{
	struct tt_reader field = take(reader, size);
	uint64_t value = 0;

	for (size_t i = 0; i < field.rest.size; i++)
		value |= (uint64_t)field.rest.data[i] << 8 * i;
	return value;
}

static uint64_t read_leb128(struct tt_reader *reader, bool is_signed)
{
	uint64_t value = 0, byte;
	unsigned int shift = 0;

	do {
		byte = read_fixed(reader, 1);
		value |= (byte & 0x7f) << shift;
		shift += 7;
	} while (byte & 0x80 && shift < 64);
	if (is_signed && byte & 0x40 && shift < 64)
		value |= UINT64_MAX << shift;
	return value;
}

static uint64_t read_unsigned(struct tt_reader *reader)
{
	return read_leb128(reader, false);
}

static uint64_t read_number(struct tt_reader *reader, uint8_t encoding)
{
	switch (encoding & FORMAT_MASK) {
	case DW_EH_PE_uleb128:
		return read_unsigned(reader);
	case DW_EH_PE_udata4:
		return read_fixed(reader, 4);
	case DW_EH_PE_sdata4:
		return (int32_t)read_fixed(reader, 4);
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return read_fixed(reader, 8);
	default:
		reader->failed = true;
		return 0;
	}
}

static uint64_t read_pointer(struct tt_reader *reader, uint8_t encoding)
{
	uint64_t here = reader->address, value = read_number(reader, encoding);

	if ((encoding & APPLICATION_MASK) == DW_EH_PE_pcrel)
		return value ? here + value : 0;
	if (encoding & APPLICATION_MASK)
		reader->failed = true;
	return value;
}

static struct tt_reader take_entry(struct tt_reader *reader)
{
	return take(reader, read_fixed(reader, 4));
}

static bool read_augmentation(struct tt_reader data, const char *letters,
			      struct encodings *encodings)
{
	for (; *letters; letters++) {
		if (*letters == 'R')
			encodings->range = read_fixed(&data, 1);
		else if (*letters == 'L')
			encodings->call_sites = read_fixed(&data, 1);
		else if (*letters == 'P')
			read_number(&data, read_fixed(&data, 1));
		else /* signal frames too: their ranges start before their code */
			return false;
	}
	return !data.failed;
}

static bool read_common_entry(struct tt_reader reader, struct tt_unwind_record *record,
			      struct encodings *encodings)
{
	struct tt_reader entry = take_entry(&reader);
	uint64_t identifier = read_fixed(&entry, 4), version = read_fixed(&entry, 1);
	const char *letters = (const char *)entry.rest.data;

	while (read_fixed(&entry, 1))
		;
	if (entry.failed || identifier || (version != 1 && version != 3))
		return false;
	record->code_alignment = read_unsigned(&entry);
	record->data_alignment = (int64_t)read_leb128(&entry, true);
	read_unsigned(&entry); /* the return address's column */
	*encodings = (struct encodings){ *letters == 'z', DW_EH_PE_absptr, DW_EH_PE_omit };
	if (*letters &&
	    (!encodings->augmented ||
	     !read_augmentation(take(&entry, read_unsigned(&entry)), letters + 1, encodings)))
		return false;
	record->common_program = entry;
	return !entry.failed;
}

static bool read_record(const struct tt_binary *binary, uint64_t address,
			struct tt_unwind_record *record)
{
	struct tt_reader reader = reader_at(binary, address), entry = take_entry(&reader);
	uint64_t here = entry.address, distance = read_fixed(&entry, 4);
	struct encodings encodings;

	*record = (struct tt_unwind_record){ 0 };
	if (!distance || !read_common_entry(reader_at(binary, here - distance), record, &encodings))
		return false;
	record->range.start = read_pointer(&entry, encodings.range);
	record->range.end = record->range.start + read_number(&entry, encodings.range);
	if (encodings.augmented) {
		struct tt_reader data = take(&entry, read_unsigned(&entry));

		if (encodings.call_sites != DW_EH_PE_omit)
			record->call_sites = read_pointer(&data, encodings.call_sites);
		if (data.failed)
			return false;
	}
	record->own_program = entry;
	return !entry.failed;
}

static bool use_linker_index(struct tt_binary *binary, uint64_t address)
{
	struct tt_reader reader = reader_at(binary, address);
	uint8_t version = read_fixed(&reader, 1), pointer_encoding = read_fixed(&reader, 1);
	uint8_t count_encoding = read_fixed(&reader, 1), entry_encoding = read_fixed(&reader, 1);
	uint64_t count;

	read_number(&reader, pointer_encoding);
	count = read_number(&reader, count_encoding);
	if (reader.failed || version != 1 ||
	    entry_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4) ||
	    count > reader.rest.size / sizeof(struct tt_frame_entry) ||
	    (uintptr_t)reader.rest.data % _Alignof(struct tt_frame_entry))
		return false;
	binary->frames = (const void *)reader.rest.data;
	binary->frame_count = count;
	binary->frame_base = address;
	return true;
}

static int compare_entries(const void *first, const void *second)
{
	const struct tt_frame_entry *a = first, *b = second;

	return TT_COMPARE(a->start, b->start);
}

/* Static programs come without an index. */
static int build_index(struct tt_binary *binary, const struct tt_section *section)
{
	uint64_t base = section->header.sh_addr;
	struct tt_reader reader = { .rest = section->bytes, .address = base };

	for (; reader.rest.size; take_entry(&reader)) {
		struct tt_unwind_record record;
		struct tt_frame_entry entry;

		if (!read_record(binary, reader.address, &record))
			continue;
		entry.start = (int32_t)(record.range.start - base);
		entry.record = (int32_t)(reader.address - base);
		if (tt_vector_push(&binary->scanned_frames, entry))
			return -ENOMEM;
	}
	tt_vector_sort(&binary->scanned_frames, compare_entries);
	binary->frames = binary->scanned_frames.items;
	binary->frame_count = binary->scanned_frames.count;
	binary->frame_base = base;
	return 0;
}

static int find_index(struct tt_binary *binary)
{
	const struct tt_section *section = tt_binary_section_named(binary, ".eh_frame");

	binary->has_frames = true;
	tt_vector_each(segment, &binary->segments)
		if (segment->p_type == PT_GNU_EH_FRAME &&
		    use_linker_index(binary, segment->p_vaddr))
			return 0;
	return section ? build_index(binary, section) : 0;
}

int tt_unwind_find(struct tt_binary *binary, uint64_t address, struct tt_unwind_record *record)
{
	const struct tt_frame_entry *entry;
	size_t next;

	if (!binary->has_frames && find_index(binary))
		return -ENOMEM;
	next = tt_bisect(i, binary->frame_count,
			 binary->frame_base + binary->frames[i].start <= address);
	entry = next ? &binary->frames[next - 1] : NULL;
	/* Decoding begins at the start, so the index and the record must agree on it. */
	if (!entry || !read_record(binary, binary->frame_base + entry->record, record) ||
	    record->range.start != binary->frame_base + entry->start)
		return -ENOENT;
	return tt_range_holds(record->range, address) ? 0 : -ENOENT;
}

static int32_t read_factored(struct tt_rule_cursor *cursor)
{
	return (int32_t)(read_leb128(&cursor->program, true) * cursor->record->data_alignment);
}

/* Where registers are saved is of no interest here. */
static void skip_register_rule(struct tt_reader *program, uint8_t opcode)
{
	read_unsigned(program);
	switch (opcode) {
	case DW_CFA_restore_extended:
	case DW_CFA_undefined:
	case DW_CFA_same_value:
		break;
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
	case DW_CFA_register:
		read_unsigned(program);
		break;
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		take(program, read_unsigned(program));
		break;
	default:
		program->failed = true;
	}
}

static void run_extended(struct tt_rule_cursor *cursor, uint8_t opcode)
{
	struct tt_reader *program = &cursor->program;
	struct tt_frame_rule *rule = &cursor->rule;

	switch (opcode) {
	case DW_CFA_nop:
		break;
	case DW_CFA_advance_loc1:
	case DW_CFA_advance_loc2:
	case DW_CFA_advance_loc4:
		cursor->location += read_fixed(program, TT_BIT(opcode - DW_CFA_advance_loc1)) *
				    cursor->record->code_alignment;
		break;
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_register:
		rule->kind = TT_RULE_REGISTER;
		rule->base = read_unsigned(program);
		if (opcode != DW_CFA_def_cfa_register)
			rule->offset = opcode == DW_CFA_def_cfa ? (int32_t)read_unsigned(program)
								: read_factored(cursor);
		break;
	case DW_CFA_def_cfa_offset:
		rule->offset = (int32_t)read_unsigned(program);
		break;
	case DW_CFA_def_cfa_offset_sf:
		rule->offset = read_factored(cursor);
		break;
	case DW_CFA_def_cfa_expression:
		rule->kind = TT_RULE_EXPRESSION;
		take(program, read_unsigned(program));
		break;
	case DW_CFA_GNU_args_size: {
		uint64_t size = read_unsigned(program);

		rule->pushed_arguments = TT_MIN(size, UINT16_MAX);
		break;
	}
	case DW_CFA_remember_state:
		if (cursor->remembered_count == TT_ARRAY_SIZE(cursor->remembered))
			program->failed = true;
		else
			cursor->remembered[cursor->remembered_count++] = *rule;
		break;
	case DW_CFA_restore_state:
		if (!cursor->remembered_count) {
			program->failed = true;
			break;
		}
		/* The unwinder does not count the pushed arguments as part of the state. */
		cursor->remembered[--cursor->remembered_count].pushed_arguments =
			rule->pushed_arguments;
		*rule = cursor->remembered[cursor->remembered_count];
		break;
	default:
		skip_register_rule(program, opcode);
	}
}

struct tt_frame_rule tt_rule_at(struct tt_rule_cursor *cursor, uint64_t address)
{
	struct tt_reader *program = &cursor->program;

	while (cursor->location <= address && program->rest.size && !program->failed) {
		uint8_t opcode = read_fixed(program, 1), primary = opcode & PRIMARY_OPCODE_MASK;

		if (primary == DW_CFA_advance_loc)
			cursor->location += (opcode - primary) * cursor->record->code_alignment;
		else if (primary == DW_CFA_offset)
			read_unsigned(program);
		else if (primary == DW_CFA_extended)
			run_extended(cursor, opcode);
	}
	return program->failed ? (struct tt_frame_rule){ 0 } : cursor->rule;
}

void tt_rule_cursor_start(struct tt_rule_cursor *cursor, const struct tt_unwind_record *record)
{
	*cursor = (struct tt_rule_cursor){ .record = record, .program = record->common_program };
	tt_rule_at(cursor, UINT64_MAX);
	if (!cursor->program.failed)
		cursor->program = record->own_program;
	cursor->location = record->range.start;
}

bool tt_rule_is_of_entry(struct tt_frame_rule rule)
{
	return rule.kind == TT_RULE_REGISTER && rule.base == tt_architecture.dwarf_stack_pointer &&
	       rule.offset == tt_architecture.entry_frame_offset;
}

bool tt_rules_agree(struct tt_frame_rule first, struct tt_frame_rule second)
{
	return first.kind != TT_RULE_REGISTER || second.kind != TT_RULE_REGISTER ||
	       (first.base == second.base && first.offset == second.offset);
}

int tt_unwind_find_landings(const struct tt_binary *binary, const struct tt_unwind_record *record,
			    tt_landing_visitor *visit, void *context)
{
	struct tt_reader header = reader_at(binary, record->call_sites), table;
	uint64_t pad_base = record->range.start;
	uint8_t encoding;

	if (!record->call_sites)
		return 0;
	encoding = read_fixed(&header, 1);
	if (encoding != DW_EH_PE_omit)
		pad_base = read_pointer(&header, encoding);
	if (read_fixed(&header, 1) != DW_EH_PE_omit)
		read_unsigned(&header); /* where the types are */
	encoding = read_fixed(&header, 1);
	table = take(&header, read_unsigned(&header));
	while (table.rest.size && !table.failed) {
		uint64_t start = record->range.start + read_number(&table, encoding);
		uint64_t end = start + read_number(&table, encoding);
		uint64_t pad = read_number(&table, encoding);
		int result;

		read_unsigned(&table); /* the action */
		if (!pad || table.failed)
			continue;
		result = visit(context, (struct tt_range){ start, end }, pad_base + pad);
		if (result)
			return result;
	}
	return table.failed ? -EBADMSG : 0;
}
