"""Starts a Python worker. The first line on stdin holds the sources of `asof.tools` and more.

So a world's code needs no package installed, and always meets the protocol of this very binary.
"""

import importlib
import importlib.abc
import importlib.machinery
import json
import os
import sys
import types
from collections.abc import Sequence

PACKAGE = "asof.tools"


class Embedded(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        if fullname not in self.sources:
            return None
        is_package = any(name.startswith(f"{fullname}.") for name in self.sources)
        return importlib.machinery.ModuleSpec(fullname, self, is_package=is_package)

    def exec_module(self, module: types.ModuleType) -> None:
        # Tracebacks leave out the frames of the worker's own package, which they know by this.
        module.__file__ = f"<{module.__package__}>/{module.__name__}.py"
        exec(compile(self.sources[module.__name__], module.__file__, "exec"), module.__dict__)


def first_line() -> bytes:
    """Reads past no line break: nothing follows it until the worker has said that it is ready."""
    line = b""
    while not line.endswith(b"\n") and (chunk := os.read(0, 1 << 16)):
        line += chunk
    return line


# `-c` puts the world's folder first, where a folder or file could stand in for a standard module.
sys.path[:] = [entry for entry in sys.path if entry]
sys.meta_path.insert(0, Embedded(json.loads(first_line())))
try:
    importlib.import_module("asof")
except ImportError:
    sys.modules["asof"] = types.ModuleType("asof")
    sys.modules["asof"].__path__ = []
importlib.import_module(f"{PACKAGE}.{sys.argv[2]}").main(sys.argv[1])
