# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
# What the build needs on x86-64 alone.

ARCH_LIBS := -lZydis
# GCC must not clear a call with "rep stos", which is slow to start.
ARCH_HOT_FLAGS := -mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign
