"""Plays episodes of the built-in world through the `asof` package.

Usage: episodes.py WORLD STORE. Each line of stdin is how many to play, and is answered when they
are done.
"""

import sys

import asof

ACTIONS = [
    {"name": "search_artifacts", "arguments": {"query": "order"}},
    {"name": "fetch_artifact", "arguments": {"artifact_id": "WIKI-2"}},
    {"name": "submit_answer", "arguments": {"answer": {"cut_off": "17:15"}}},
]


def play(env: asof.Env) -> None:
    env.reset()
    rewards = [env.step(action)[1] for action in ACTIONS]
    assert rewards == [0, 0, 1], rewards


world, store = sys.argv[1:]
with asof.serve(world, store=store) as server, asof.Env(server, ["order-cut-off"]) as env:
    for line in sys.stdin:
        for _ in range(int(line)):
            play(env)
        print("done", flush=True)
