/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "compare/saved_report.h"

#include <math.h>
#include <string.h>

#include "compare/migration.h"
#include "model/report_schema.h"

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

	for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
		report->coverage[field] = coverage_in(totals, tt_field_name(field), TT_UNAVAILABLE);
	for (enum tt_domain domain = 0; domains && domain < TT_DOMAIN_COUNT; domain++)
		report->domains[domain] = coverage_in(domains, tt_domain_name(domain), TT_PARTIAL);
	if (!domains)
		tt_migrate_domains(report->root, report->coverage, report->domains);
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
	if (result)
		tt_saved_report_clear(report);
	else
		read_coverage(report);
	return result;
}

void tt_saved_report_clear(struct tt_saved_report *report)
{
	cJSON_Delete(TT_TAKE(report->root));
}

bool tt_saved_is_cut(const struct tt_saved_report *report)
{
	return strstr(report->coverage[TT_FIELD_WALLCLOCK].reason, TT_CUT_SHORT);
}

double tt_saved_window_ns(const struct tt_saved_report *report)
{
	const cJSON *budget = tt_member(report->root, "budget");
	double length = 0;

	if (tt_number_in(budget, "unlisted_captures") > 0)
		return tt_number_or_zero(budget, "seen_ns");
	tt_each_row(capture, report->root, "captures")
		length += fmax(tt_number_in(capture, "end_ns") - tt_number_in(capture, "start_ns"),
			       0);
	return length;
}

double tt_saved_seen_share(const struct tt_saved_report *report, bool ops)
{
	const cJSON *budget = tt_member(report->root, "budget");
	double seen = tt_number_in(budget, ops ? "ops_seen_ns" : "seen_ns");
	double span = tt_number_in(budget, "span_ns");

	return seen < span ? seen / span : 1;
}

const char *tt_saved_op_level(const struct tt_saved_report *report)
{
	return tt_string_in(tt_member(report->root, "op_choice"), "level");
}
