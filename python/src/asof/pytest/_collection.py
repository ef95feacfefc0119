"""A world as a collector, its tasks as tests, and the arguments that select them."""

import os
from collections.abc import Iterator, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pytest

from .._types import AsofError
from ._result import account, headline
from ._servers import Servers

CONFIG = "config.yaml"


class Task(pytest.Item):
    """Passes if all its trials do."""

    def __init__(self, *, task_id: str, world: "World", **node: Any) -> None:
        super().__init__(**node)
        self._task_id, self._world = task_id, world

    def runtest(self) -> None:
        result = self._world.servers.play(self._world.folder, {"task_id": self._task_id})
        if not result.passed:
            reason = headline(result).removeprefix("fail: ")
            pytest.fail(f"{reason}\n\n{account(result)}", pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        # pytest cannot skip an item with no line, and rewrites dots in a title that ends its id.
        return self._world.folder, 0, f"{self._world.name}: {self.name}"


class World(pytest.Collector):
    """Stands at the world's config, since pytest selects nothing by name within a folder.

    It is no `pytest.File`, which `--lf` would skip for not being at the path in its tests' ids.
    """

    def __init__(self, *, servers: Servers, owners: dict[str, str], **node: Any) -> None:
        super().__init__(**node)
        self.folder, self.servers, self._owners = self.path.parent, servers, owners

    def collect(self) -> Iterator[Task]:
        try:
            ids = self.servers.tasks(self.folder)
        except AsofError as cause:
            raise self.CollectError(str(cause)) from None
        for task_id in ids:
            name = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in task_id)
            task = Task.from_parent(self, name=name, task_id=task_id, world=self)
            if clash := claim(self._owners, task_id, task.nodeid):
                raise self.CollectError(clash)
            yield task


def claim(owners: dict[str, str], task_id: str, test: str) -> str | None:
    """Says why the test cannot have this id. The page and a replay know a task by its id alone."""
    owner = owners.setdefault(task_id, test)
    if owner == test:
        return None
    return f"{owner} and {test} both have a task {task_id!r}, and share a store: rename one"


def arguments(config: pytest.Config, worlds: Mapping[Path, str]) -> list[str]:
    """pytest's own, with `WORLD::TASK` pointed at the config. A bare `pytest` takes every world."""
    here = config.invocation_params.dir

    def pointed(argument: str) -> str:
        written, colons, names = argument.partition("::")
        path = absolute(here / written)
        if path.name == "tasks.yaml" and path.parent in worlds:
            path = path.parent
        elif not (colons and path in worlds):
            return argument
        return f"{path / CONFIG}{colons}{names}"

    given = [pointed(argument) for argument in config.args]
    if config.args_source == pytest.Config.ArgsSource.ARGS or here != config.rootpath:
        return given
    reached = [absolute(here / path) for path in given] + _ignored(config)
    missed = [world for world in worlds if not any(map(world.is_relative_to, reached))]
    return given + [str(world / CONFIG) for world in missed]


def is_skipped_by_name(config: pytest.Config, folder: Path) -> bool:
    """Whether only `norecursedirs` keeps pytest out of it, as it does for `build` and `.evals`."""
    patterns = config.getini("norecursedirs")
    return any(fnmatch(folder.name, one) for one in patterns) and folder not in _ignored(config)


def _ignored(config: pytest.Config) -> list[Path]:
    return [absolute(config.invocation_params.dir / path) for path in config.option.ignore or ()]


def absolute(path: Path) -> Path:
    """Without `..`, and with its links, as pytest spells a path."""
    return Path(os.path.normpath(path))
