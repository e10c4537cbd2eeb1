# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Writes ONNX models as protocol buffers, since the wheels' environments have no onnx package."""

TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "bool": 9, "float64": 11}
INT, INTS = 2, 7


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    value = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(value)) + value


def repeated(number, values):
    return b"".join(field(number, value) for value in values)


def attribute(name, value):
    if isinstance(value, int):
        return field(1, name) + field(3, value) + field(20, INT)
    return field(1, name) + repeated(8, value) + field(20, INTS)


def node(name, op, inputs, domain="", **attributes):
    """Its one output has its name."""
    head = repeated(1, inputs) + field(2, name) + field(3, name) + field(4, op) + field(7, domain)
    return head + repeated(5, (attribute(*item) for item in attributes.items()))


def initializer(name, array):
    head = repeated(1, array.shape) + field(2, TYPES[array.dtype.name])
    return head + field(8, name) + field(9, array.tobytes())


def model(nodes, inputs, weights, outputs):
    """@inputs and @weights are arrays by name. The types of @outputs are left to be inferred."""
    graph = repeated(1, nodes) + field(2, "model")
    graph += repeated(5, (initializer(*item) for item in weights.items()))
    for name, array in inputs.items():
        graph += field(11, field(1, name) + field(2, field(1, field(1, TYPES[array.dtype.name]))))
    graph += repeated(12, (field(1, name) for name in outputs))
    opsets = [field(2, 17), field(1, "com.microsoft") + field(2, 1)]
    return field(1, 8) + field(7, graph) + repeated(8, opsets)
