"""A world as an Inspect task: `inspect eval asof/world -T path=my-world --model MODEL`."""

import math
import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.event import ErrorEvent
from inspect_ai.log import transcript
from inspect_ai.model import ChatMessageUser, get_model
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.tool import Tool, ToolDef, ToolError, ToolParams

from ._run import AsyncRun
from ._server import Server, serve
from ._types import AsofError, Brief, prompt_of

__all__ = ["world"]

_USER_LEFT = "The user has left. Call submit_answer."

# By the sample's uuid. A sample's own store is logged, so it cannot hold a run.
_open_runs: dict[str, AsyncRun] = {}


@task
def world(
    path: str, track: str | Sequence[str] | None = None, store: str | None = None, **options: Any
) -> Task:
    """Each task of the world is a sample, and each epoch one run of it, graded by asof.

    Args:
        path: The world's folder.
        track: Only these tracks.
        store: Where the traces go. By default a new file in asof-runs/.
        options: Other flags of `asof serve`, such as `seed`, `level`, `split` or `max_calls`.
    """
    if store is None:
        store = f"asof-runs/inspect-{time.strftime('%Y%m%d-%H%M%S')}-{uuid.uuid4().hex[:6]}.db"
    store = str(Path(store).resolve())
    # Waiting out a model's rate limit must not fail a run. Inspect has time limits of its own.
    server = serve(path, store=store, **{"idle_timeout": "365d", **options})
    return Task(
        dataset=[_sample(brief) for brief in _of_tracks(server.tasks(), track)],
        setup=_open_run(_Host(server, store)),
        solver=converse(),
        scorer=verdict(),
        cleanup=_abandon,
    )


def _of_tracks(briefs: list[Brief], track: str | Sequence[str] | None) -> list[Brief]:
    if track is None:
        return briefs
    wanted = {track} if isinstance(track, str) else set(track)
    found = {str(brief["track"]) for brief in briefs}
    if missing := wanted - found:
        raise AsofError(f"the world has tasks of {sorted(found)}, but none of {sorted(missing)}")
    return [brief for brief in briefs if brief["track"] in wanted]


def _sample(brief: Brief) -> Sample:
    metadata = {"track": brief["track"], "actor": brief["actor"], "as_of": brief["as_of"]}
    return Sample(input=prompt_of(brief), id=brief["task_id"], metadata=metadata)


class _Host:
    """A task's server. Its store cannot tell one model's runs from another's."""

    def __init__(self, server: Server, store: str) -> None:
        self._server, self._store = server, store
        self._model: str | None = None

    async def open(self, state: TaskState) -> AsyncRun:
        self._model = self._model or str(state.model)
        if self._model != str(state.model):
            raise AsofError(f"this task has run {self._model}: call world() once for each model")
        state.store.set("asof:store", self._store)
        return await self._server.arun(str(state.sample_id), trial=state.epoch - 1).__aenter__()


@solver(name="open_run")
def _open_run(host: _Host) -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        _allow_optional_arguments(get_model().api)
        run = _open_runs[state.uuid] = await host.open(state)
        await _offer_tools(run, state)
        return state

    return solve


@solver
def converse() -> Solver:
    """Inspect's `generate`. In a conversation, a reply with no tool call goes to the user."""

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        run = _open_runs[state.uuid]
        if not run.brief.get("conversation"):
            return await generate(state)
        said = ""
        while not (state.completed or run.ended):
            reply = await run.call("message_user", {"text": said})
            if reply.error is not None or run.ended:
                break
            await _offer_tools(run, state)
            state.messages.append(ChatMessageUser(content=reply.body.get("text", _USER_LEFT)))
            state = await generate(state)
            said = state.output.completion
        return state

    return solve


async def _offer_tools(run: AsyncRun, state: TaskState) -> None:
    """Adds those that the sample lacks, since a turn may bring new ones."""
    offered = {ToolDef(tool).name for tool in state.tools}
    new = [spec for spec in await run.tools("anthropic") if spec["name"] not in offered]
    state.tools = [*state.tools, *(_tool(run, state, spec) for spec in new)]


def _allow_optional_arguments(provider: Any) -> None:
    """Inspect's OpenAI-compatible providers send tools as `strict`, which forbids them."""
    if hasattr(provider, "strict_tools"):
        provider.strict_tools = False


def _tool(run: AsyncRun, state: TaskState, spec: dict[str, Any]) -> Tool:
    async def execute(**kwargs: Any) -> str:
        reply = await run.call(spec["name"], kwargs)
        if run.ended:
            state.completed = True
        if reply.error is not None:
            raise ToolError(reply.text)
        if spec["name"] == "message_user" and "new_tools" in reply.body:
            await _offer_tools(run, state)
        return reply.text

    parameters = ToolParams.model_validate(spec["input_schema"])
    # Inspect refuses what has no description.
    for name, parameter in parameters.properties.items():
        parameter.description = parameter.description or name
    description = spec["description"] or spec["name"]
    # The trace says that the agent saw the whole reply, so Inspect must not cut it.
    return ToolDef(execute, spec["name"], description, parameters, max_output=0).as_tool()


@scorer(metrics={"pass_rate": [mean()], "pass_rate_upper": [mean()], "reward": [mean()]})
def verdict() -> Scorer:
    """asof's result, with the means of `asof score`.

    An `unresolved` or `error` run lies between a `pass_rate` of 0 and a `pass_rate_upper` of 1.
    Its reward is NaN, which Inspect leaves out of means.
    """

    async def score(state: TaskState, target: Target) -> Score:
        # Under score_on_error, a sample that broke comes here too.
        if any(isinstance(event, ErrorEvent) for event in transcript().events):
            await _abandon(state)
        elif run := _open_runs.pop(state.uuid, None):
            state.store.set("asof:result", await run.finish())
        result = state.store.get("asof:result")
        if result is None:
            raise AsofError("this sample has no run to score")
        label, reward = result["label"], result["reward"]
        return Score(
            value={
                "pass_rate": float(label == "pass"),
                "pass_rate_upper": float(label != "fail"),
                "reward": math.nan if reward is None else reward,
            },
            explanation="\n".join(
                [label, *(f"- {f['kind']}: {f['message']}" for f in result["findings"])]
            ),
            metadata=result,
        )

    return score


async def _abandon(state: TaskState) -> None:
    if run := _open_runs.pop(state.uuid, None):
        result = await run._control.aperform(run._conclude("Inspect stopped the sample"))
        state.store.set("asof:result", result)
