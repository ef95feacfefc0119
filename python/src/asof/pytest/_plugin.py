"""The hooks of a project that names a world."""

import os
from collections import Counter
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest

from .._types import AsofError
from ._collection import CONFIG, World, absolute, arguments, claim, is_skipped_by_name
from ._result import NoVerdict, TaskResult, account, headline, is_unnoticed_failure
from ._servers import Servers
from ._store import Store

_RESULTS = pytest.StashKey[list[TaskResult]]()


class Plugin:
    """Under pytest-xdist, each worker has one too."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        folders = [absolute(folder) for folder in config.getini("asof_worlds")]
        self._worlds = {folder: os.path.relpath(folder, config.rootpath) for folder in folders}
        for folder, name in self._worlds.items():
            if not (folder / CONFIG).is_file():
                raise pytest.UsageError(f"asof_worlds: {name} is no world: it has no {CONFIG}")
        if config.option.asof_trials < 1:
            raise pytest.UsageError("--asof-trials must be at least 1")
        replay = config.option.asof_replay
        replay = config.invocation_params.dir / replay if replay else None
        self._store: Store | None = None
        if worker := getattr(config, "workerinput", None):
            self._store_path = Path(worker["asof_store"])
        else:
            self._store = Store(config)
            self._store_path = self._store.path
        self._servers = Servers(config, self._store_path, replay)
        self._owners: dict[str, str] = {}
        self._test_names: Counter[str] = Counter()
        self._summary: list[str] = []

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self) -> None:
        self._config.args = arguments(self._config, self._worlds)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        holds_world = any(world.is_relative_to(collection_path) for world in self._worlds)
        return False if holds_world and is_skipped_by_name(self._config, collection_path) else None

    def pytest_collect_file(self, file_path: Path, parent: pytest.Collector) -> World | None:
        if file_path.name != CONFIG or file_path.parent not in self._worlds:
            return None
        name = self._worlds[file_path.parent]
        return World.from_parent(
            parent,
            name=name,
            nodeid=name,
            path=file_path,
            servers=self._servers,
            owners=self._owners,
        )

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._test_names[item.name] += "asof_task" in getattr(item, "fixturenames", ())

    def pytest_collection_finish(self) -> None:
        # A server outlives the test that starts it, and must not keep that test's variables.
        self._servers.environment = dict(os.environ)

    def player(self, test: pytest.Item) -> Callable[..., TaskResult]:
        """The fixture `asof_task` of one test."""
        results = test.stash[_RESULTS] = []
        name = test.name if self._test_names[test.name] < 2 else test.nodeid
        ids: list[str] = []

        def play(*, world: str | os.PathLike[str] | None = None, **task: object) -> TaskResult:
            __tracebackhide__ = True
            task_id = str(task.setdefault("id", f"{name}-{len(ids) + 1}" if ids else name))
            if task_id in ids:
                raise NoVerdict(f"this test has played a task {task_id!r}: give another id")
            ids.append(task_id)
            if clash := claim(self._owners, task_id, test.nodeid):
                raise NoVerdict(clash)
            results.append(result := self._servers.play(self._world(world), {"task": task}))
            return result

        return play

    def _world(self, asked: str | os.PathLike[str] | None) -> Path:
        __tracebackhide__ = True
        if asked is None and len(self._worlds) == 1:
            return next(iter(self._worlds))
        if (
            asked is not None
            and (folder := absolute(self._config.rootpath / asked)) in self._worlds
        ):
            return folder
        raise NoVerdict(f"give `world=`, as one of: {', '.join(self._worlds.values())}")

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        __tracebackhide__ = True
        yield
        for result in filter(is_unnoticed_failure, item.stash.get(_RESULTS, [])):
            reason = headline(result).removeprefix("fail: ")
            hint = "The task failed, and the test did not look at its `passed` or `label`."
            pytest.fail(f"{reason}\n\n{hint}", pytrace=False)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if call.when != "call":
            return report
        if call.excinfo and isinstance(call.excinfo.value, NoVerdict):
            # Even where a failure is expected. pytest knows errors only outside a test's call.
            vars(report).pop("wasxfail", None)
            report.outcome, report.when = "failed", "setup"
            report.longrepr = shown = call.excinfo.getrepr(style="value")
            if shown.reprcrash:
                shown.reprcrash.message = str(call.excinfo.value)
        # Not among the report's own sections, which are left out of JUnit's XML.
        if report.failed and (add_section := getattr(report.longrepr, "addsection", None)):
            for result in item.stash.get(_RESULTS, []):
                add_section(f"asof: {result.task_id!r}", account(result))
        return report

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["asof_store"] = str(self._store_path)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._summary += getattr(node, "workeroutput", {}).get("asof_remarks", [])

    # Last, so that pytest-xdist has ended its workers.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self._summary += self._servers.close()
        if self._store is None:
            vars(self._config)["workeroutput"]["asof_remarks"] = self._summary
            return
        try:
            self._summary += self._store.finish()
        except AsofError as cause:
            self._summary.append(f"error: cannot report on {self._store.path}: {cause}")
        has_failed = any(line.startswith("error: ") for line in self._summary)
        if has_failed and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.INTERNAL_ERROR

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._summary:
            terminalreporter.section("asof")
            for line in dict.fromkeys(self._summary):
                terminalreporter.line(line)
