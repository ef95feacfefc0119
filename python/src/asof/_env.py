"""Runs as episodes, with the return values of Gymnasium."""

import random
from collections.abc import Mapping, Sequence
from typing import Any

from ._run import Run, ToolFormat
from ._server import Server
from ._types import AsofError, Brief

# Steps beyond the run's budget of calls: reading the brief and submitting are free.
_SPARE_STEPS = 10


class Env:
    """An episode is a run, an action is a tool call, and an observation is text.

    `tasks` are ids or briefs to draw from, by default all. `max_steps` defaults to the run's budget
    of calls and ten more. Many environments may share one server, which they do not close.
    """

    def __init__(
        self,
        server: Server,
        tasks: Sequence[str | Brief] | None = None,
        *,
        max_steps: int | None = None,
        tool_format: ToolFormat = "openai",
    ) -> None:
        self._tasks = list(server.tasks() if tasks is None else tasks)
        if not self._tasks:
            raise AsofError("there is no task to draw from")
        if max_steps is not None and max_steps < 1:
            raise AsofError("max_steps must be at least 1")
        self._server, self._max_steps, self._tool_format = server, max_steps, tool_format
        self._chance = random.Random(0)
        self._run: Run | None = None
        self._steps_left = 0

    def __enter__(self) -> "Env":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Starts an episode, and gives its prompt and `{run_id, task_id, trial, brief, tools}`.

        The seed, 0 at first, decides the task and the trial of this episode and those after it.
        `options` may fix `task_id` and `trial`.
        """
        options = options or {}
        if unknown := options.keys() - {"task_id", "trial"}:
            raise AsofError(f"reset takes the options task_id and trial, not {sorted(unknown)}")
        self.close()
        if seed is not None:
            self._chance.seed(seed)
        task, trial = self._chance.choice(self._tasks), self._chance.getrandbits(31)
        run = self._server.run(options.get("task_id", task), trial=options.get("trial", trial))
        self._run = run.__enter__()
        self._steps_left = self._max_steps or (run.brief["max_calls"] or 0) + _SPARE_STEPS
        return run.prompt, {
            "run_id": run.id,
            "task_id": run.brief["task_id"],
            "trial": run.trial,
            "brief": run.brief,
            "tools": run.tools(self._tool_format),
        }

    def step(
        self, action: Mapping[str, Any] | None
    ) -> tuple[str, float | None, bool, bool, dict[str, Any]]:
        """Makes the call `{"name", "arguments"}`, or with None gives up without an answer.

        Gives `(observation, reward, terminated, truncated, info)`. The reward is 0 until the last
        step, and there the scorer's: None for `unresolved` and `error`, which say nothing of the
        policy. `info` has the refusal's code under `error`, and at the end the `result`.
        """
        run = self._run
        if run is None:
            raise AsofError("no episode is open: call reset()")
        observation = ""
        info: dict[str, Any] = {"error": None}
        if action is not None:
            reply = run.call(str(action.get("name", "")), action.get("arguments"))
            observation, info["error"] = reply.text, reply.error
            self._steps_left -= 1
            if self._steps_left > 0 and not run.ended:
                return observation, 0.0, False, False, info
        result = info["result"] = run.finish()
        self._run = None
        terminated = action is None or result["ending"] == {"type": "submitted"}
        return observation, result["reward"], terminated, not terminated, info

    def close(self) -> None:
        """Abandons the open episode, if any. It is stored as `error`, since it was cut short."""
        run, self._run = self._run, None
        if run is not None:
            run._conclude("the episode was abandoned")
