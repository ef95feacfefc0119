"""Evaluate agents against an asof world.

This package starts the `asof` binary and speaks HTTP to it. It gates and scores nothing itself.
"""

from ._env import AsyncEnv, Env
from ._run import AsyncRun, Run
from ._server import Server, connect, serve
from ._types import AsofError, Brief, Finding, Leak, LeakReport, Reply, Result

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
