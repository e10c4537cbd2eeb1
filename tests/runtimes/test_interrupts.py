# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Python programs that unwind at Ctrl-C before they end."""

import contextlib
import signal
import sys
import time

from harness import Target, record
from procfs import FUTEX, system_call

PROGRAM = """
import atexit, signal, sys, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
atexit.register(time.sleep, 0.8)
lock = threading.Lock()
lock.acquire()
if sys.argv[1] == "released":
    threading.Thread(target=lambda: (input(), lock.release())).start()
print("ready", flush=True)
threading.Event().wait() if sys.argv[1] == "idle" else lock.acquire()
"""


def test_a_hang_that_lasts_until_the_signal_is_found():
    with contextlib.ExitStack() as stack:
        # Findings at one line would be told as one, so each program begins further down.
        targets = interrupted, terminated, idle, released = [
            stack.enter_context(Target([sys.executable, "-c", "\n" * index + PROGRAM, kind]))
            for index, kind in enumerate(("hung", "hung", "idle", "released"))
        ]
        for target in targets:
            target.expect("ready")
            while system_call(target.pid) != FUTEX:
                assert target.process.poll() is None, target.stderr
                time.sleep(0.01)
        with record("-p", ",".join(str(target.pid) for target in targets)) as recording:
            time.sleep(2.5)
            interrupted.process.send_signal(signal.SIGINT)
            terminated.process.send_signal(signal.SIGTERM)
            idle.process.send_signal(signal.SIGINT)
            released.send("")
            recording.wait()
    found = sorted((finding["kind"], finding["pid"]) for finding in recording.findings)
    assert found == sorted(("hung_thread", hung.pid) for hung in (interrupted, terminated))
