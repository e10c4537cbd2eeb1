/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A line on stderr that says how far a long replay is. Only on a terminal, and it leaves no trace.
 */
#pragma once

/* Before @path is read. It is borrowed. The line first shows a second after the first call. */
void tt_progress_watch_replay(const char *path);
