# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Products, convolutions and attention on PyTorch. A line with a name runs that case; with "count"
before it, under FlopCounterMode, whose total is the answer."""

import ctypes
import sys

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

torch.set_grad_enabled(False)


def ones(*sizes, **options):
    return torch.ones(sizes, **options)


def products():
    ones(5, 7) @ ones(7, 11)
    ones(2, 3, 5, 7) @ ones(3, 7, 13)
    ones(4, 5, 7) @ ones(7, 17)
    functional.linear(ones(3, 5, 19), ones(23, 19), ones(23))
    functional.linear(ones(5, 19), ones(29, 19))
    torch.baddbmm(ones(2, 5, 3), ones(2, 5, 31), ones(2, 31, 3))
    torch.einsum("bij,bkj->bik", ones(2, 5, 37), ones(2, 3, 37))


def convolutions():
    for dtype in (torch.float32, torch.float64):
        for batch in (1, 2):
            images, line = ones(batch, 6, 17, 19, dtype=dtype), ones(batch, 6, 41, dtype=dtype)
            filters, grouped = ones(6, 6, 3, 5, dtype=dtype), ones(6, 2, 3, 3, dtype=dtype)
            functional.conv2d(images, filters, ones(6, dtype=dtype), stride=2)
            functional.conv2d(images, filters, padding=4, dilation=2)
            functional.conv2d(images, grouped, groups=3)
            functional.conv1d(line, ones(6, 1, 4, dtype=dtype), padding=3, groups=6)
            functional.conv3d(
                ones(batch, 2, 5, 6, 7, dtype=dtype), ones(3, 2, 2, 2, 2, dtype=dtype)
            )
            functional.conv_transpose2d(images, filters, stride=2)
            functional.conv_transpose1d(line, ones(6, 5, 3, dtype=dtype), stride=3)


def attention():
    query, key = ones(2, 3, 5, 8), ones(2, 3, 13, 8)
    functional.scaled_dot_product_attention(query, key, key)


def attention_by_products():
    """FlopCounterMode has no formula for the CPU's fused kernel."""
    with sdpa_kernel(SDPBackend.MATH):
        attention()


def shims():
    """As AOTInductor's code calls them. A handle points to the address of a TensorImpl."""
    library = ctypes.CDLL(f"{torch.__path__[0]}/lib/libtorch_cpu.so")
    result, left, right, one = ones(3, 5), ones(3, 41), ones(41, 5), ctypes.c_double(1)
    bias = ones(5)

    def handles(*tensors):
        return (ctypes.byref(ctypes.c_void_p(tensor._cdata)) for tensor in tensors)

    assert not library.aoti_torch_cpu_mm_out(*handles(result, left, right))
    assert not library.aoti_torch_cpu_addmm_out(*handles(result, bias, left, right), one, one)


def without_data():
    ones(64, 64, device="meta") @ ones(64, 64, device="meta")


print("ready", flush=True)
for line in sys.stdin:
    *counted, name = line.split()
    counter = FlopCounterMode(display=False)
    if counted:
        with counter:
            globals()[name]()
    else:
        globals()[name]()
    print(counter.get_total_flops(), flush=True)
