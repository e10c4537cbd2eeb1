/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
#include "analysis/core/stream.h"

const char *tt_stream_keep_pack_text(struct tt_analysis *analysis, const char *text)
{
	int number = tt_names_add(&analysis->texts, text, strlen(text));

	return number < 0 ? NULL : tt_names_text(&analysis->texts, number);
}

const char *tt_stream_keep_text(struct tt_analysis *analysis, const char *text)
{
	text = text ?: "";
	if (analysis->texts.by_number.count >= analysis->limits.texts &&
	    !tt_names_find(&analysis->texts, text, strlen(text)))
		return "(too many different texts)";
	return tt_stream_keep_pack_text(analysis, text);
}
