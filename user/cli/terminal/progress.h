/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Shows how far a long replay is, in a line on stderr. Only on a terminal; it leaves no trace. */
#pragma once

/* Before @path is read. It is borrowed. The line first shows a second after the first call. */
void tt_progress_watch_replay(const char *path);
