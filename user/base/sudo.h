/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Tells whether this process is root by way of sudo, and if so on whose behalf. */
#pragma once

#include <sys/types.h>

#include "base/common.h"

bool tt_sudo_user(uid_t *user, gid_t *group);
