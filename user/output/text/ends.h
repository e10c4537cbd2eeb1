/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The flight recorder, and the ends of processes, in both forms of a report. */
#pragma once

#include "output/report.h"

void tt_write_recorder(struct tt_json *json, const char *key, const struct tt_report *report);

/* Members of the process's own object. */
void tt_write_end(struct tt_json *json, const struct tt_process_row *process);

/* What follows a process's name: "; exited with status 3", or "" while it runs. */
struct tt_site_text tt_end_text(const struct tt_process_row *process);

void tt_section_recorder(struct tt_page *page, const struct tt_report *report);
void tt_section_last_events(struct tt_page *page, const struct tt_report *report);
