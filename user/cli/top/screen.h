/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Draws frames on the terminal, through ncurses. For one thread. What does not fit is left out. */
#pragma once

#define NCURSES_WIDECHAR 1
#include <curses.h>

#include "base/error.h"
#include "output/writer/page.h"

/*
 * Call it before any thread is started. Fails if stdin and stdout are no usable terminal, and must
 * be closed even then. From then on, getch() never waits.
 */
int tt_screen_open(struct tt_error *error);

/* Starts a blank frame, of the terminal's present size. It is filled from the top, row by row. */
void tt_screen_begin(void);
int tt_screen_columns(void);

/* Goes to the start of the next row, if there is one. */
bool tt_screen_next_row(void);
int tt_screen_rows_left(void);
int tt_screen_columns_left(void);

/* The last row is always kept for the footer. This keeps @rows more, until the next call. */
void tt_screen_reserve(int rows);
void tt_screen_go_to_footer(void);

/* The text is made safe, so it may come from a target. */
void tt_screen_print(enum tt_style style, const char *format, ...) TT_PRINTF(2, 3);

/* Turns what has been printed on this row into a bar across the screen. */
void tt_screen_make_bar(void);

void tt_screen_show(void);

/* Someone else may have written to the terminal: the next frame is sent whole. */
void tt_screen_invalidate(void);

/* Gives the terminal back as it was found, until the next frame is shown. */
void tt_screen_leave(void);

void tt_screen_close(void);
