/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The flight recorder, and the ends of processes. */
#pragma once

#include "output/report.h"

/* What follows a process's name: "; exited with status 3", or "" while it runs. */
struct tt_site_text tt_end_text(const struct tt_process_row *process);

void tt_section_recorder(struct tt_page *page, const struct tt_report *report);
void tt_section_last_events(struct tt_page *page, const struct tt_report *report);
