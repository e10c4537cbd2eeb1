/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "model/ops/labels.h"

#include "model/schema_macros.h"

/* clang-format off */
#define ROW struct tt_label_row
SHARED_FIELDS(label,
	FIELD(name, "The name that the program gave. It is `(unknown)` if it could not be read, and "
	      "`(other)` for new names past the limit."),
	FIELD(placeholder, "Whether it is one of those two, and not the program's own name."),
	COUNT(count, "Ranges that began and ended in the window."),
	COUNT(timed, "Those with a time. Ranges that overlap and have no identity have none."),
	COUNT(unfinished, "Other ranges of this name, whose end was not seen."),
	TIME(total_ns, "The summed durations of the timed ranges.", .flags = TT_TIMED),
	TIME(self_ns, "The same, without the ranges inside them.", .flags = TT_TIMED),
	TIME(p50_ns, "The median duration, within 1.6%.", .flags = TT_HIGHEST | TT_TIMED),
	TIME(p99_ns, "The 99th percentile, within 1.6%.", .flags = TT_HIGHEST | TT_TIMED),
	TIME(worst_ns, "The longest duration.", .flags = TT_HIGHEST | TT_TIMED));
#undef ROW
/* clang-format on */
