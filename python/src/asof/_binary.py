"""Finds the `asof` binary, and runs it so that it cannot outlive this process."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib import metadata
from pathlib import Path

from ._types import AsofError

StrPath = str | os.PathLike[str]
Option = StrPath | float | Sequence[str] | None

# Runs that end in error are results, and no failure of the command.
DONE = (0, 3)


def locate() -> str:
    """ASOF_BIN, or the wheel's own. Never the PATH's, which may be of another version."""
    if chosen := os.environ.get("ASOF_BIN"):
        # The command may be started in another folder.
        return str(Path(chosen).absolute()) if os.sep in chosen else chosen
    with suppress(metadata.PackageNotFoundError):
        for file in metadata.files("asof-eval") or ():
            if file.name == "asof":
                return str(file.locate())
    raise AsofError("the asof binary is missing: install asof-eval, or set ASOF_BIN to its path")


def flags(options: Mapping[str, Option]) -> list[str]:
    """`max_calls=5` is `--max-calls=5`. A list repeats its flag, and True stands alone."""
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif isinstance(value, str | os.PathLike):
            words.append(f"{flag}={os.fspath(value)}")
        elif isinstance(value, Sequence):
            words.extend(f"{flag}={item}" for item in value)
        elif value is not None and value is not False:
            words.append(f"{flag}={value}")
    return words


class Process:
    """A running command. With `--watch-stdin`, it stops when this process dies."""

    def __init__(
        self, *words: StrPath, env: Mapping[str, str] = os.environ, folder: StrPath | None = None
    ) -> None:
        self._owner = os.getpid()
        self.remarks = ""
        """What it printed on stderr, once it has stopped."""
        # A pipe that nobody reads would fill up, and block the command.
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            # In a session of its own, Ctrl-C reaches only Python, which then ends runs in order.
            self._child = subprocess.Popen(
                [locate(), *words],
                bufsize=0,
                # Toolsets run in this interpreter, which has the packages that they import.
                env={**env, "ASOF_PYTHON": env.get("ASOF_PYTHON") or sys.executable},
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=self._log,
                start_new_session=True,
            )
        except (OSError, AsofError) as cause:
            self._log.close()
            raise AsofError(f"cannot start asof: {cause}") from None

    def read(self, *, one_line: bool = False) -> bytes:
        assert self._child.stdout is not None
        try:
            return self._child.stdout.readline() if one_line else self._child.stdout.read()
        except BaseException:
            # A command that is still loading its world does not look at stdin yet.
            self._child.terminate()
            with suppress(Exit):
                self.stop()
            raise

    def stop(self) -> None:
        """Waits for the store to be sealed. Does nothing in a forked child, or a second time."""
        if os.getpid() != self._owner or self._log.closed:
            return
        with self._log:
            self._child.communicate(b"\n")
            self._log.seek(0)
            self.remarks = self._log.read().decode(errors="replace")
            if self._child.returncode not in DONE:
                raise Exit(self._child.returncode, self.remarks)


class Exit(AsofError):
    """The command failed. A negative status is the signal that killed it."""

    def __init__(self, status: int, log: str) -> None:
        super().__init__(status, log)
        self.status, self.log = status, log

    def __str__(self) -> str:
        return f"asof exited with status {self.status}:\n{self.log.strip()}"


def output(*words: StrPath) -> bytes:
    """Runs a command to its end."""
    process = Process(*words)
    printed = process.read()
    process.stop()
    return printed
