/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The hot spots and the sleeps, by call site, as text. */
#include "output/text/cells.h"
#include "output/text/first_screen.h"

#define SHOWN_ROWS 16
#define SHOWN_SLEEPS 8
#define WIDEST_SITE 32
#define NEGLIGIBLE 100 /* a hundredth */
#define UNLISTED 1000  /* a thousandth of the largest */

struct listing {
	struct tt_table table;
	const struct tt_report *report;
	uint64_t state_ns[TT_STATE_COUNT], idle_ns; /* the latter is no part of the former */
};

static struct listing list_on(struct tt_page *page, const struct tt_report *report,
			      const char *heading, size_t rows)
{
	struct listing listing = { .table = tt_table_on(page, heading, rows), .report = report };

	tt_vector_each(row, &report->hotspots)
		*(row->idle ? &listing.idle_ns : &listing.state_ns[row->state]) += row->ns;
	return listing;
}

static void add_site(struct listing *listing, const struct tt_hot_site *site)
{
	struct tt_call_site_text text = tt_format_hot_site(site);
	struct tt_table *table = &listing->table;
	bool hangs = site->idle && tt_hangs_at(listing->report, &site->frame);

	if (!tt_table_begin_row(table))
		return;
	/* A function tells more than its module does. */
	if (table->excerpt && !site->frame.line && strlen(text.text) > WIDEST_SITE &&
	    *site->frame.function != '+')
		tt_table_name(table, "site", site->frame.function);
	else
		tt_table_name(table, "site", text.text);
	tt_table_name(table, "mostly in", tt_format_within(site).text);
	/* A finding names only one of the threads that hang. */
	if (site->idle && tt_hangs_at(listing->report, NULL))
		tt_table_word(table, "state", hangs ? "hung" : "asleep");
	else
		tt_table_word(table, "state", tt_caption_hot_state(site));
	if (hangs)
		tt_table_skip(table, 1);
	else
		tt_table_estimate(table, "of that state", site->ns, site->error_ns,
				  site->idle ? listing->idle_ns : listing->state_ns[site->state]);
	if (table->excerpt)
		return;
	tt_table_sampled_time(table, "time", site->ns);
	tt_table_pids(table, listing->report, site->pid);
}

static void write_top_sleeps(struct tt_page *page, const struct tt_report *report,
			     const tt_hot_sites *sites, size_t rows)
{
	struct listing listing = list_on(page, report, "Where the threads sleep" TT_SAMPLED, rows);

	listing.table.excerpt = true;
	tt_vector_each(site, sites)
		if (site->idle)
			add_site(&listing, site);
	tt_table_print(&listing.table);
}

/* Sleep gets a third of the rows at most while there is work to show, since it is so easily long.
 */
void tt_write_top_hot_sites(struct tt_page *page, const struct tt_report *report,
			    const tt_hot_sites *sites, size_t rows)
{
	struct listing listing = list_on(page, report, "Hot spots" TT_SAMPLED, rows);
	uint64_t busy_ns = 0, awake_ns = 0, all_ns = 0;
	const struct tt_hot_site *chosen[TT_SCREEN_LINES];
	size_t sleeps = 0, awake = 0, count = 0;

	if (!rows)
		return;
	tt_vector_each(site, sites) {
		bool is_awake = tt_hot_site_is_at_fault(site) && site->state != TT_STATE_BLOCKED;

		all_ns += site->ns;
		busy_ns += tt_hot_site_is_at_fault(site) ? site->ns : 0;
		awake_ns += is_awake ? site->ns : 0;
		awake += is_awake;
	}
	if (busy_ns < TT_MIN(all_ns, report->sampling.span_ns) / NEGLIGIBLE) {
		write_top_sleeps(page, report, sites, rows);
		return;
	}
	listing.table.excerpt = true;
	tt_vector_each(site, sites) {
		bool asleep = site->state == TT_STATE_BLOCKED;

		if (!tt_hot_site_is_at_fault(site) ||
		    site->ns < (asleep ? busy_ns : awake_ns) / NEGLIGIBLE)
			continue;
		if (count < TT_MIN(rows, TT_SCREEN_LINES) &&
		    (!asleep || sleeps++ < TT_MAX((rows + 2) / 3, rows - TT_MIN(rows, awake))))
			chosen[count++] = site;
	}
	for (enum tt_time_state state = 0; state < TT_STATE_COUNT; state++)
		for (size_t index = 0; index < count; index++)
			if (chosen[index]->state == state)
				add_site(&listing, chosen[index]);
	tt_table_print(&listing.table);
}

void tt_write_hot_sites(struct tt_page *page, const struct tt_report *report,
			const tt_hot_sites *sites)
{
	struct listing awake =
		list_on(page, report, "Hot spots, by call site" TT_SAMPLED, SHOWN_ROWS);
	struct listing asleep =
		list_on(page, report, "Sleeps, by call site" TT_SAMPLED, SHOWN_SLEEPS);
	uint64_t least_ns = 0;

	tt_vector_each(site, sites) {
		if (!tt_hot_site_is_at_fault(site) || site->ns < least_ns)
			continue;
		if (!least_ns && site->state != TT_STATE_BLOCKED)
			least_ns = site->ns / UNLISTED;
		add_site(site->state == TT_STATE_BLOCKED ? &asleep : &awake, site);
	}
	tt_vector_each(site, sites)
		if (site->idle)
			add_site(&asleep, site);
	tt_table_print(&awake.table);
	tt_table_print(&asleep.table);
}
