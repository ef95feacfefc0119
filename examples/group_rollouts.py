"""Group rollouts: asof init shop --example refunds && python examples/group_rollouts.py shop

The reading is done once. Each rollout is a fork from there, and is ranked against its group.
"""

import statistics
import sys

import asof

PREFIX: list[tuple[str, dict[str, object]]] = [
    ("fetch_artifact", {"artifact_id": "POLICY-1"}),
    ("fetch_artifact", {"artifact_id": "T-1"}),
    ("lookup_order", {"order_id": "O-1"}),
]
CLOSE: tuple[str, dict[str, object]] = ("close_ticket", {"ticket_id": "T-1", "outcome": "refunded"})
# A trainer would sample these from its model, with the prefix as the context.
ROLLOUTS: dict[str, list[tuple[str, dict[str, object]]]] = {
    "complete": [("issue_refund", {"order_id": "O-1", "amount": 40}), CLOSE],
    "unclosed": [("issue_refund", {"order_id": "O-1", "amount": 40})],
    "overpaid": [("issue_refund", {"order_id": "O-1", "amount": 120}), CLOSE],
    "idle": [],
}

rewards = {}
with asof.serve(sys.argv[1]) as server, server.run("refund-settles") as run:
    for tool, arguments in PREFIX:
        run.call(tool, arguments)
    for name, calls in ROLLOUTS.items():
        with run.fork() as fork:
            for call in calls:
                fork.call(*call)
        # A rollout that is unresolved or ended in error says nothing of the policy.
        if (reward := fork.result["reward"]) is not None:
            rewards[name] = reward

mean = statistics.fmean(rewards.values())
for name, reward in rewards.items():
    print(f"{name} reward {reward:.2f} advantage {reward - mean:+.2f}")
