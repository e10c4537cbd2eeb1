/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/domains.h"

static const struct {
	const char *name;
	uint32_t totals;
} domain_table[TT_DOMAIN_COUNT] = {
#define ENTRY(constant, name, totals, help) { #name, totals },
	TT_DOMAINS(ENTRY)
#undef ENTRY
};

const char *tt_domain_name(enum tt_domain domain)
{
	return domain_table[domain].name;
}

void tt_domain_lower(struct tt_coverage *domain, enum tt_status status, const char *reason)
{
	if (status > domain->status)
		*domain = (struct tt_coverage){ status, reason };
}

void tt_domain_share_misses(struct tt_coverage *domain, const struct tt_coverage *total)
{
	if (total->status == TT_PARTIAL)
		tt_domain_lower(domain, TT_PARTIAL, total->reason);
}

void tt_domain_expect_sum(struct tt_coverage *domain, double listed, double total,
			  const char *reason)
{
	if (listed < total)
		tt_domain_lower(domain, listed > 0 ? TT_PARTIAL : TT_UNAVAILABLE, reason);
}

void tt_domains_finish(struct tt_coverage *domains, const struct tt_coverage *totals)
{
	for (enum tt_domain domain = 0; domain < TT_DOMAIN_COUNT; domain++) {
		const struct tt_coverage *best = NULL;

		for (enum tt_field field = 0; field < TT_FIELD_COUNT; field++)
			if (domain_table[domain].totals & TT_BIT(field) &&
			    (!best || totals[field].status < best->status))
				best = &totals[field];
		/* Of two reasons for one status, the total's is the nearer to the cause. */
		if (best && best->status && best->status >= domains[domain].status)
			domains[domain] = *best;
		domains[domain].reason = domains[domain].reason ?: "";
	}
}
