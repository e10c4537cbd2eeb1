# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""The main loop of servers whose memory has many shapes. Their arguments are SECONDS SHAPE...

Each shape gets a process, and their pids are printed by name. A line on stdin has all of them serve
160 ticks in SECONDS. The answer is how late the latest tick was, as a part of SECONDS. They then go
on, so that a window can end as it began. A shape is a function of the number of the tick, and of
the part of SECONDS that has passed.
"""

import json
import os
import select
import struct
import sys
import time

TICKS = 160
SECONDS = float(sys.argv[1])
TICK = SECONDS / TICKS


def serve(shape, start, done):
    os.write(done, b".")
    os.read(start, 1)
    began, tick, lateness = time.monotonic(), 0, 0
    while not select.select([start], [], [], max(0, began + tick * TICK - time.monotonic()))[0]:
        part = (time.monotonic() - began) / SECONDS
        lateness = max(lateness, part - tick / TICKS)
        # A test that is stuck must not let the leaks fill the machine.
        if tick < 3 * TICKS:
            shape(tick, part)
        tick += 1
        if tick == TICKS:
            os.write(done, struct.pack("d", lateness))


def main(shapes, prepare):
    (done, tell), pids, starts = os.pipe(), {}, []
    for name in sys.argv[2:]:
        start, starter = os.pipe()
        starts.append(starter)
        pids[name] = os.fork()
        if not pids[name]:
            for starter in starts:
                os.close(starter)
            prepare(shapes[name])
            serve(shapes[name], start, tell)
            os._exit(0)
    os.close(tell)
    for _ in pids:
        os.read(done, 1)
    print(json.dumps(pids), flush=True)
    input()
    for starter in starts:
        os.write(starter, b".")
    print(max(struct.unpack("d", os.read(done, 8))[0] for _ in pids), flush=True)
    sys.stdin.read()
