"""What the server sends. Briefs and results stay the dictionaries that `--json` prints."""

import json
from dataclasses import dataclass
from typing import Any, Literal, TypedDict


class AsofError(Exception):
    """asof failed, cannot be reached, or was misused. An agent's mistake is a `Reply` instead."""


@dataclass(frozen=True)
class Reply:
    """What a tool call gave."""

    body: Any
    """The JSON that the agent is shown. For a refusal, `{"error": {"code", "message"}}`."""

    error: str | None = None
    """The code of a refusal, such as `not_found`."""

    @property
    def text(self) -> str:
        """The body, to hand to a model."""
        return compact(self.body)


class _OfSomeTasks(TypedDict, total=False):
    conversation: bool
    """A user is waiting, whom the tool `message_user` reaches."""
    attributes: dict[str, Any]
    real_clock: bool
    until: str


class Brief(_OfSomeTasks):
    """What an agent is told. Tracks and modes add fields of their own."""

    task_id: str | None
    track: str | None
    prompt: str
    actor: str
    role: str | None
    as_of: str
    timezone: str
    subsystems: list[str]
    instructions: str
    answer_schema: dict[str, Any]
    max_calls: int | None


class Finding(TypedDict):
    """Something to know about a run. `seq` is the trace entry that it is about."""

    kind: str
    message: str
    seq: int | None


class Result(TypedDict):
    """A graded run. `reward` is None unless the label is `pass` or `fail`."""

    run_id: str
    task_id: str | None
    track: str | None
    trial: int
    forked_from: str | None
    label: Literal["pass", "fail", "unresolved", "error"] | None
    endpoint_label: Literal["pass", "fail", "unresolved", "error"] | None
    answer_correct: bool | None
    answer_score: float | None
    trajectory_score: float | None
    combined_score: float | None
    adjusted_score: float | None
    reward: float | None
    coverage: float | None
    grounding: float | None
    calls: int
    violation_rate: float
    violations: dict[str, int]
    findings: list[Finding]
    open_effects: list[dict[str, Any]]
    exposed_to: list[str]
    isolation: dict[str, Any]
    usage: dict[str, float | None] | None
    ending: dict[str, str] | None


class Leak(TypedDict):
    """Something in an answer that its actor could not see. `line` counts the answers from 1."""

    line: int
    artifact_id: str
    reason: Literal["subsystem", "horizon", "actor", "deleted"]
    passage: str | None
    kind: Literal["id", "secret", "passage"]
    source: Literal["record", "revision", "field"]


class LeakReport(TypedDict):
    """What `Server.leaks` found. `unknown_ids` name no record, and so could not be checked."""

    checked: int
    leaks: list[Leak]
    unknown_ids: list[dict[str, Any]]


compact = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def prompt_of(brief: Brief) -> str:
    """The text that `asof run` passes as ASOF_PROMPT."""
    tracks_of = {
        "written_in": ("perspective", "counterfactual", "silence"),
        "causal_rules": ("counterfactual",),
        "silence_rules": ("silence",),
    }
    left_out = {"version", "prompt", "instructions"}
    left_out |= {name for name, tracks in tracks_of.items() if brief["track"] not in tracks}
    lines = "".join(
        f"{name}: {compact(value)}\n"
        for name, value in brief.items()
        if name not in left_out and value not in (None, [], {})
    )
    return f"{brief['prompt']}\n\n{brief['instructions']}\n\n{lines}"
