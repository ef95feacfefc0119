"""Forks, peeks and step rewards, on the refunds example's tools in code."""

import asyncio
import urllib.request

import pytest
from driver import TASK, cli

import asof

REFUND_TASK = "refund-settles"
READS = [
    ("fetch_artifact", {"artifact_id": "POLICY-1"}),
    ("fetch_artifact", {"artifact_id": "T-1"}),
    ("lookup_order", {"order_id": "O-1"}),
]
REFUND = ("issue_refund", {"order_id": "O-1", "amount": 40})
CLOSE = ("close_ticket", {"ticket_id": "T-1", "outcome": "refunded"})
CANCEL = ("cancel_operation", {"operation_id": "op-1"})
SUBMIT = ("submit_answer", {"answer": {}})


@pytest.fixture(scope="module")
def shop_world(tmp_path_factory):
    path = tmp_path_factory.mktemp("worlds") / "shop"
    cli("init", path, "--example", "refunds")
    return path


@pytest.fixture(scope="module")
def shop(shop_world):
    with asof.serve(shop_world, store=shop_world.parent / "forks.db") as server:
        yield server


def rewards(server, calls):
    """The rewards of an episode, which `Env` and `AsyncEnv` must agree on."""
    actions = [{"name": name, "arguments": arguments} for name, arguments in calls]

    async def again():
        async with asof.AsyncEnv(server, [REFUND_TASK], step_rewards=True) as env:
            await env.reset()
            return [(await env.step(action))[:4] for action in actions]

    with asof.Env(server, [REFUND_TASK], step_rewards=True) as env:
        for _ in range(2):
            env.reset()
            steps = [env.step(action)[:4] for action in actions]
    assert asyncio.run(again()) == steps
    return [reward for _, reward, *_ in steps]


def test_a_fork_starts_where_its_parent_stood_when_it_was_made(shop):
    with shop.run(REFUND_TASK, trial=3) as run:
        for call in READS:
            run.call(*call)
        early = run.fork()
        refunded = run.call(*REFUND)
        with run.fork() as late:
            late.call(*CLOSE)
        peeked = run.peek()
    assert (early.prompt, early.trial) == (run.prompt, 3)
    assert early.call(*REFUND) == refunded
    assert early.finish()["findings"] == run.result["findings"]
    assert peeked == run.result == run.peek()
    assert (late.result["label"], late.result["forked_from"]) == ("pass", run.id)
    with pytest.raises(asof.AsofError, match="run_finished"):
        run.fork()


def test_async_forks_are_entered_or_awaited(shop):
    async def rollout(run, calls):
        async with run.fork() as fork:
            for call in calls:
                await fork.call(*call)
        return fork.result["reward"]

    async def main():
        async with shop.arun(REFUND_TASK) as run:
            for call in READS:
                await run.call(*call)
            group = await asyncio.gather(*(rollout(run, [REFUND, CLOSE][:n]) for n in range(3)))
            fork = await run.fork()
            await fork.call(*REFUND)
            assert await fork.peek() == await fork.finish()
            assert (await run.peek())["reward"] == 0
        return group

    assert asyncio.run(main()) == pytest.approx([0, 2 / 3, 1])


def test_a_peek_at_a_run_that_has_ended_elsewhere_gives_its_result(shop):
    with shop.run(REFUND_TASK) as run:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        direct.open(f"{run.url}/tools/submit_answer", b'{"answer": {}}').close()
        assert not run.ended
        assert run.peek()["ending"] == {"type": "submitted"}
        assert run.ended


def test_step_rewards_follow_the_peeks_and_add_up_to_the_final_reward(shop):
    paid = rewards(shop, [*READS, REFUND, CANCEL, REFUND, CLOSE, SUBMIT])
    assert paid == pytest.approx([0, 0, 0, 2 / 3, -2 / 3, 2 / 3, 1 / 3, 0])


def test_a_null_peek_pays_nothing_and_a_null_final_reward_is_none(shop_world):
    # The refund takes two hours, so a peek is unresolved until the agent has waited for it.
    wait = ("wait", {"seconds": 7200})
    with asof.serve(shop_world, settle_limit="1s") as server:
        paid = rewards(server, [*READS, CLOSE, REFUND, wait, SUBMIT])
        assert paid == pytest.approx([0, 0, 0, 1 / 3, 0, 2 / 3, 0])
        assert rewards(server, [*READS, CLOSE, REFUND, SUBMIT])[-2:] == [0, None]


def test_a_server_that_cannot_fork_says_why(world):
    with asof.serve(world, clock="real") as server, server.run(TASK) as run:
        for copy in (run.fork, run.peek):
            with pytest.raises(asof.AsofError, match="--clock virtual"):
                copy()
