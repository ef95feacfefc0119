"""The pytest plugin: each task of the worlds in `asof_worlds` is a test.

pytest loads this file in every project, so all the rest is imported only where a world is named.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from ._result import TaskResult

_PLUGIN = "asof-worlds"
_HINT = 'name one in the settings of pytest, as in asof_worlds = ["evals"]'


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("asof_worlds", "Folders of asof worlds, whose tasks become tests", type="paths")
    parser.addini("asof_args", "More flags for asof, such as --network=gateway-only", type="args")
    group = parser.getgroup("asof")
    group.addoption(
        "--asof-trials",
        type=int,
        default=1,
        metavar="N",
        help="Runs of each task, all of which must pass (default: 1)",
    )
    group.addoption(
        "--asof-store",
        metavar="FILE",
        help="A new file for the traces, with the page beside it (default: one in asof-runs/)",
    )
    group.addoption(
        "--asof-replay",
        metavar="STORE",
        help="Answer the model's requests from this earlier store, with no key or network",
    )


def pytest_configure(config: pytest.Config) -> None:
    option = config.option
    if option.help:
        return
    if config.getini("asof_worlds"):
        from ._plugin import Plugin

        config.pluginmanager.register(Plugin(config), _PLUGIN)
    elif option.asof_trials != 1 or option.asof_store or option.asof_replay:
        raise pytest.UsageError(f"the --asof options need a world: {_HINT}")


@pytest.fixture
def asof_task(request: pytest.FixtureRequest) -> Callable[..., TaskResult]:
    """`asof_task(**task)` plays a task, given by the keys of `tasks.yaml`, and returns its result.

    `id` defaults to the test's name. `world` is needed where `asof_worlds` names several.
    """
    plugin = request.config.pluginmanager.get_plugin(_PLUGIN)
    if plugin is None:
        pytest.fail(f"asof_task needs a world: {_HINT}", pytrace=False)
    play: Callable[..., TaskResult] = plugin.player(request.node)
    return play
