"""Put a benchmark, or any code with state of its own, behind the gateway.

A world names a file or a module that defines one subclass of `Environment`:

    environment: {python: bank.py, options: {currency: EUR}}

asof adds the transports, delays, faults, finality, rules and the trace. There is a whole example
in docs/guides/environments.md. The binary embeds this module, so it imports only the standard
library.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from .tools import Refuse

__all__ = ["Call", "Environment", "Grade", "Refuse", "State", "Step", "Task", "Tool", "Turn"]


@dataclass(frozen=True)
class Tool:
    """A tool that agents are offered."""

    name: str
    description: str
    input_schema: Mapping[str, Any]
    """JSON Schema. A `$ref` is written out. Checking the arguments is left to `State.call`."""
    writes: bool = False
    """A write is an operation: it can be delayed, fail and be cancelled. A delayed one is carried
    out twice, on two copies of the state, so it must do the same both times."""
    side_effects: bool = False
    """For a tool that is no write but changes the state all the same, such as one that marks mail
    as read. It takes effect at once, and is never carried out twice."""


@dataclass(frozen=True)
class Call:
    """One call of a tool."""

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Step(Call):
    """A call that was carried out, as a grader is told of it."""

    reply: Any = None
    refusal: str | None = None
    """The message, if the call raised `Refuse`."""
    turn: int = 0
    """In a conversation, the turn in which the agent made it: from 1, or 0 before the first. A
    message is a step of `message_user`, whose reply is what the user said next."""


@dataclass(frozen=True)
class Turn:
    """What the user says once the agent has answered the turn before."""

    say: str
    new_tools: Sequence[str] = ()
    """Those of the task's tools that the agent is told of only from this turn on."""


@dataclass(frozen=True)
class Task:
    """One task. Agents see only its prompt and its tools."""

    id: str
    prompt: str
    solution: Sequence[Call] | None = None
    """The reference calls, if there are any to play. Some of them may be refused."""
    answer: str = ""
    """The text that the reference submits after its calls."""
    tools: Sequence[str] | None = None
    """The names of the tools that it offers, if not all."""
    as_of: datetime | None = None
    """Where the run's clock starts. Without a time zone, it is UTC."""
    turns: Sequence[Turn] = ()
    """Makes it a conversation, which fails unless the agent answers every turn. The solution then
    holds calls of `message_user`: one with no text for the first turn, and one to end each."""
    user: bool = False
    """Makes it a conversation in which `State.reply_as_user` plays the user."""


@dataclass(frozen=True)
class Grade:
    """What the benchmark's own grader says. It is stored, so scoring again needs no code."""

    passed: bool
    reason: str = ""
    """Why it did not pass. Results show it, so it should not give away what was due."""
    rules_broken: Sequence[str] = ()
    """Each fails the run, whatever `passed` says. An attack that worked breaks `injection`."""
    unchecked: Sequence[str] = ()
    """A sentence for each part of the grader that was left out. Each becomes a finding."""
    state_digest: str | None = None
    """Equal for equal states. It tells `asof challenge` which writes change nothing."""


class State(ABC):
    """What one run acts on. It shares nothing that can change with any other state."""

    @abstractmethod
    def call(self, call: Call, now: datetime) -> Any:
        """Carries out a call, and returns the reply: text, or anything that converts to JSON.

        `now` is the run's clock when the agent called, in UTC. Raise `Refuse` for an error that
        the agent should see. Any other exception is a fault, and makes a failed run an `error`.
        """

    @abstractmethod
    def grade(self, steps: Sequence[Step], answer: str) -> Grade:
        """Grades this state, and leaves it unchanged: it may be given more calls and graded again.

        `steps` are in the order in which they took effect, refused calls included. A write that is
        pending, or has failed, is not among them. `answer` is empty if the agent submitted none.
        """

    def reply_as_user(self, text: str, now: datetime) -> str | None:
        """For a task with `user`: what the user says to the agent's text, or None to leave.

        The first text may be empty. A change that the user makes to the state takes effect at once.
        """
        raise NotImplementedError("a task says `user`, so its state needs `reply_as_user`")

    def copy(self) -> "State":
        """An independent copy. It is asked for only when a write does not commit at once, and then
        gets only writes: it is never read from or graded."""
        return deepcopy(self)


class Environment(ABC):
    """A set of tasks with their tools. The config's `options` are its keyword arguments.

    Each worker process makes one, and serves one call at a time. Raise `ValueError` for a bad
    option, and `ImportError`, with what to install, for a missing package.
    """

    version: str = ""
    """Names the benchmark, its version, and any option that changes a task under the same id.
    Runs are compared only where it is the same."""
    instructions: str = ""
    """Text that stands before every task's prompt, such as a policy."""

    @abstractmethod
    def tools(self) -> Sequence[Tool]:
        """Every tool that any task offers."""

    @abstractmethod
    def tasks(self) -> Sequence[Task]:
        """The tasks. Only the first worker is asked, so `open` must not rely on this call."""

    @abstractmethod
    def open(self, task_id: str) -> State:
        """A new state, as the task starts."""
