/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The commands. Each takes the words from its own name on, and returns the exit status. */
#pragma once

int tt_record_main(int argc, char **argv);
int tt_session_main(int argc, char **argv);
int tt_report_main(int argc, char **argv);
int tt_dump_main(int argc, char **argv);
int tt_diff_main(int argc, char **argv);
int tt_top_main(int argc, char **argv);
int tt_serve_main(int argc, char **argv);
int tt_probes_main(int argc, char **argv);
int tt_doctor_main(int argc, char **argv);
