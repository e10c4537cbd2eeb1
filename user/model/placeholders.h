/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The names of rows that stand for something other than one name of the target's. */
#pragma once

#define TT_OTHER_NAME "(other)"	    /* sums whatever came after a table was full */
#define TT_UNKNOWN_NAME "(unknown)" /* sums the calls whose name could not be read */
