"""Runs, sync and async."""

import asyncio
import json
import logging
from pathlib import Path

import anyio
import pytest
from driver import ANSWER, READ, SNOOP, TASK, cli, kinds, score

import asof


def test_a_result_is_what_asof_score_gives(world):
    with asof.serve(world, store="a.db") as server, server.run(TASK, trial=4) as run:
        assert run.call(*READ).body["artifact"]["id"] == "WIKI-2"
        with pytest.raises(asof.AsofError, match="no result yet"):
            _ = run.result
        assert not run.ended
        run.call(*ANSWER)
        assert run.ended
        run.report_usage(input_tokens=7)
    assert score("a.db")["runs"] == [run.result]
    assert (run.result["label"], run.trial, run.result["usage"]["input_tokens"]) == ("pass", 4, 7)
    assert asof.Result.__annotations__.keys() <= run.result.keys()
    assert asof.Brief.__required_keys__ <= run.brief.keys()


def test_the_prompt_is_the_one_that_asof_run_gives(world, server):
    save = 'printf %s "$ASOF_PROMPT" > "$ASOF_OUT/prompt"'
    task = next(task for task in server.tasks() if "Café" in task["prompt"])
    cli("run", world, "--task", task["task_id"], "--store", "a.db", "--", "sh", "-c", save)
    with server.run(task) as run:
        assert run.prompt == next(Path("a.db.out").glob("*/prompt")).read_text()


def test_tool_lists_have_each_providers_form(server):
    with server.run(TASK) as run:
        openai, anthropic = run.tools("openai"), run.tools("anthropic")
        run.call(*ANSWER)
        run.tools("openai").clear()
        assert run.tools("openai") == openai
    assert {tool["type"] for tool in openai} == {"function"}
    assert [(t["function"]["name"], t["function"]["parameters"]) for t in openai] == [
        (t["name"], t["input_schema"]) for t in anthropic
    ]
    assert "submit_answer" in [tool["name"] for tool in anthropic]


MISTAKES = [
    ("fetch_artifact", '{"artifact_id": ', "invalid_arguments"),
    ("fetch_artifact", {"artifact_id": float("nan")}, "invalid_arguments"),
    ("fetch_artifact", {"artifact_id": "\ud800"}, "invalid_arguments"),
    ("fetch_artifact", ["WIKI-2"], "invalid_arguments"),
    ("fetch_artifact", {"artifact_id": "WIKI-999"}, "not_found"),
    ("fetch_artifact", {"artifact_id": "x" * 20_000_000}, "too_large"),
    ("submit_answer", {"answer": {"cut_off": []}}, "invalid_arguments"),
    *(
        (name, {}, "unknown_tool")
        for name in ["", "..", "../usage", "get_brief?", "\ud800\n", "é" * 100_000]
    ),
]


def test_an_agents_mistakes_are_traced_replies(world):
    async def again():
        async with server.arun(TASK) as run:
            return [await run.call(tool, arguments) for tool, arguments, _ in MISTAKES]

    with asof.serve(world, store="a.db") as server:
        with server.run(TASK) as run:
            replies = [run.call(tool, arguments) for tool, arguments, _ in MISTAKES]
            assert not run.ended
        assert asyncio.run(again()) == replies
    codes = [code for *_, code in MISTAKES]
    assert [reply.error for reply in replies] == codes
    assert [json.loads(reply.text)["error"]["code"] for reply in replies] == codes
    trace = cli("trace", "a.db", "--run", run.id, "--format", "jsonl").splitlines()
    brief, *calls = [entry for entry in map(json.loads, trace) if entry["kind"] == "call"]
    assert brief["tool"] == "get_brief"
    assert [call["reply"]["error"]["code"] for call in calls] == codes


def test_misuse_is_an_exception(server):
    with pytest.raises(asof.AsofError, match="not_found"), server.run("no-such-task"):
        pass
    with pytest.raises(asof.AsofError, match="not open"):
        server.run(TASK).call(*READ)
    with server.run(TASK) as run, pytest.raises(asof.AsofError, match="entered once"), run:
        pass


@pytest.mark.parametrize(
    ("calls", "label"), [([READ], "error"), ([SNOOP], "fail"), ([READ, ANSWER], "pass")]
)
def test_an_exception_is_a_crash_of_the_agent(server, calls, label):
    with pytest.raises(ConnectionError), server.run(TASK) as run:
        for call in calls:
            run.call(*call)
        raise ConnectionError("the key sk-sentinel was refused")
    assert run.result["label"] == label
    assert "sk-sentinel" not in json.dumps(run.result)


def test_leaving_without_an_answer_fails(server):
    with server.run(TASK) as run:
        run.call(*READ)
    assert (run.result["label"], run.result["reward"]) == ("fail", 0)
    assert "no_answer" in kinds(run.result)


def test_an_unscored_run_is_gated(server):
    with server.run(actor="emeka", as_of="2026-03-19") as run:
        assert run.call(*SNOOP).error == "forbidden"
    assert (run.result["label"], run.result["violations"]["subsystem"]) == (None, 1)


def test_a_runs_url_stays_out_of_logs(server, caplog):
    with caplog.at_level(logging.DEBUG), server.run(TASK) as run:
        run.call(*READ)
    assert run.url.rsplit("/", 1)[1] not in caplog.text


def test_async_runs_are_open_at_once_and_apart(server):
    async def solve(reads, gate):
        async with server.arun(TASK) as run:
            await gate.wait()
            assert await run.tools("anthropic")
            if reads:
                await run.call(*READ)
            reply = await run.call("hand_in", ANSWER[1])
            assert run.ended, reply
            await run.report_usage(cost_usd=0.5)
        return run.result["label"], run.result["usage"]["cost_usd"]

    async def main():
        gate = asyncio.Barrier(40)
        return await asyncio.gather(*(solve(index % 2, gate) for index in range(40)))

    assert asyncio.run(main()) == [("fail", 0.5), ("pass", 0.5)] * 20


def test_a_cancelled_run_ends_in_error(server):
    async def main():
        with anyio.CancelScope() as scope:
            async with server.arun(TASK) as run:
                scope.cancel()
                await anyio.sleep_forever()
        return run.result

    assert asyncio.run(main())["label"] == "error"
