"""The result of a task, as a test sees it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .._types import AsofError

_VERDICT_KEYS = ("label", "findings")


class NoVerdict(AsofError):
    """A task could not be played or judged. That is an error of its test, and no failure."""


class TaskResult(Mapping[str, Any]):
    """One trial. It has the keys of `asof.Result`, also as attributes, and these:

    - `replies`: what the agent told its user.
    - `calls`: a `tool`, its `arguments` and its `reply` for each call, in place of their number.
    - `changes`: an `action`, an `id` and the `fields` for each change of a row or record.
    """

    def __init__(self, played: dict[str, Any]) -> None:
        lists = {name: played[name] for name in ("replies", "calls", "changes")}
        self._values: dict[str, Any] = {**played["result"], **lists}
        self._reason: str | None = played["reason"]
        self._was_judged = False
        self.text: str = played["text"]
        """The run as `asof trace` prints it."""
        self.trials: Sequence[TaskResult] = [self]
        """Every trial of the task."""

    @property
    def passed(self) -> bool:
        return bool(self["label"] == "pass")

    def __bool__(self) -> bool:
        return self.passed

    def __getitem__(self, key: str) -> Any:
        self._was_judged |= key in _VERDICT_KEYS
        return self._values[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._values:
            raise AttributeError(f"a task's result has no {name!r}")
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return f"<{headline(self)}>"


def label_of(result: TaskResult) -> str:
    """Unlike `result.label`, this does not count as a look at the verdict."""
    return str(result._values["label"])


def is_unnoticed_failure(result: TaskResult) -> bool:
    return label_of(result) == "fail" and not any(trial._was_judged for trial in result.trials)


def deciding(trials: Sequence[TaskResult]) -> TaskResult:
    """The first that failed, since that settles it; else the first with no verdict, if any."""
    result = min(trials, key=lambda trial: {"fail": 0, "pass": 2}.get(label_of(trial), 1))
    result.trials = trials
    return result


def headline(result: TaskResult) -> str:
    label = label_of(result)
    return label if label == "pass" or not result._reason else f"{label}: {result._reason}"


def account(result: TaskResult) -> str:
    """The deciding trial in full, after a line for each trial if there are several."""
    each = [f"trial {one.trial} ({one.run_id}): {headline(one)}" for one in result.trials]
    return "\n".join([*each, "", result.text] if len(each) > 1 else [result.text]).rstrip()
