# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""pytorch_workload.py, with steps that give ops all kinds of inputs."""

import torch
from torch import nn

from pytorch_workload import OPERATOR, command, main, step, under_profiler

# The profiler names types as C++ does.
TYPES = {
    "float": "float32",
    "double": "float64",
    "long int": "int64",
    "int": "int32",
    "signed char": "int8",
    "unsigned char": "uint8",
    "bool": "bool",
    "c10::Half": "float16",
    "c10::BFloat16": "bfloat16",
    "c10::complex<float>": "complex64",
}


@command
def profile_inputs(name):
    """For each call, its op and the types and sizes of its tensors."""
    calls = []
    for event in under_profiler(name, 1, record_shapes=True).profiler.kineto_results.events():
        inputs = []
        for dtype, sizes in zip(event.dtypes(), event.shapes(), strict=True):
            if dtype == "TensorList":
                inputs.append(["list", None])
            elif dtype in TYPES:
                inputs.append([TYPES[dtype], sizes])
        if OPERATOR.fullmatch(event.name()):
            calls.append([event.name(), inputs])
    return calls


@step
def conventions():
    """Results and parameters that move the tensors to other registers, or to the stack."""
    x, image = torch.randn(4, 6), torch.randn(2, 4, 8, 8)
    out, heads = torch.empty(4, 4), torch.randn(1, 2, 5, 8)
    deep, lstm = torch.ones(1, 2, 1, 3, 1, 2, 2), nn.LSTM(6, 3)
    kinds = [x.to(kind) for kind in (torch.half, torch.bfloat16, torch.int8, torch.complex64)]

    def work():
        torch.mm(x, x.t(), out=out).add_(1).clamp_(None, torch.ones(4))
        torch.equal(x, x), x.sum().item(), torch.max(x, 1), torch.topk(x, 2), deep + deep
        torch.sort(x, out=(torch.empty(0), torch.empty(0, dtype=torch.long)))
        torch.linspace(0, 1, 5, out=torch.empty(5)), torch.quantile(x, 0.5, out=torch.empty(()))
        nn.functional.layer_norm(x, [6], None, x[0]), nn.functional.group_norm(image, 2)
        nn.functional.conv2d(image, torch.ones(3, 4, 3, 3), padding="same")
        nn.functional.interpolate(image, scale_factor=2.0), nn.functional.gelu(x)
        nn.functional.scaled_dot_product_attention(heads, heads, heads, torch.ones(5, 5))
        torch.div(x, x, rounding_mode="floor", out=torch.empty(4, 6)), lstm(x)
        torch.searchsorted(x[0].sort()[0], x, side="left", sorter=torch.arange(6))
        return [each + each for each in kinds], x.to_sparse() * 2

    return work


@step
def lists():
    short, long, rows = torch.ones(2, 3), torch.ones(5, 3).half(), torch.tensor([0, 1])
    cube = torch.ones(2, 3, 4)

    def work():
        torch.cat([short, long, short]), torch.cat([short] * 40), cube[:, rows]
        torch._foreach_add_([short], 1.0)

    return work


@step
def unplain():
    nested = torch.nested.nested_tensor([torch.ones(2, 3), torch.ones(4, 3)])
    deepest = torch.ones([1] * 17)
    return lambda: (nested.relu(), deepest.cos())


@step
def boxed():
    library = torch.library.Library("shop", "DEF")
    library.define("blend(Tensor a, int n, Tensor? b, Tensor? c, int[] s, Tensor[] d) -> Tensor")
    library.impl("blend", lambda a, *_: a, "CPU")
    a, c = torch.ones(3, 5), torch.ones(7, dtype=torch.long)
    return lambda: (library, torch.ops.shop.blend(a, 2, None, c, [1], [a]))


if __name__ == "__main__":
    main()
