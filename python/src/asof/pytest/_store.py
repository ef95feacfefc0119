"""The one store and the one page of a pytest command."""

import json
import os
import time
from contextlib import suppress
from pathlib import Path

import pytest

from .._binary import output


class Store:
    """Only the process that the user started has one. Its workers are told the path."""

    def __init__(self, config: pytest.Config) -> None:
        usual = f"asof-runs/pytest-{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}.db"
        given, self._here = config.option.asof_store, config.invocation_params.dir
        self.path: Path = self._here / given if given else config.rootpath / usual
        if not given:
            # One process may run pytest several times in a second.
            while self.path.exists():
                self.path = self.path.with_stem(f"{self.path.stem}-2")
        if os.path.lexists(self.path):
            raise pytest.UsageError(
                f"--asof-store: {given} exists, and each pytest command writes a store of its own: "
                "give another file, or remove it"
            )
        self.page = Path(f"{self.path}.html")
        self._new_folders = [folder for folder in self.path.parents if not folder.exists()]

    def finish(self) -> list[str]:
        """Writes the page, and returns the summary's lines. A store with no run is removed."""
        if self.path.exists() and json.loads(output("score", "--json", "--", self.path))["runs"]:
            report = json.loads(output("report", "--json", f"--html={self.page}", "--", self.path))
            seal = f"seal:  {report['seal']}" if report["seal"] else "error: the store has no seal"
            return [f"store: {self._shown(self.path)}", f"page:  {self._shown(self.page)}", seal]
        for ending in ("", "-wal", "-shm"):
            Path(f"{self.path}{ending}").unlink(missing_ok=True)
        for folder in [Path(f"{self.path}.out"), *self._new_folders]:
            with suppress(OSError):
                folder.rmdir()
        return []

    def _shown(self, path: Path) -> Path:
        return path.relative_to(self._here) if path.is_relative_to(self._here) else path
