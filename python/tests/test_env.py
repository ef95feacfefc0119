"""Episodes."""

import json

import pytest
from driver import ANSWER, READ, SLOW_CALLS, SLOW_TASK, TASK, cli, labels

import asof


def act(env, call):
    return env.step({"name": call[0], "arguments": call[1]})


@pytest.mark.parametrize("submit", ["submit_answer", "hand_in"])
def test_the_reward_comes_with_the_accepted_answer(server, submit):
    with asof.Env(server, [TASK], max_steps=3) as env:
        prompt, info = env.reset()
        assert prompt.startswith(info["brief"]["prompt"])
        assert info["tools"][0]["type"] == "function"
        assert act(env, (submit, "{"))[1:] == (0.0, False, False, {"error": "invalid_arguments"})
        observation, *rest = act(env, READ)
        assert json.loads(observation)["artifact"]["id"] == "WIKI-2"
        assert rest == [0.0, False, False, {"error": None}]
        _, reward, terminated, truncated, info = act(env, (submit, ANSWER[1]))
        assert (reward, terminated, truncated, info["result"]["label"]) == (1, True, False, "pass")
        with pytest.raises(asof.AsofError, match="call reset"):
            act(env, READ)


def test_an_alias_of_submit_answer_ends_the_episode(server):
    with asof.Env(server, [TASK]) as env:
        env.reset()
        assert act(env, ("hand_in", ANSWER[1]))[1:4] == (0.0, True, False)


def test_giving_up_terminates_and_running_out_of_steps_truncates(world):
    with asof.serve(world, max_calls=2) as server, asof.Env(server, [TASK]) as env:
        env.reset()
        assert env.step(None)[1:4] == (0.0, True, False)
        env.reset()
        steps = [env.step({}) for _ in range(12)]
    assert [step[2:4] for step in steps] == [(False, False)] * 11 + [(False, True)]
    assert steps[-1][4]["error"] == "budget_exhausted"


def test_an_unresolved_episode_has_no_reward(world):
    with asof.serve(world, settle_limit="1s") as server, asof.Env(server, [SLOW_TASK]) as env:
        env.reset()
        _, reward, terminated, _, info = [act(env, call) for call in SLOW_CALLS][-1]
    assert (reward, terminated, info["result"]["label"]) == (None, True, "unresolved")


def test_an_abandoned_episode_is_no_failure(world):
    with asof.serve(world, store="a.db") as server, asof.Env(server, [TASK]) as env:
        env.reset()
        env.reset()
    assert labels("a.db") == ["error", "error"]


def test_the_seed_decides_tasks_and_trials(server):
    def draws(seed):
        infos = [env.reset(seed=seed)[1], env.reset()[1], env.reset()[1]]
        return [(info["task_id"], info["trial"]) for info in infos]

    with asof.Env(server) as env:
        first = draws(1)
        assert first == draws(1) != draws(2)
        assert len({task for task, _ in first}) > 1
        info = env.reset(options={"task_id": TASK, "trial": 9})[1]
        assert (info["task_id"], info["trial"]) == (TASK, 9)
        with pytest.raises(asof.AsofError, match="task_id and trial"):
            env.reset(options={"task": TASK})


def test_an_environment_draws_only_from_its_servers_level_and_split(whole_world):
    with asof.serve(whole_world, level="hard", split="test") as server, asof.Env(server) as env:
        served = {brief["task_id"] for brief in server.tasks()}
        assert env.reset()[1]["task_id"] in served
    listed = cli("tasks", whole_world, "--level=hard", "--split=test")
    assert served == {line.split()[0] for line in listed.splitlines() if not line.startswith(" ")}
