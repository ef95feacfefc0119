"""Evaluate agents against an asof world.

This package starts the `asof` binary and speaks HTTP to it. It gates and scores nothing itself.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._env import AsyncEnv, Env
    from ._run import AsyncRun, Run
    from ._server import Server, connect, serve
    from ._types import AsofError, Brief, Finding, Leak, LeakReport, Reply, Result
else:
    # On first use, since pytest imports this package in every project that has it installed.
    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        modules = (import_module(f"asof._{one}") for one in ("types", "run", "server", "env"))
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "AsofError",
    "AsyncEnv",
    "AsyncRun",
    "Brief",
    "Env",
    "Finding",
    "Leak",
    "LeakReport",
    "Reply",
    "Result",
    "Run",
    "Server",
    "connect",
    "serve",
]
