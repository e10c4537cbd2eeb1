/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* What several sections of the text, and the live view, spell in the same way. */
#pragma once

#include "base/units.h"
#include "model/hot_sites.h"
#include "output/writer/table.h"

/* With an error of this many points, a share could be anything. */
#define TT_VAGUE_POINTS 50
#define TT_FEW_SAMPLES "few samples"

/* Ends the heading of a table of estimates. */
#define TT_SAMPLED " (~ sampled, +- error at 95% confidence)"

const char *tt_status_mark(enum tt_status status);
enum tt_style tt_status_style(enum tt_status status);

/* How long after the first window opened. */
struct tt_figure tt_format_moment(const struct tt_report *report, uint64_t time_ns);

/* Whether any of its fields is available. */
bool tt_has_summary(const struct tt_report *report);

/* Samples of all of the time say more than probes that a budget had out for most of it. */
bool tt_prefers_sampled_ops(const struct tt_report *report);

bool tt_has_more_than_host(const struct tt_report *report);

/* An empty text if the report knows of host memory alone. */
struct tt_figure tt_format_place(const struct tt_report *report, struct tt_place place);

const char *tt_caption_op(const char *op);

/* Of something a second: "0.25", "12.5", "1,250". */
struct tt_figure tt_format_rate(double rate);

/* An empty text for none, so that a column of nothing but zeros is left out. */
struct tt_figure tt_format_any_count(uint64_t count);
struct tt_figure tt_format_any_time(uint64_t ns);
struct tt_figure tt_format_any_bytes(uint64_t bytes);

/* With its sign, also for 0. */
struct tt_figure tt_format_byte_change(int64_t bytes);

/* A long path loses its first directories. Any other name stays. */
struct tt_call_site_text tt_format_path(const char *path);

/* "~12% +-3": an estimate of a share, and its error in points. */
struct tt_figure tt_format_estimate(uint64_t part, uint64_t error, uint64_t whole);

#define tt_table_estimate(table, title, ...) \
	tt_table_number(table, title, tt_format_estimate(__VA_ARGS__).text)

/* The cell is empty for none. */
void tt_table_sampled_time(struct tt_table *table, const char *title, uint64_t ns);

/* Whether a finding says that a thread hangs at @site, or with NULL anywhere. Samples call it idle.
 */
bool tt_hangs_at(const struct tt_report *report, const struct tt_frame *site);

const char *tt_caption_hot_state(const struct tt_hot_site *site);
struct tt_call_site_text tt_format_hot_site(const struct tt_hot_site *site);

/* Where most of its time was, if any one place had half of it. */
struct tt_call_site_text tt_format_within(const struct tt_hot_site *site);

/* The last cell of a row. With one process there is no such column. */
void tt_table_pid(struct tt_table *table, const struct tt_report *report, uint32_t pid);

/* The same for a row that sums several processes if @pid is 0. */
void tt_table_pids(struct tt_table *table, const struct tt_report *report, uint32_t pid);

/* Under a table: how far it can be trusted, unless it is exact. */
void tt_print_coverage(struct tt_page *page, const struct tt_coverage *coverage);

/* Its site, and the next callers of the same kind. */
void tt_print_stack(struct tt_page *page, const char *margin, struct tt_stack stack);

/* The same in at most @most lines, unless that is 0. */
void tt_print_frames(struct tt_page *page, const char *margin, struct tt_stack stack, size_t most);
