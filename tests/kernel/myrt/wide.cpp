/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* COUNT functions, wide_0 and so on, each at a multiple of ALIGNMENT. */

#define TEXT(value) #value
#define SET(name) ".set " #name "_, " TEXT(name) "\n"

asm(SET(COUNT) SET(ALIGNMENT));

asm(R"(
	.pushsection .text
	.macro function
	.balign ALIGNMENT_
	.globl wide_\@
	.type wide_\@, @function
wide_\@:
	.cfi_startproc
	xor %eax, %eax
	ret
	.cfi_endproc
	.size wide_\@, . - wide_\@
	.endm
	.rept COUNT_
	function
	.endr
	.popsection
)");
