/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * The user's locale is in force only during a frame, and only on this thread: the rest of the
 * program, its sandbox above all, counts on the C locale.
 */
#include "cli/top/screen.h"

#include <locale.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <wchar.h>

#include "base/text.h"

/* A bundled ncurses knows only the folders of the distribution that built it. */
#define TERMINFO_FOLDERS                                                                      \
	"/etc/terminfo:/lib/terminfo:/usr/share/terminfo:/usr/lib/terminfo:/usr/local/share/" \
	"terminfo"
#define INSTEAD "'tensortap record -d 5s' prints a report without one"

/* A terminal may claim any size, and ncurses allocates it. */
#define LARGEST 1000

/* A process has one terminal, and ncurses keeps its own state of it in globals too. */
static struct {
	SCREEN *terminal;
	locale_t locale;
	bool colour;
	int row, column; /* of the cursor */
	int rows_used, rows_reserved;
} screen;

static void do_nothing(int number)
{
	(void)number;
}

/*
 * Unless SIGTSTP has a handler already, ncurses ignores it during each update, which throws away
 * one that is blocked and pending. An exec resets a handler, so a launched command sees nothing of
 * it.
 */
static void claim_sigtstp(void)
{
	if (signal(SIGTSTP, do_nothing) == SIG_IGN)
		signal(SIGTSTP, SIG_IGN);
}

/* The variable is put back, for the sake of a launched command. */
static SCREEN *find_terminal(void)
{
	const char *given = getenv("TERMINFO_DIRS");
	tt_autofree char *saved = given ? strdup(given) : NULL;
	tt_autofree char *folders = NULL;
	SCREEN *terminal;

	if (asprintf(&folders, "%s:" TERMINFO_FOLDERS, given ?: "") < 0)
		folders = NULL;
	if (!folders || (given && !saved))
		return NULL;
	setenv("TERMINFO_DIRS", folders, 1);
	terminal = newterm(NULL, stdout, stdin);
	if (saved)
		setenv("TERMINFO_DIRS", saved, 1);
	else
		unsetenv("TERMINFO_DIRS");
	return terminal;
}

static void set_up(void)
{
	cbreak();
	noecho();
	nodelay(stdscr, true);
	keypad(stdscr, true);
	set_escdelay(50);
	typeahead(-1);
	curs_set(0);
	screen.colour = tt_page_on(stdout).colour && has_colors() && start_color() == OK &&
			use_default_colors() == OK;
	if (screen.colour) {
		init_pair(TT_STYLE_CAUTION, COLOR_YELLOW, -1);
		init_pair(TT_STYLE_ALARM, COLOR_RED, -1);
	}
}

int tt_screen_open(struct tt_error *error)
{
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return tt_fail(error, -ENOTTY,
			       "top needs a terminal on stdin and stdout; " INSTEAD);
	claim_sigtstp();
	screen.locale = newlocale(LC_CTYPE_MASK, "", NULL);
	uselocale(screen.locale);
	screen.terminal = find_terminal();
	uselocale(LC_GLOBAL_LOCALE);
	if (!screen.terminal || !tigetstr("cup"))
		return tt_fail(error, -ENOTTY,
			       "top needs a terminal that it can draw on, and TERM='%.64s' names "
			       "none that is known here; try TERM=xterm. " INSTEAD,
			       getenv("TERM") ?: "");
	set_up();
	return 0;
}

void tt_screen_begin(void)
{
	struct winsize size;

	uselocale(screen.locale);
	if (!ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_row && size.ws_col &&
	    is_term_resized(TT_MIN(size.ws_row, LARGEST), TT_MIN(size.ws_col, LARGEST))) {
		resize_term(TT_MIN(size.ws_row, LARGEST), TT_MIN(size.ws_col, LARGEST));
		tt_screen_invalidate();
	}
	erase();
	screen.rows_used = screen.rows_reserved = 0;
}

int tt_screen_columns(void)
{
	return getmaxx(stdscr);
}

int tt_screen_rows_left(void)
{
	return getmaxy(stdscr) - 1 - screen.rows_reserved - screen.rows_used;
}

bool tt_screen_next_row(void)
{
	if (tt_screen_rows_left() <= 0)
		return false;
	screen.row = screen.rows_used++;
	screen.column = 0;
	return true;
}

void tt_screen_reserve(int rows)
{
	screen.rows_reserved = rows;
}

void tt_screen_go_to_footer(void)
{
	screen.row = getmaxy(stdscr) - 1;
	screen.column = 0;
}

static void use_style(enum tt_style style)
{
	static const attr_t attributes[] = {
		[TT_STYLE_STRONG] = A_BOLD,
		[TT_STYLE_FAINT] = A_DIM,
		[TT_STYLE_ALARM] = A_BOLD,
	};

	attr_set(attributes[style], screen.colour && style >= TT_STYLE_CAUTION ? style : 0, NULL);
}

void tt_screen_print(enum tt_style style, const char *format, ...)
{
	tt_autofree char *text = TT_SAFE_ARGUMENTS(format);

	use_style(style);
	for (const char *rest = text ?: ""; *rest && screen.column < COLS;) {
		wchar_t character = (wchar_t)tt_text_next(&rest);
		int width = wcwidth(character);

		if (width < 1) {
			character = L'?';
			width = 1;
		}
		if (screen.column + width <= COLS)
			mvaddnwstr(screen.row, screen.column, &character, 1);
		screen.column += width;
	}
}

int tt_screen_columns_left(void)
{
	return COLS - screen.column;
}

void tt_screen_make_bar(void)
{
	mvchgat(screen.row, 0, -1, A_REVERSE, 0, NULL);
}

void tt_screen_show(void)
{
	refresh();
	uselocale(LC_GLOBAL_LOCALE);
}

void tt_screen_invalidate(void)
{
	clearok(curscr, true);
}

void tt_screen_leave(void)
{
	if (screen.terminal && !isendwin())
		endwin();
}

void tt_screen_close(void)
{
	tt_screen_leave();
	if (screen.terminal)
		delscreen(TT_TAKE(screen.terminal));
	if (screen.locale)
		freelocale(TT_TAKE(screen.locale));
}
