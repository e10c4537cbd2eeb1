# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The stack of a thread that was blocked before the attach."""

import subprocess

import pytest

from harness import Target, eventually, record
from procfs import PAUSE, system_call

# Only the register leads out of these frames: no callee has saved the frame pointer.
DRIVER = f"""
#define HANG(name) int name(void) {{ for (;;) asm volatile("syscall" : : "a"({PAUSE})); }}
HANG(cuMemcpyDtoH_v2)
HANG(cuMemcpyDtoHAsync_v2)
"""
PROGRAM = "int COPY(void); int main(void) { return COPY() + 1; }"


@pytest.mark.quick
@pytest.mark.parametrize(
    "copy", [pytest.param("cuMemcpyDtoH_v2", marks=pytest.mark.core), "cuMemcpyDtoHAsync_v2"]
)
def test_a_copy_that_hangs_is_named_with_its_caller(copy, tmp_path):
    library, program = tmp_path / "libcuda.so.1", tmp_path / "program"
    build = ["cc", "-O0", "-fno-omit-frame-pointer", "-xc", "-", "-xnone", "-o"]
    subprocess.run([*build, library, "-shared"], input=DRIVER, text=True, check=True)
    subprocess.run(
        [*build, program, f"-DCOPY={copy}", library], input=PROGRAM, text=True, check=True
    )
    with Target([program]) as target:
        eventually(lambda: system_call(target.pid) == PAUSE, "the copy")
        with record("-p", target.pid) as recording:
            pass
    (thread,) = recording.report["threads"]
    assert (thread["sync"], thread["site"]) == (copy, "main (program)")
