"""Runs as episodes, with the return values of Gymnasium."""

import random
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from ._run import AsyncRun, Run, ToolFormat
from ._server import Server
from ._types import AsofError, Brief, Result
from ._wire import Dialogue

# Steps beyond the run's budget of calls: reading the brief and submitting are free.
_SPARE_STEPS = 10
_ENDED_BY_AGENT = ({"type": "submitted"}, {"type": "conversation_ended"})

Action = Mapping[str, Any] | None
Options = Mapping[str, Any] | None
Step = tuple[str, float | None, bool, bool, dict[str, Any]]
AnyRun = TypeVar("AnyRun", Run, AsyncRun)


class _Episodes(Generic[AnyRun]):
    """The draws, steps and rewards of an environment. The subclasses perform the dialogues."""

    def __init__(
        self,
        server: Server,
        tasks: Sequence[str | Brief] | None = None,
        *,
        max_steps: int | None = None,
        tool_format: ToolFormat = "openai",
        step_rewards: bool = False,
    ) -> None:
        self._tasks = list(server.tasks() if tasks is None else tasks)
        if not self._tasks:
            raise AsofError("there is no task to draw from")
        if max_steps is not None and max_steps < 1:
            raise AsofError("max_steps must be at least 1")
        self._server, self._max_steps, self._tool_format = server, max_steps, tool_format
        self._step_rewards = step_rewards
        self._chance = random.Random(0)
        self._run: AnyRun | None = None
        self._steps_left = 0
        self._paid = 0.0

    def _reset(
        self, make_run: Callable[..., AnyRun], seed: int | None, options: Options
    ) -> Dialogue[tuple[str, dict[str, Any]]]:
        options = options or {}
        if unknown := options.keys() - {"task_id", "trial"}:
            raise AsofError(f"reset takes the options task_id and trial, not {sorted(unknown)}")
        if seed is not None:
            self._chance.seed(seed)
        task, trial = self._chance.choice(self._tasks), self._chance.getrandbits(31)
        yield from self._close()
        run = make_run(options.get("task_id", task), trial=options.get("trial", trial))
        tools = yield from run._start(self._tool_format)
        self._steps_left = self._max_steps or (run.brief["max_calls"] or 0) + _SPARE_STEPS
        self._run, self._paid = run, 0.0
        return run.prompt, {
            "run_id": run.id,
            "task_id": run.brief["task_id"],
            "trial": run.trial,
            "brief": run.brief,
            "tools": tools,
        }

    def _step(self, action: Action) -> Dialogue[Step]:
        run, observation, error = self._run, "", None
        if run is None:
            raise AsofError("no episode is open: call reset()")
        if action is not None:
            tool = str(action.get("name", ""))
            reply = yield from run._call(tool, action.get("arguments"))
            observation, error = reply.text, reply.error
            # A user's turns have a limit of their own.
            is_turn = tool == "message_user" and error is None and self._max_steps is None
            self._steps_left -= not is_turn
            if self._steps_left > 0 and not run.ended:
                peeked = (yield from run._peek()) if self._step_rewards else None
                # A peek may find that the server has ended the run.
                if not run.ended:
                    reward = None if peeked is None else self._pay(peeked)
                    return observation, reward or 0.0, False, False, {"error": error}
        result = yield from run._conclude(None)
        self._run = None
        terminated = action is None or result["ending"] in _ENDED_BY_AGENT
        info = {"error": error, "result": result}
        return observation, self._pay(result), terminated, not terminated, info

    def _close(self) -> Dialogue[None]:
        run, self._run = self._run, None
        if run is not None:
            yield from run._conclude("the episode was abandoned")

    def _pay(self, result: Result) -> float | None:
        """The result's reward, less what the episode's earlier steps were paid."""
        reward = result["reward"]
        if reward is None:
            return None
        paid, self._paid = self._paid, reward
        return reward - paid


class Env(_Episodes[Run]):
    """An episode is a run, an action is a tool call, and an observation is text.

    `tasks` are ids or briefs to draw from, by default all. `max_steps` defaults to the run's budget
    of calls and ten more. With `step_rewards`, each step is paid what it adds to the reward of
    `Run.peek`. Many environments may share one server, which they do not close.
    """

    def __enter__(self) -> "Env":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def reset(
        self, *, seed: int | None = None, options: Options = None
    ) -> tuple[str, dict[str, Any]]:
        """Starts an episode, and gives its prompt and `{run_id, task_id, trial, brief, tools}`.

        The seed, 0 at first, decides the task and the trial of this episode and those after it.
        `options` may fix `task_id` and `trial`.
        """
        return self._server._control.perform(self._reset(self._server.run, seed, options))

    def step(self, action: Action) -> Step:
        """Makes the call `{"name", "arguments"}`, or with None gives up without an answer.

        Gives `(observation, reward, terminated, truncated, info)`. An episode's rewards add up to
        the scorer's, all of which the last step gets unless `step_rewards` is set. The last is None
        for `unresolved` and `error`, which say nothing of the policy. `info` has the refusal's code
        under `error`, and at the end the `result`.
        """
        return self._server._control.perform(self._step(action))

    def close(self) -> None:
        """Abandons the open episode, if any. It is stored as `error`, since it was cut short."""
        self._server._control.perform(self._close())


class AsyncEnv(_Episodes[AsyncRun]):
    """An `Env` for `async with`, whose methods are awaited.

    Without `tasks`, making one blocks while it asks the server for them.
    """

    async def __aenter__(self) -> "AsyncEnv":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def reset(
        self, *, seed: int | None = None, options: Options = None
    ) -> tuple[str, dict[str, Any]]:
        """The same as `Env.reset`."""
        return await self._server._control.aperform(self._reset(self._server.arun, seed, options))

    async def step(self, action: Action) -> Step:
        """The same as `Env.step`."""
        return await self._server._control.aperform(self._step(action))

    async def close(self) -> None:
        """The same as `Env.close`."""
        await self._server._control.aperform(self._close())
