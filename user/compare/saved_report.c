/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/saved_report.h"

#include <math.h>
#include <string.h>

#include "compare/migration.h"
#include "model/report_schema.h"

#define UNKNOWN_LOSS "the report has a loss in a domain that only a newer tensortap knows"

/* To take one that is not known for any of ours would be a guess. */
static int check_statuses(const struct tt_document *document, const char *key)
{
	int result = 0, status;

	tt_each_row(entry, document->root, key)
		result = result
				 ?: tt_document_choice(document, entry, "status",
						       "exact inferred partial unavailable ",
						       &status);
	return result;
}

static int check(const struct tt_saved_report *report, const char *origin, struct tt_error *error)
{
	double version = tt_number_in(report->root, "format_version");

	if (version > TT_REPORT_VERSION)
		return tt_fail(error, -ENOTSUP,
			       "%s has format_version %g, and this tensortap reads only %d; "
			       "use a newer tensortap",
			       origin, version, TT_REPORT_VERSION);
	if (version != TT_REPORT_VERSION)
		return tt_fail(error, -EINVAL, "%s is not a report: it has no valid format_version",
			       origin);
	if (!cJSON_IsObject(tt_member(report->root, "summary")) ||
	    !cJSON_IsObject(tt_member(report->root, "coverage")))
		return tt_fail(error, -EINVAL,
			       "%s is not a report: it lacks \"summary\" or \"coverage\"", origin);
	return 0;
}

static struct tt_coverage coverage_in(const cJSON *entries, const char *name,
				      enum tt_status if_missing)
{
	const cJSON *entry = tt_member(entries, name);

	for (enum tt_status status = TT_EXACT; status <= TT_UNAVAILABLE; status++)
		if (!strcmp(tt_string_in(entry, "status"), tt_status_name(status)))
			return (struct tt_coverage){ status, tt_string_in(entry, "reason") };
	return (struct tt_coverage){ if_missing, "the report does not give its coverage" };
}

static void read_coverage(struct tt_saved_report *report)
{
	const cJSON *totals = tt_member(report->root, "coverage");
	const cJSON *domains = tt_member(report->root, "domains");
	bool has_unknown_loss = false;

	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		report->coverage[field] = coverage_in(totals, tt_field_name(field), TT_UNAVAILABLE);
	if (!domains) {
		tt_migrate_domains(report->root, report->coverage, report->domains);
		return;
	}
	/* A later version may tell, under a new name, of a loss in any of the tables. */
	tt_each_row(entry, report->root, "domains")
		has_unknown_loss |=
			!strcmp(tt_string_in(entry, "status"), "partial") &&
			!tt_schema_find(tt_report_section("domains")->members, entry->string ?: "");
	for (enum tt_domain domain = 0; domain < TT_DOMAIN_COUNT; domain++) {
		report->domains[domain] = coverage_in(domains, tt_domain_name(domain), TT_PARTIAL);
		if (has_unknown_loss)
			tt_domain_lower(&report->domains[domain], TT_PARTIAL, UNKNOWN_LOSS);
	}
}

static void read_time(struct tt_saved_report *report)
{
	const cJSON *budget = tt_member(report->root, "budget");
	double span = tt_number_in(budget, "span_ns");

	/* Without a budget the quotient is NaN, which fmin() passes over. */
	report->seen_share = fmin(tt_number_in(budget, "seen_ns") / span, 1);
	report->ops_seen_share = fmin(tt_number_in(budget, "ops_seen_ns") / span, 1);
	report->is_cut = strstr(report->coverage[TT_FIELD_WALLCLOCK].reason, TT_CUT_SHORT);
	tt_each_row(capture, report->root, "captures")
		report->window_ns += fmax(
			tt_number_in(capture, "end_ns") - tt_number_in(capture, "start_ns"), 0);
	if (tt_number_in(budget, "unlisted_captures") > 0)
		report->window_ns = tt_number_or_zero(budget, "seen_ns");
}

static void read_probes(struct tt_saved_report *report)
{
	const cJSON *quality = tt_member(report->root, "quality");

	report->op_level = tt_string_in(tt_member(report->root, "op_choice"), "level");
	report->ran_collector = tt_number_in(quality, "ran_collector") > 0;
	report->took_heap = tt_number_in(quality, "took_heap") > 0;
	report->took_shapes = tt_number_in(quality, "took_shapes") > 0;
	report->only_sampled = tt_number_in(report->root, "sampling.only") > 0;
	report->probe_ns = tt_number_or_zero(quality, "estimated_overhead_ns");
	report->probe_share = fmin(
		tt_number_or_zero(quality, "estimated_overhead_share") / report->seen_share, 1);
	/* A report of 0.1.0 shows --stacks only in its rows. So does one whose heap took stacks. */
	report->took_stacks = tt_number_in(quality, "took_stacks") > 0 && !report->took_heap;
	tt_each_row(row, report->root, "live")
		report->took_stacks |= tt_length_in(row, "stack") > 0;
	tt_each_row(row, report->root, "syncs")
		report->took_stacks |= tt_length_in(row, "stack") > 0;
}

int tt_saved_report_parse(struct tt_saved_report *report, const char *text, size_t length,
			  const char *origin, struct tt_error *error)
{
	struct tt_document document = { .origin = origin, .text = text, .error = error };
	int result = tt_document_parse(&document, length);

	*report = (struct tt_saved_report){ .root = document.root };
	result = result ?: check(report, origin, error);
	result = result ?: check_statuses(&document, "coverage");
	result = result ?: check_statuses(&document, "domains");
	if (result) {
		tt_saved_report_clear(report);
		return result;
	}
	if (tt_migrate_ops(report->root)) {
		tt_saved_report_clear(report);
		return tt_out_of_memory(error);
	}
	read_coverage(report);
	read_time(report);
	read_probes(report);
	return 0;
}

void tt_saved_report_clear(struct tt_saved_report *report)
{
	cJSON_Delete(TT_TAKE(report->root));
}
