/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The sections about a model's steps, its nodes, and where its graphs ran. */
#pragma once

#include "output/report.h"

void tt_section_steps(struct tt_page *page, const struct tt_report *report);
void tt_section_nodes(struct tt_page *page, const struct tt_report *report);
void tt_section_graphs(struct tt_page *page, const struct tt_report *report);
