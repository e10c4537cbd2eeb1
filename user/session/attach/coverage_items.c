/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "session/attach/coverage_items.h"

#include <stdio.h>

#include "base/clock.h"
#include "session/attach/layouts.h"
#include "target/memory/mmap_lock.h"

enum tt_probe_state {
	TT_PROBE_EXPECTED = TT_BIT(0), /* a module that should have it is loaded */
	TT_PROBE_FOUND = TT_BIT(1),
	TT_PROBE_REPORTED_MISSING = TT_BIT(2),
};

static int hide_ops(struct tt_tracer *tracer, uint32_t pack, const tt_strings *patterns)
{
	struct tt_hidden_op_item item = { pack };
	int result = 0;

	for (size_t i = 0; !result && i < patterns->count; i++)
		result = tt_sink_put(&tracer->sink, TT_ITEM_HIDDEN_OP, &item, patterns->items[i]);
	return result;
}

static int name_mappers(struct tt_tracer *tracer, bool of_heap, const tt_strings *names)
{
	struct tt_mapper_name_item item = { of_heap };
	int result = 0;

	for (size_t i = 0; tracer->heap && !result && i < names->count; i++)
		result = tt_sink_put(&tracer->sink, TT_ITEM_MAPPER_NAME, &item, names->items[i]);
	return result;
}

static int tell_arithmetic(struct tt_tracer *tracer)
{
	struct tt_arithmetic processor = tt_host_arithmetic();
	int result = tt_sink_put(&tracer->sink, TT_ITEM_PROCESSOR, &processor, NULL);

	for (size_t i = 0; i < tracer->catalog->packs.count; i++) {
		tt_vector_each(each, &tracer->catalog->packs.items[i].formulas) {
			struct tt_formula_item item = { i, each->formula };

			result = result
					 ?: tt_sink_put(&tracer->sink, TT_ITEM_FORMULA, &item,
							each->op);
		}
	}
	return result;
}

int tt_emit_catalog(struct tt_tracer *tracer)
{
	const struct tt_catalog *catalog = tracer->catalog;
	struct tt_op_selection_item choice = { tracer->options.ops, catalog->with_shapes };
	int result = tt_sink_put(&tracer->sink, TT_ITEM_OP_SELECTION, &choice, NULL);

	for (size_t i = 0; !result && i < catalog->probes.count; i++) {
		struct tt_probe_spec_item item = { i, catalog->probes.items[i].spec };

		if (!tt_probe_is_off(catalog, &catalog->probes.items[i]))
			result = tt_sink_put(&tracer->sink, TT_ITEM_PROBE_SPEC, &item, NULL);
		if (!result && (item.spec.event == TT_EVENT_HEAP_ALLOC ||
				item.spec.event == TT_EVENT_HEAP_FREE))
			result = name_mappers(tracer, true, &catalog->probes.items[i].symbols);
	}
	for (size_t i = 0; !result && i < catalog->packs.count; i++) {
		result = hide_ops(tracer, i, &catalog->packs.items[i].ignored_ops);
		if (!result && catalog->packs.items[i].arenas)
			result = name_mappers(tracer, false, &catalog->packs.items[i].modules);
		if (!result && tracer->options.ops != TT_OPS_ALL)
			result = hide_ops(tracer, i, &catalog->packs.items[i].metadata_ops);
	}
	return result ?: tell_arithmetic(tracer);
}

static int put_note(struct tt_tracer *tracer, const struct tt_tracee *tracee, uint32_t fields,
		    enum tt_status status, const char *reason)
{
	struct tt_coverage_note_item item = { tracee->number, fields, status };

	return tt_sink_put(&tracer->sink, TT_ITEM_COVERAGE_NOTE, &item, reason);
}

int tt_emit_pack(struct tt_tracer *tracer, struct tt_tracee *tracee, const struct tt_pack *pack)
{
	struct tt_process_item item = { tracee->number, tracee->pid };
	tt_pack_set bit = TT_PACK_BIT(pack - tracer->catalog->packs.items);
	bool is_new = !(tracee->packs & bit);
	int result = 0;

	tracee->packs |= bit;
	if (!is_new || !tracee->number)
		return 0;
	tt_vector_each(note, &pack->caveats)
		if (!result && !tracer->sample_only)
			result = put_note(tracer, tracee, TT_BIT(note->field), note->status,
					  note->reason);
	if (result || pack->helper)
		return result;
	if (tracer->options.ops == TT_OPS_NONE)
		result = put_note(tracer, tracee,
				  TT_BIT(TT_FIELD_OP_SELF) | TT_BIT(TT_FIELD_WALLCLOCK),
				  TT_UNAVAILABLE, "ops were left out by --ops none");
	return result ?: tt_sink_put(&tracer->sink, TT_ITEM_PACK, &item, pack->name);
}

static int put_status(struct tt_tracer *tracer, const struct tt_tracee *tracee, uint32_t probe,
		      enum tt_probe_status how, const char *reason)
{
	struct tt_probe_status_item item = { tracee->number, probe, how };

	return tt_sink_put(&tracer->sink, TT_ITEM_PROBE_STATUS, &item, reason);
}

static const struct tt_probe *probe_at(const struct tt_tracer *tracer, uint32_t number)
{
	return &tracer->catalog->probes.items[number];
}

static uint32_t fields_of(const struct tt_tracer *tracer, const struct tt_plan *plan)
{
	uint32_t fields = 0;

	tt_vector_each(function, &plan->functions)
		fields |= tt_probe_spec_fields(&probe_at(tracer, function->probe)->spec);
	return fields;
}

/* These feed no field, and may be all that a library has. */
static bool has_labels_or_collectives(const struct tt_tracer *tracer, const struct tt_plan *plan)
{
	tt_vector_each(function, &plan->functions) {
		enum tt_event event = probe_at(tracer, function->probe)->spec.event;

		if (event == TT_EVENT_LABEL_BEGIN || event == TT_EVENT_COLLECTIVE)
			return true;
	}
	return false;
}

uint32_t tt_probed_fields(const struct tt_tracer *tracer, const struct tt_tracee *tracee)
{
	uint32_t fields = 0;

	tt_vector_each(link, &tracee->links)
		fields |= fields_of(tracer, &link->cached->plan);
	return fields;
}

int tt_emit_blind(struct tt_tracer *tracer, const struct tt_tracee *tracee, uint64_t since,
		  uint32_t fields, const char *reason)
{
	struct tt_blind_item item = { since, tracer->ended_at ?: tt_now(), tracee->number, fields };

	if (tracer->sample_only || since > item.end)
		return 0;
	return tt_sink_put(&tracer->sink, TT_ITEM_BLIND, &item, reason);
}

static int emit_gap(struct tt_tracer *tracer, struct tt_tracee *tracee, const char *file,
		    const struct tt_plan *plan, const struct tt_plan_gap *gap)
{
	struct tt_error reason;

	tracee->probes.items[gap->probe] |=
		gap->kind == TT_GAP_MISSING ? TT_PROBE_EXPECTED : TT_PROBE_FOUND;
	if (gap->kind < TT_GAP_UNTIMED)
		return 0;
	tt_error_set(&reason, "%s in %s: %s", tt_names_text(&plan->names, gap->symbol), file,
		     tt_names_text(&plan->names, gap->reason));
	if (probe_at(tracer, gap->probe)->spec.event == TT_EVENT_OTHER_HEAP)
		tt_warn(&tracer->warnings, reason.message);
	return put_status(tracer, tracee, gap->probe,
			  gap->kind == TT_GAP_FLAW ? TT_PROBE_STATUS_FLAWED
						   : TT_PROBE_STATUS_UNTIMED,
			  reason.message);
}

static int emit_tables(struct tt_tracer *tracer, const struct tt_tracee *tracee,
		       const struct tt_plan *plan)
{
	int result = 0;

	tt_vector_each(entry, &plan->entries) {
		struct tt_table_entry_item item = { entry->key, tracee->number, entry->probe };

		result = result
				 ?: tt_sink_put(&tracer->sink, TT_ITEM_TABLE_ENTRY, &item,
						tt_names_text(&plan->names, entry->name));
	}
	return result ?: tt_layouts_apply(tracer, tracee, plan);
}

/* A probe that is in place needs no reason, so an allocator's carries its pack's remedy. */
static const char *remedy_of(const struct tt_tracer *tracer, uint32_t probe)
{
	const struct tt_probe_spec *spec = &probe_at(tracer, probe)->spec;
	const char *remedy = tracer->catalog->packs.items[spec->pack].remedy;

	return spec->event == TT_EVENT_HEAP_ALLOC && remedy ? remedy : "";
}

static int emit_probes(struct tt_tracer *tracer, struct tt_tracee *tracee,
		       const struct tt_plan *plan, bool left_out_only)
{
	const char *reason = tracee->denial_reason.message;
	int result = 0;

	tt_vector_each(function, &plan->functions) {
		uint32_t probe = function->probe;
		enum tt_event event = probe_at(tracer, probe)->spec.event;
		bool left_out =
			tt_is_denied(tracee->denial,
				     &(struct tt_site_list){ .notifies = event == TT_EVENT_LIBRARY,
							     .ops = event == TT_EVENT_OP });

		if (result || (function > plan->functions.items && function[-1].probe == probe))
			continue;
		tracee->probes.items[probe] |= TT_PROBE_FOUND;
		if (!left_out && !left_out_only)
			result = put_status(tracer, tracee, probe, TT_PROBE_STATUS_PROBED,
					    remedy_of(tracer, probe));
		else if (left_out && *reason)
			result = put_status(tracer, tracee, probe, TT_PROBE_STATUS_FLAWED, reason)
					 ?: put_status(tracer, tracee, probe,
						       TT_PROBE_STATUS_WITHDRAWN, "");
	}
	return result;
}

int tt_emit_denial(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	int result = 0;

	/* Once for each plan, whose links stand together. */
	tt_vector_each(link, &tracee->links)
		if (!result && link->sites == link->cached->lists.items &&
		    !link->cached->of_destinations)
			result = emit_probes(tracer, tracee, &link->cached->plan, tracee->denial);
	return result;
}

int tt_emit_plan(struct tt_tracer *tracer, struct tt_tracee *tracee,
		 const struct tt_plan_request *request, const struct tt_cached_plan *cached,
		 uint64_t blind_since)
{
	const struct tt_plan *plan = &cached->plan;
	uint32_t fields = fields_of(tracer, plan);
	struct tt_error reason;
	int result = emit_tables(tracer, tracee, plan) ?: emit_probes(tracer, tracee, plan, false);

	tt_vector_each(gap, &plan->gaps)
		result = result ?: emit_gap(tracer, tracee, request->module.file, plan, gap);
	if (result || !blind_since || (!fields && !has_labels_or_collectives(tracer, plan)))
		return result;
	tt_error_set(&reason, "%s was not probed%s yet", request->module.file,
		     fields ? "" : " for labels or collectives");
	return tt_emit_blind(tracer, tracee, blind_since, fields, reason.message);
}

int tt_emit_failure(struct tt_tracer *tracer, struct tt_tracee *tracee,
		    const struct tt_plan_request *request, const char *cause)
{
	const struct tt_pack *pack = request->pack;
	struct tt_error reason;
	int result = 0;

	tt_error_set(&reason, "%s cannot be probed: %s", request->module.file, cause);
	if (!pack->helper)
		tt_warn(&tracer->warnings, reason.message);
	for (uint32_t i = pack->first_probe; !result && i < pack->first_probe + pack->probe_count;
	     i++)
		if (tt_probe_wants(request->catalog, probe_at(tracer, i), &request->module))
			result = put_status(tracer, tracee, i, TT_PROBE_STATUS_FLAWED,
					    reason.message);
	return result;
}

int tt_emit_flaw(struct tt_tracer *tracer, const struct tt_tracee *tracee,
		 const struct tt_cached_plan *cached, const char *reason)
{
	const struct tt_plan *plan = &cached->plan;
	int result = 0;

	tt_warn(&tracer->warnings, reason);
	tt_vector_each(function, &plan->functions)
		if (!result &&
		    (function == plan->functions.items || function[-1].probe != function->probe))
			result = put_status(tracer, tracee, function->probe, TT_PROBE_STATUS_FLAWED,
					    reason);
	return result;
}

int tt_emit_jump(struct tt_tracer *tracer, const struct tt_tracee *tracee, uint32_t probe,
		 const char *where)
{
	const struct tt_probe *jumping = probe_at(tracer, probe);
	struct tt_error reason;

	tt_error_set(&reason, "%s ends in a jump through a pointer to %s",
		     jumping->symbols.items[0], where);
	return put_status(tracer, tracee, probe,
			  jumping->spec.late ? TT_PROBE_STATUS_FLAWED : TT_PROBE_STATUS_UNTIMED,
			  reason.message);
}

int tt_emit_idle_collector(struct tt_tracer *tracer, const struct tt_tracee *tracee)
{
	const char *reason =
		"the collector stays off under --max-overhead, which cannot tell its cost";

	tt_warn(&tracer->warnings, reason);
	return put_note(tracer, tracee, TT_BIT(TT_FIELD_KERNEL) | TT_BIT(TT_FIELD_MEMCPY),
			TT_PARTIAL, reason);
}

int tt_emit_unseen(struct tt_tracer *tracer, const struct tt_tracee *tracee, const char *reason)
{
	tt_warn(&tracer->warnings, reason);
	return put_note(tracer, tracee, TT_ALL_FIELDS, TT_PARTIAL, reason)
		       ?: put_note(tracer, tracee, TT_ALL_FIELDS, TT_UNAVAILABLE, reason);
}

int tt_emit_unsearched(struct tt_tracer *tracer, const struct tt_tracee *tracee, const char *file,
		       const char *cause)
{
	struct tt_error reason;

	tt_error_set(&reason, "%s could not be searched for an allocator: %s", file, cause);
	return tracee->number ? put_note(tracer, tracee, TT_HEAP_FIELD, TT_PARTIAL, reason.message)
			      : 0;
}

int tt_emit_unreadable(struct tt_tracer *tracer, const struct tt_tracee *tracee, int failure)
{
	const char *reason = "a process cannot be probed: too many open files";

	if (tt_mmap_lock_was_stuck(tracee->pid)) {
		reason = "a process cannot be probed: " TT_MMAP_LOCK_STUCK;
	} else if (failure != -EMFILE && failure != -ENFILE) {
		/* Whoever has named the targets wants these, and no others. */
		if (!tracer->discover || failure == -ENOMEM)
			return failure;
		reason = "a process cannot be probed: its mappings cannot be read";
	}
	return tracee->number ? tt_emit_unseen(tracer, tracee, reason) : 0;
}

int tt_emit_leaderless(struct tt_tracer *tracer, const struct tt_tracee *tracee, bool before)
{
	const char *reason = "a process's main thread has exited, and without it the kernel "
			     "places no probes and may drop those that it has";
	int result = 0;

	if (before && !tracer->sample_only)
		return tt_emit_unseen(tracer, tracee, reason);
	for (uint32_t i = 0; !result && i < tracee->probes.count; i++) {
		if (!(tracee->probes.items[i] & TT_PROBE_FOUND) ||
		    !tt_probe_spec_fields(&probe_at(tracer, i)->spec))
			continue;
		tt_warn(&tracer->warnings, reason);
		result = put_status(tracer, tracee, i, TT_PROBE_STATUS_FLAWED, reason);
	}
	return result;
}

static bool is_missing(const struct tt_tracer *tracer, const struct tt_tracee *tracee,
		       uint32_t number)
{
	const struct tt_probe *probe = probe_at(tracer, number);
	const struct tt_pack *pack = &tracer->catalog->packs.items[probe->spec.pack];
	const uint8_t *states = tracee->probes.items;

	if (probe->optional ||
	    (states[number] & (TT_PROBE_EXPECTED | TT_PROBE_FOUND)) != TT_PROBE_EXPECTED)
		return false;
	for (uint32_t i = pack->first_probe;
	     probe->group && i < pack->first_probe + pack->probe_count; i++) {
		const char *group = probe_at(tracer, i)->group;

		if (group && !strcmp(group, probe->group) && (states[i] & TT_PROBE_FOUND))
			return false;
	}
	return true;
}

int tt_emit_missing(struct tt_tracer *tracer, struct tt_tracee *tracee)
{
	struct tt_error reason;
	int result = 0;

	for (uint32_t i = 0; !result && i < tracee->probes.count; i++) {
		bool missing = is_missing(tracer, tracee, i);

		if (missing == !!(tracee->probes.items[i] & TT_PROBE_REPORTED_MISSING))
			continue;
		tracee->probes.items[i] ^= TT_PROBE_REPORTED_MISSING;
		tt_error_set(&reason, "%s %s was not found",
			     tt_locator_noun(&probe_at(tracer, i)->locator),
			     probe_at(tracer, i)->symbols.items[0]);
		result = put_status(tracer, tracee, i,
				    missing ? TT_PROBE_STATUS_MISSING : TT_PROBE_STATUS_FOUND,
				    reason.message);
	}
	tt_vector_each(import, &tracee->imports) {
		if (result || import->followed || import->reported)
			continue;
		import->reported = true;
		tt_error_set(&reason, "%s ends in a jump to %s, whose end cannot be probed",
			     probe_at(tracer, import->probe)->symbols.items[0], import->name);
		result = put_status(tracer, tracee, import->probe, TT_PROBE_STATUS_UNFOLLOWED,
				    reason.message)
				 ?: put_status(tracer, tracee, import->probe,
					       TT_PROBE_STATUS_FLAWED, reason.message);
	}
	return result;
}
