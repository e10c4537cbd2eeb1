# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Lists the items of a trace, by docs/reference/trace-file.md and with no code of tensortap."""

import ctypes
import io
import re
import struct

from harness import ROOT

KINDS = re.findall(r"^\tTT_ITEM_(\w+),", (ROOT / "user/trace/trace.h").read_text(), re.M)
LARGEST_FRAME = 4 << 20


def chunks(data):
    zstd, room = ctypes.CDLL("libzstd.so.1"), ctypes.create_string_buffer(LARGEST_FRAME)
    stream = io.BytesIO(data[16:])
    while size := struct.unpack("<5I", stream.read(20))[2]:
        sizes = ctypes.c_size_t(LARGEST_FRAME), ctypes.c_size_t(size)
        length = zstd.ZSTD_decompress(room, sizes[0], stream.read(size), sizes[1])
        assert length > 0
        yield io.BytesIO(room[:length])
    assert not stream.read()


def number(stream):
    (byte,) = stream.read(1)
    return byte if byte < 0x80 else byte - 0x80 + (number(stream) << 7)


def items(path):
    """(kind, text) of each."""
    for chunk in chunks(path.read_bytes()):
        size = number(chunk)
        shapes = io.BytesIO(chunk.read(size))
        while shapes.tell() < size:
            head = number(shapes)
            if head % 2:
                while number(shapes):
                    number(shapes), number(shapes)
            else:
                for _ in range((head & 2) + (head & (4 | 8 | 16)).bit_count() + 3):
                    number(shapes)
            text = shapes.read(number(shapes)) if head % 2 or head & 32 else b""
            yield KINDS[head // 2 if head % 2 else 0], text.decode(errors="replace").rstrip("\0")
