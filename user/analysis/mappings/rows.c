/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Sums the pieces of each process by site, and adds what samples of their pages have shown. */
#include "analysis/core/reducer.h"
#include "analysis/ledger/ledger.h"
#include "analysis/mappings/mappers.h"
#include "analysis/mappings/space.h"

#define MAX_SAMPLED_SITES 4096 /* of a process */
#define MAX_OBJECT_ROWS 64

#define NOT_ASKED "mappings are traced only with --heap"
#define NOT_PROBED "no call that maps memory was probed"
#define UNSEEN "some mappings appeared whose calls no probe saw"

struct sample {
	struct tt_mapping_sample_item item;
	const char *name;
};

struct objects {
	struct tt_python_objects_item item;
	const char *name;
	uint64_t first_count,
		first_total; /* of a holder, in the first of an unbroken run of samples */
	bool lasting;
};

typedef TT_VECTOR(struct objects) object_list;

struct samples {
	uint32_t epoch; /* of the address space that they are of */
	struct tt_map sites;
	object_list objects, earlier;
	bool rolled_up;
};

TT_PROCESS_STATE(mappings, struct samples, samples_of);

static void clear(struct tt_process *process)
{
	tt_map_clear(&samples_of(process)->sites);
	tt_vector_clear(&samples_of(process)->objects);
	tt_vector_clear(&samples_of(process)->earlier);
}

static struct samples *current_samples(struct tt_process *process)
{
	if (samples_of(process)->epoch != tt_address_space_of(process)->epoch)
		clear(process);
	samples_of(process)->epoch = tt_address_space_of(process)->epoch;
	return samples_of(process);
}

static int put_sample(const struct tt_input *input)
{
	const struct tt_mapping_sample_item *item = input->data;
	struct tt_map *sites = &current_samples(input->process)->sites;
	struct sample *sample = tt_map_find(sites, item->site);

	if (item->resident_pages > item->pages)
		return -EBADMSG;
	sample = sample
			 ?: tt_map_obtain_evicting(sites, item->site, sizeof(*sample),
						   MAX_SAMPLED_SITES);
	if (!sample)
		return -ENOMEM;
	*sample = (struct sample){ *item, input->text };
	return 0;
}

static uint64_t total_of(const object_list *list)
{
	uint64_t total = 0;

	tt_vector_each(objects, list)
		total += objects->item.holder ? 0 : objects->item.count;
	return total;
}

static int put_objects(const struct tt_input *input)
{
	const struct tt_python_objects_item *item = input->data;
	struct samples *samples = current_samples(input->process);
	struct objects added = { *item, input->text, .first_count = item->count };

	if (samples->objects.count && samples->objects.items->item.time != item->time) {
		tt_vector_clear(&samples->earlier);
		samples->earlier = samples->objects;
		samples->objects = (object_list){ 0 };
	}
	added.first_total = total_of(&samples->objects);
	tt_vector_each(earlier, &samples->earlier)
		if (item->holder && earlier->item.holder == item->holder)
			added = (struct objects){ *item, input->text, earlier->first_count,
						  earlier->first_total, true };
	return samples->objects.count < MAX_OBJECT_ROWS ? tt_vector_push(&samples->objects, added)
							: 0;
}

static const struct sample *sample_of(const struct tt_process *process, uint32_t site)
{
	const struct samples *samples = samples_of(process);

	return samples->epoch == tt_address_space_of(process)->epoch
		       ? tt_map_find(&samples->sites, site)
		       : NULL;
}

/* By its size and its caller it is an arena. A look into it has the last word. */
static bool is_of_arenas(const struct tt_process *process, union tt_mapping_site site)
{
	const struct sample *sample = sample_of(process, site.number);

	if (sample && sample->item.arenas)
		return sample->item.sound_arenas;
	return tt_is_interpreter_call(process->analysis, site.stack, false);
}

/*
 * A probed function is never taken for the user's code. This one is, if the rest of its file is,
 * and it has lines: the C library that a static program holds has none.
 */
static void own_inline_call(struct tt_frame *frames, size_t count)
{
	bool own = false;

	for (size_t i = 1; i < count; i++)
		own |= frames[i].own && frames[i].module && frames[i].module == frames->module;
	for (size_t i = 0;
	     own && i < count && frames[i].line && frames[i].module == frames->module &&
	     frames[i].address == frames->address;
	     i++)
		frames[i].own = true;
}

static struct tt_stack report_stack(const struct tt_process *process, uint32_t stack,
				    struct tt_report *report)
{
	const struct tt_stacks *stacks = &process->analysis->stacks;
	struct tt_frame frames[TT_MAX_STACK_DEPTH];
	struct tt_stack view = tt_stacks_view(stacks, stack, frames);

	own_inline_call(frames, view.count);
	tt_launchers_mark(&report->launchers, frames, view.count);
	tt_heap_mark_wrappers(frames, view.count);
	return tt_stacks_report_view(stacks, view, report);
}

static void describe(const struct tt_process *process, union tt_mapping_site site,
		     struct tt_mapping_row *row, struct tt_report *report)
{
	const struct sample *sample = sample_of(process, site.number);
	const struct tt_unmapped *unmapped =
		tt_map_find(&tt_address_space_of(process)->unmapped, site.number);

	row->pid = process->pid;
	row->kind = sample && sample->item.device ? TT_RESIDENT_DEVICE : site.kind;
	row->mapper = site.mapper;
	if (site.mapper == TT_MAPPER_PYTHON && !is_of_arenas(process, site))
		row->mapper = TT_MAPPER_PROGRAM;
	row->name = tt_report_string(report, sample ? sample->name : "");
	row->stack = report_stack(process, site.stack, report);
	row->measured = sample && sample->item.pages;
	if (row->measured)
		row->resident_bytes = (uint64_t)((unsigned __int128)row->bytes *
						 sample->item.resident_pages / sample->item.pages);
	if (unmapped) {
		row->unmapped_bytes = unmapped->bytes;
		row->longest_life_ns = unmapped->longest_life_ns;
	}
}

/*
 * In a pause or a flood, a mapping may go and another take its addresses, which no check can tell.
 * So what has lain through one is not blamed on a site that is known to give back.
 */
static bool may_be_anothers(const struct tt_process *process, const struct tt_piece *piece)
{
	const struct tt_address_space *space = tt_address_space_of(process);

	return (process->analysis->losses ||
		piece->time <= TT_MAX(space->paused_at, space->blind_until)) &&
	       piece->site.mapper == TT_MAPPER_PROGRAM &&
	       tt_map_find(&space->unmapped, tt_piece_site(piece));
}

/* Returns whether any is unseen. */
static bool report_sites(const struct tt_process *process, struct tt_report *report)
{
	struct tt_interval busy = tt_ledger_busy_time(process);
	tt_piece_list pieces = { 0 };
	struct tt_map rows = { 0 };
	bool unseen = false;

	report->out_of_memory |= tt_pieces_list(&tt_address_space_of(process)->pieces, &pieces);
	tt_vector_each(piece, &pieces) {
		uint64_t bytes = piece->end - piece->start;
		struct tt_mapping_row *row;

		if (!tt_piece_counts(piece))
			continue;
		if (may_be_anothers(process, piece))
			piece->site = (union tt_mapping_site){ { .kind = piece->site.kind,
								 .mapper = TT_MAPPER_UNSEEN } };
		row = tt_map_obtain(&rows, tt_piece_site(piece), sizeof(*row));
		report->out_of_memory |= !row;
		if (!row)
			break;
		row->count += !piece->site.joined || piece == pieces.items ||
			      piece[-1].end != piece->start ||
			      tt_piece_site(piece - 1) != tt_piece_site(piece);
		row->bytes += bytes;
		row->first_ns = TT_MIN(row->first_ns ?: UINT64_MAX, piece->time);
		row->last_ns = TT_MAX(row->last_ns, piece->time);
		row->gains.start_ns = busy.start_ns;
		row->gains.end_ns = busy.end_ns;
		tt_gains_add(&row->gains, piece->time, bytes);
		unseen |= piece->site.mapper == TT_MAPPER_UNSEEN;
	}
	tt_map_each(struct tt_mapping_row, row, &rows) {
		describe(process, (union tt_mapping_site){ .number = tt_map_key(row) }, row,
			 report);
		tt_report_add(report, mappings, *row);
	}
	tt_map_clear(&rows);
	tt_vector_clear(&pieces);
	return unseen;
}

static bool has_arenas(const struct tt_process *process, const struct tt_report *report)
{
	const struct tt_mapping_row *rows = report->mappings.items;

	for (size_t i = report->mappings.count; i-- && rows[i].pid == process->pid;)
		if (rows[i].mapper == TT_MAPPER_PYTHON)
			return true;
	return false;
}

/* A list of temporaries is there only now and then, or stays as it is while the arenas fill. */
static bool holds_the_growth(const struct objects *holder, uint64_t total)
{
	if (!holder->lasting)
		return holder->item.count >= total / 8;
	return holder->item.count >= total / 1024 &&
	       (total < holder->first_total + holder->first_total / 2 ||
		holder->item.count > holder->first_count + holder->first_count / 4);
}

static void report_objects(const struct tt_process *process, struct tt_report *report)
{
	const struct samples *samples = samples_of(process);

	if (samples->epoch != tt_address_space_of(process)->epoch || !has_arenas(process, report))
		return;
	tt_vector_each(objects, &samples->objects) {
		const struct tt_python_objects_item *item = &objects->item;
		struct tt_python_type_row type = { process->pid, NULL, item->count, item->bytes };
		struct tt_python_holder_row holder = { process->pid, .objects = item->count };

		if (item->holder && holds_the_growth(objects, total_of(&samples->objects))) {
			holder.stack = report_stack(process, item->holder, report);
			tt_report_add(report, python_holders, holder);
		} else if (!item->holder) {
			type.name = tt_report_string(report, objects->name);
			tt_report_add(report, python_types, type);
		}
	}
}

static struct tt_coverage coverage_of(const struct tt_process *process, bool unseen)
{
	const struct tt_address_space *space = tt_address_space_of(process);
	const struct tt_analysis *analysis = process->analysis;
	struct tt_coverage coverage = tt_levels_coverage(&analysis->levels, TT_FIELD_FREES);

	tt_vector_each(gap, &process->coverage.gaps)
		if (gap->known->spec.event == TT_EVENT_MAPPING_END)
			tt_domain_lower(&coverage, TT_PARTIAL, gap->reason);
	if (samples_of(process)->rolled_up)
		return (struct tt_coverage){ TT_PARTIAL, TT_ROLLED_UP };
	if (!space->probed)
		return (struct tt_coverage){ TT_UNAVAILABLE, coverage.reason ?: NOT_PROBED };
	if (analysis->losses)
		tt_domain_lower(&coverage, TT_PARTIAL, TT_LOSSES);
	if (space->full)
		tt_domain_lower(&coverage, TT_PARTIAL, "too many mappings were live at once");
	if (unseen)
		tt_domain_lower(&coverage, TT_PARTIAL, UNSEEN);
	if (space->blind_until > analysis->window_start)
		tt_domain_lower(&coverage, TT_PARTIAL,
				"a process ran for a while without its probes");
	if (space->window_start > analysis->captures.items[0].start_ns)
		tt_domain_lower(&coverage, TT_PARTIAL,
				"only the last of several captures is covered");
	return coverage;
}

static void report_process(const struct tt_process *process, struct tt_report *report)
{
	struct tt_mapping_totals_row row = { .pid = process->pid };

	if (!process->analysis->definitions.with_heap || !process->analysis->captures.count)
		return;
	row.coverage = coverage_of(process, report_sites(process, report));
	row.coverage.reason = tt_report_string(report, row.coverage.reason ?: "");
	memcpy(row.older_unmapped_bytes, tt_address_space_of(process)->older_unmapped_bytes,
	       sizeof(row.older_unmapped_bytes));
	tt_report_add(report, mapping_totals, row);
	report_objects(process, report);
}

static int compare_sites(const void *left, const void *right)
{
	const struct tt_mapping_row *a = left, *b = right;
	int order = TT_COMPARE(a->pid, b->pid) ?: TT_COMPARE(a->mapper, b->mapper);

	return order ?: TT_COMPARE(a->kind, b->kind) ?: tt_stack_compare_call_sites(a->stack, b->stack);
}

static int compare_within_sites(const void *left, const void *right)
{
	const struct tt_mapping_row *a = left, *b = right;

	return compare_sites(a, b) ?: TT_COMPARE(b->bytes, a->bytes);
}

static int compare_rows(const void *left, const void *right)
{
	const struct tt_mapping_row *a = left, *b = right;

	return TT_COMPARE(b->bytes, a->bytes) ?: compare_sites(a, b);
}

/* A path that no sample reached yet is taken to be like the others. */
static void add_row(struct tt_mapping_row *sum, const struct tt_mapping_row *part)
{
	const struct tt_mapping_row *known = sum->measured ? sum : part;

	if (sum->measured == part->measured)
		sum->resident_bytes += part->resident_bytes;
	else
		sum->resident_bytes = (uint64_t)((unsigned __int128)known->resident_bytes *
						 (sum->bytes + part->bytes) / known->bytes);
	sum->measured |= part->measured;
	sum->name = *sum->name ? sum->name : part->name;
	sum->count += part->count;
	sum->bytes += part->bytes;
	sum->unmapped_bytes += part->unmapped_bytes;
	sum->longest_life_ns = TT_MAX(sum->longest_life_ns, part->longest_life_ns);
	sum->first_ns = TT_MIN(sum->first_ns, part->first_ns);
	sum->last_ns = TT_MAX(sum->last_ns, part->last_ns);
	tt_gains_merge(&sum->gains, &part->gains);
}

/* A call site may be reached by many paths. Its row keeps the stack that holds the most. */
static void merge_rows(struct tt_report *report)
{
	tt_vector_sort(&report->mappings, compare_within_sites);
	tt_vector_merge(&report->mappings, compare_sites, add_row);
	tt_vector_sort(&report->mappings, compare_rows);
}

static int compare_types(const void *left, const void *right)
{
	const struct tt_python_type_row *a = left, *b = right;

	return TT_COMPARE(b->bytes, a->bytes) ?: TT_COMPARE(a->pid, b->pid) ?: strcmp(a->name, b->name);
}

static int compare_holder_sites(const void *left, const void *right)
{
	const struct tt_python_holder_row *a = left, *b = right;

	return TT_COMPARE(a->pid, b->pid) ?: tt_stack_compare_call_sites(a->stack, b->stack);
}

static int compare_holders(const void *left, const void *right)
{
	const struct tt_python_holder_row *a = left, *b = right;

	return TT_COMPARE(b->objects, a->objects) ?: compare_holder_sites(a, b);
}

static void add_holder(struct tt_python_holder_row *sum, const struct tt_python_holder_row *part)
{
	sum->objects += part->objects;
}

static void finish_rows(const struct tt_analysis *analysis, struct tt_report *report)
{
	struct tt_coverage *domain = &report->domains[TT_DOMAIN_MAPPINGS];
	struct tt_coverage worst = { TT_EXACT };
	bool seen = false;

	if (report->out_of_memory)
		return;
	merge_rows(report);
	tt_vector_sort(&report->python_holders, compare_holder_sites);
	tt_vector_merge(&report->python_holders, compare_holder_sites, add_holder);
	tt_vector_sort(&report->python_holders, compare_holders);
	tt_vector_sort(&report->python_types, compare_types);
	tt_vector_each(row, &report->mapping_totals) {
		seen |= row->coverage.status != TT_UNAVAILABLE;
		tt_domain_lower(&worst, row->coverage.status, row->coverage.reason);
	}
	if (!seen)
		tt_domain_lower(domain, TT_UNAVAILABLE,
				analysis->definitions.with_heap ? worst.reason ?: NOT_PROBED
								: NOT_ASKED);
	else if (worst.status)
		tt_domain_lower(domain, TT_MIN(worst.status, TT_PARTIAL), worst.reason);
}

static int rollup(struct tt_process *sum, const struct tt_process *process)
{
	(void)process;
	samples_of(sum)->rolled_up = true;
	return 0;
}

const struct tt_reducer tt_mappings_reducer = {
	.items = { [TT_ITEM_MAPPING_SAMPLE] = put_sample, [TT_ITEM_PYTHON_OBJECTS] = put_objects },
	.rollup = rollup,
	.report_process = report_process,
	.report = finish_rows,
	.destroy_process = clear,
};
