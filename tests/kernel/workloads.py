# SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
"""Builds the programs that the kernel tests trace, each when it is first asked for.

For a machine without compilers, `python3 workloads.py FOLDER` builds them all beforehand, and
TENSORTAP_WORKLOADS=FOLDER makes the tests use them.
"""

import subprocess
import sys
from pathlib import Path

SOURCES = Path(__file__).resolve().parent / "myrt"
COMPILERS = {"gcc": "g++", "clang": "clang++"}
BUILDS = [f"{compiler}-O{level}" for compiler in COMPILERS for level in "023s"]
SPARSE_PAGES = 256
PADDINGS = (1, 20)
HEAP_PLUGINS = {"first": 256, "other": 512}
LINKED_IN = {
    "glibc": ["-static"],
    "jemalloc": ["-l:libjemalloc.a"],
    "tcmalloc": ["-l:libtcmalloc_minimal.a"],
}
FLAGS = ["-std=c++17", "-Wall", "-Wextra", "-Werror", "-pthread"]


class Workloads:
    def __init__(self, folder):
        self.folder = Path(folder).resolve()

    def library(self, build="gcc-O2"):
        """The stripped runtime, as one of BUILDS."""
        compiler, level = build.split("-")
        flags = [f"-{level}", "-shared", "-fPIC", "-s", "-fvisibility=hidden"]
        return self._build(
            f"{build}/libmyrt.so", COMPILERS[compiler], *flags, SOURCES / "runtime.cpp"
        )

    def plugin(self, padding):
        """The smallest runtime, with one of PADDINGS."""
        flags = ["-O1", "-shared", "-fPIC", f"-DPADDING={padding}"]
        return self._build(f"plugin-{padding}.so", "g++", *flags, SOURCES / "plugin.cpp")

    def wide(self):
        """Thousands of functions, which take a while to link."""
        flags = ["-shared", "-fPIC", "-DCOUNT=4000", "-DALIGNMENT=1"]
        return self._build("libwide.so", "g++", *flags, SOURCES / "wide.cpp")

    def sparse(self):
        """Functions on SPARSE_PAGES pages, which take that much memory to probe."""
        flags = ["-shared", "-fPIC", f"-DCOUNT={SPARSE_PAGES}", "-DALIGNMENT=4096"]
        return self._build("libsparse.so", "g++", *flags, SOURCES / "wide.cpp")

    def driver(self):
        """The driver, linked against the default build of the runtime."""
        folder = self.library().parent
        link = [f"-L{folder}", f"-Wl,-rpath,$ORIGIN/{folder.name}", "-Wl,--no-as-needed", "-lmyrt"]
        return self._build("driver", "g++", *self._objects(), *link, "-ldl")

    def bare_driver(self):
        """The driver with no runtime, until it is told to dlopen one."""
        return self._build("bare-driver", "g++", *self._objects(), "-ldl")

    def static_driver(self):
        """The driver with the runtime inside its program."""
        sources = [*self._objects(), SOURCES / "runtime.cpp"]
        return self._build("static-driver", "g++", "-O1", "-rdynamic", *sources, "-ldl")

    def dispatcher(self):
        """A driver library whose exports end in jumps through pointers."""
        flags = ["-O2", "-shared", "-fPIC"]
        return self._build("libamdhip64.so", "g++", *flags, SOURCES / "dispatcher.cpp")

    def crowd(self):
        folder = self.library().parent
        link = [f"-L{folder}", f"-Wl,-rpath,$ORIGIN/{folder.name}", "-lmyrt"]
        return self._build("crowd", "g++", "-O1", SOURCES / "crowd.cpp", *link)

    def culprit(self, compiler="gcc", debug=True):
        folder = self.library().parent
        link = [f"-L{folder}", f"-Wl,-rpath,$ORIGIN/{folder.name}", "-lmyrt"]
        flags = ["-O2", "-fomit-frame-pointer", SOURCES / "culprit.cpp", *link]
        if not debug:
            return self._build(f"culprit-{compiler}-bare", COMPILERS[compiler], *flags)
        dwarf = "-gz" if compiler == "gcc" else "-gdwarf-4"
        return self._build(f"culprit-{compiler}", COMPILERS[compiler], "-g", dwarf, *flags)

    def heap_sites(self, debug=True):
        """Leaves known blocks on the heap. It has no runtime."""
        flags = ["-O2", "-Wno-use-after-free", *["-g"] * debug, SOURCES / "heap_sites.cpp"]
        return self._build("heap-sites" if debug else "heap-sites-bare", "g++", *flags)

    def heap_stacks(self):
        flags = ["-O2", "-g", "-fomit-frame-pointer", "-fno-optimize-sibling-calls", "-Wl,-z,now"]
        return self._build("heap-stacks", "g++", *flags, SOURCES / "heap_stacks.cpp", "-ldl")

    def heap_plugin(self, name):
        """One of HEAP_PLUGINS."""
        flags = ["-O2", "-shared", "-fPIC", f"-DNAME={name}", f"-DSIZE={HEAP_PLUGINS[name]}"]
        return self._build(f"heap-{name}.so", "g++", *flags, SOURCES / "heap_plugin.cpp")

    def loader(self):
        return self._build("loader", "g++", "-O1", SOURCES / "loader.cpp", "-ldl")

    def static_probes(self):
        return self._build("static-probes", "g++", "-O1", SOURCES / "static_probes.c")

    def labeller(self):
        return self._build("labeller", "g++", "-O1", SOURCES / "labeller.cpp")

    def tensors(self):
        return self._build("tensors", "g++", "-O1", SOURCES / "tensors.cpp")

    def timed(self):
        """Threads that measure their own time."""
        return self._build("timed", "g++", "-O1", "-g", SOURCES / "timed.cpp", "-ldl")

    def fibres(self):
        """Stacks between mappings that must not be read."""
        return self._build("fibres", "g++", "-O1", "-Wl,-z,now", SOURCES / "fibres.cpp")

    def mapper(self, build="gcc-O2"):
        """Maps memory in many ways."""
        compiler, level = build.split("-")
        flags = [f"-{level}", "-g", "-fno-optimize-sibling-calls", SOURCES / "mapper.cpp", "-ldl"]
        return self._build(f"mapper-{build}", COMPILERS[compiler], *flags)

    def patcher(self):
        """Changes its own code."""
        return self._build("patcher", "g++", "-O1", "-Wl,-z,now", SOURCES / "patcher.cpp", "-ldl")

    def holder(self):
        """Memory of each kind that `resident` knows."""
        return self._build("holder", "g++", "-O1", SOURCES / "holder.cpp")

    def allocators(self, inside=None, stripped=False):
        """Calls all of an allocator, which may be one of LINKED_IN."""
        flags = ["-O1", "-fno-builtin", "-c", SOURCES / "allocators.cpp"]
        link = [self._build("allocators.o", "g++", *flags), *LINKED_IN.get(inside, [])]
        name = f"allocators-{inside}{'-stripped' * stripped}"
        return self._build(name, "g++", *link, *["-s"] * stripped, "-ldl")

    def own_malloc(self, inside=None, stripped=False):
        """A library with an allocator of its own: an unknown one, or a hidden jemalloc."""
        flags = ["-O1", "-fno-builtin", "-shared", "-fPIC", SOURCES / "own_malloc.cpp"]
        if inside:
            flags += ["-DINSIDE", "-ljemalloc_pic", "-Wl,--exclude-libs,ALL"]
        name = f"lib{inside or 'own'}-inside{'-stripped' * stripped}.so"
        return self._build(name, "g++", *flags, *["-s"] * stripped)

    def _objects(self):
        return [
            self._build(f"{name}.o", "g++", "-O1", "-c", SOURCES / f"{name}.cpp")
            for name in ("driver", "loads")
        ]

    def _build(self, name, compiler, *arguments):
        path = self.folder / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            subprocess.run([compiler, *FLAGS, *arguments, "-o", path], check=True)
        return path


def build_all(folder):
    workloads = Workloads(folder)
    workloads.driver()
    workloads.bare_driver()
    workloads.static_driver()
    workloads.dispatcher()
    workloads.crowd()
    workloads.wide()
    workloads.sparse()
    workloads.loader()
    workloads.heap_sites()
    workloads.heap_sites(debug=False)
    workloads.labeller()
    workloads.tensors()
    workloads.timed()
    workloads.holder()
    workloads.patcher()
    workloads.fibres()
    workloads.allocators()
    for build in ("gcc-O2", "gcc-O0", "clang-O2"):
        workloads.mapper(build)
    workloads.heap_stacks()
    for name in HEAP_PLUGINS:
        workloads.heap_plugin(name)
    workloads.static_probes()
    workloads.culprit(debug=False)
    for compiler in COMPILERS:
        workloads.culprit(compiler)
    for padding in PADDINGS:
        workloads.plugin(padding)
    for build in BUILDS:
        workloads.library(build)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(f"usage: {sys.argv[0]} FOLDER")
    build_all(sys.argv[1])
