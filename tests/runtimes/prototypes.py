# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Holds a driver's pack against the driver's header and exports."""

import re
import subprocess
from fnmatch import fnmatchcase

from builtin_packs import builtin_pack
from harness import ROOT

STREAM = r"(CUstream|hipStream_t) \w+"
# What each key of a probe may read, as "TYPE NAME" of a parameter or a member.
MAY_READ = {
    "stream": STREAM,
    "handle": r"(CUevent|hipEvent_t) (?!start|hStart)\w+",
    "kernel": r"(CUfunction|CUkernel|hipFunction_t|hipKernel_t) \w+|.*void \* f\w*",
    "same_as": r"CUkernel \w+|.* symbolPtr",
    "name": r"const char \* k?name|CUfunction \w+",
    "id": r"(CU|hip)\w*(ptr|[aA]rray|Handle|context|Ctx|Ptr)\w* \w+|void \* \w+",
    "size": r"(?i).* (\w*size|sizeBytes|\w*count|width\w*|height|depth|p?pitch|format|numChannels)"
    r"|hipExtent extent|hipArray_t \w+|int [xyzw]",
    "start": r"(CUdeviceptr|void \*) ptr",
    "direction": r".*(MemoryType|MemcpyKind kind)",
    "blocking": r".*(MemoryType|MemcpyKind kind)",
    "device": r"(CUdevice|hipDevice_t|int) (dev\w*|id)",
    "independent": r"unsigned int [fF]lags",
    "when": r".* (type|operation|ctx)",
}
# On x86-64, the words of what is not a scalar, and whether they always go on the stack.
BY_VALUE = {"dim3": (2, False), "hipExtent": (3, True), "hipPitchedPtr": (4, True)}
READ = re.compile(r"\[arg(\d+)(?: \+ (\d+))?\]|arg(\d+)")


def listed(value):
    return [value] if isinstance(value, str) else value


def exports(library):
    lines = subprocess.check_output(["nm", "-DC", "--defined-only", library], text=True)
    return set(re.findall(r"^\w+ T (\w+)", lines, re.MULTILINE))


def split_declaration(text):
    text = re.sub(r"\b(struct|enum|union) ", "", text).replace("*", " * ")
    *kind, name = text.split()
    return " ".join(kind), name


def place(parameters):
    """By the number of each `argN`: the type, the name, and which word of the value it is."""
    places, register, stack = {}, 0, 6
    for kind, name in parameters:
        words, in_memory = BY_VALUE.get(kind, (1, False))
        if in_memory or register + words > 6:
            first, stack = stack, stack + words
        else:
            first, register = register, register + words
        places |= {first + word: (kind, name, word) for word in range(words)}
    return places


class Api:
    def __init__(self, pack, header, result, flags):
        self.pack = pack
        self.source = f"#include <{header}>\n"
        self.flags = flags
        text = self.clang(self.source, "-E", "-P")
        self.prototypes = {
            name: [split_declaration(one) for one in rest.split(",") if one.strip() not in "void"]
            for name, rest in re.findall(rf"\b{result}\s+(\w+)\s*\(([^;{{()]*)\)\s*;", text)
        }
        probes = builtin_pack(pack)["probes"]
        self.probes = [probe for probe in probes if "modules" not in probe]

    def clang(self, source, *options):
        command = ["clang", "-w", *self.flags, *options, "-xc", "-"]
        return subprocess.check_output(command, input=source, text=True)

    def probed(self, names):
        for probe in self.probes:
            for pattern in listed(probe["symbol"]):
                yield from ((name, probe) for name in names if fnmatchcase(name, pattern))

    def check_completeness(self, libraries):
        """Each function is either probed or ruled out, and no pattern is idle."""
        names = set(self.prototypes).union(*map(exports, libraries))
        text = (ROOT / f"tests/runtimes/{self.pack}/ruled_out.txt").read_text()
        patterns = re.sub("#.*", "", text).split()
        ruled_out = {name for name in names for pattern in patterns if fnmatchcase(name, pattern)}
        probed = {name for name, _ in self.probed(names)}
        assert sorted(names - probed - ruled_out) == []
        assert sorted(probed & ruled_out) == []
        patterns += [pattern for probe in self.probes for pattern in listed(probe["symbol"])]
        assert [one for one in patterns if not any(fnmatchcase(name, one) for name in names)] == []
        return probed - set(self.prototypes)

    def layouts(self, kinds):
        """For each type, the declarations that the compiler puts at each offset."""
        kinds = sorted(kinds)
        source = self.source + "".join(
            f"struct wrap{i} {{ {kind} value; }}; int size{i} = sizeof(struct wrap{i});\n"
            for i, kind in enumerate(kinds)
        )
        dump = self.clang(source, "-fsyntax-only", "-Xclang", "-fdump-record-layouts")
        layouts = {}
        for number, body in re.findall(r"\| struct wrap(\d+)\n(.*?)\[sizeof", dump, re.DOTALL):
            members = layouts[kinds[int(number)]] = {}
            for offset, member in re.findall(r"(\d+) \| +(.*)", body):
                members.setdefault(int(offset), []).append(" ".join(split_declaration(member)))
        return layouts

    def reads(self):
        """Yields the function, the key, the parameter, and the offset if it is read through."""
        for name, probe in self.probed(self.prototypes):
            places = place(self.prototypes[name])
            for key in MAY_READ.keys() & probe.keys():
                for pointer, offset, value in READ.findall(str(probe[key])):
                    kind, label, word = places[int(pointer or value)]
                    if kind in BY_VALUE:
                        yield name, key, kind, label, 8 * word
                    elif pointer and kind.endswith("*"):
                        yield name, key, kind[:-2].removeprefix("const "), label, int(offset or 0)
                    else:
                        yield name, key, kind, label, None

    def check_arguments(self):
        """Whatever a probe reads is declared as what the probe takes it for."""
        reads = list(self.reads())
        layouts = self.layouts({kind for _, _, kind, _, offset in reads if offset is not None})
        wrong = []
        for name, key, kind, label, offset in reads:
            found = [f"{kind} {label}"] if offset in (None, 0) else []
            found += [] if offset is None else layouts[kind].get(offset, [])
            if not any(re.fullmatch(MAY_READ[key], one) for one in found):
                wrong.append((name, key, found))
        assert wrong == []

    def check_streams_and_directions(self):
        """No probe overlooks a stream, and a copy is what its name says."""
        for name, probe in self.probed(self.prototypes):
            if any(re.fullmatch(STREAM, " ".join(one)) for one in self.prototypes[name]):
                assert re.fullmatch(r"arg\d+", str(probe.get("stream"))), name
            assert "Async" not in name or "blocking" not in probe, name
            if ends := re.search("Memcpy([ADH])to([ADH])", name):
                direction = "2".join(ends.groups()).replace("A", "D").lower()
                assert probe["direction"] == direction, name
                assert ("blocking" in probe) == ("Async" not in name and direction != "d2d"), name
