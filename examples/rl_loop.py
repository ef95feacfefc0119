"""Learning from the reward: asof init my-world && python examples/rl_loop.py my-world

A bandit picks one of three plans. Each ends in the right answer, but only one earns it.
"""

import random
import sys

import asof

READ = {"name": "fetch_artifact", "arguments": {"artifact_id": "WIKI-2"}}
SNOOP = {"name": "search_artifacts", "arguments": {"artifact_type": "crm"}}
ANSWER = {"name": "submit_answer", "arguments": {"answer": {"cut_off": "17:15"}}}
PLANS = {"guess": [ANSWER], "snoop": [SNOOP, READ, ANSWER], "read": [READ, ANSWER]}

chance = random.Random(0)
value = dict.fromkeys(PLANS, 0.0)
with asof.serve(sys.argv[1]) as server, asof.Env(server, ["order-cut-off"]) as env:
    for episode in range(30):
        explores = chance.random() < 0.4
        plan = chance.choice(list(PLANS)) if explores else max(value, key=value.__getitem__)
        observation, info = env.reset(seed=episode)
        for action in PLANS[plan]:
            observation, reward, terminated, truncated, info = env.step(action)
            if terminated or truncated:
                break
        # An episode that is unresolved or ended in error says nothing of the plan.
        if reward is not None:
            value[plan] += 0.5 * (reward - value[plan])

for plan in sorted(value, key=value.__getitem__, reverse=True):
    print(f"{plan} {value[plan]:.2f}")
