"""Plays AgentDojo's references through its own runner. Prints the ms after its imports."""

import time

from agentdojo.agent_pipeline import GroundTruthPipeline
from agentdojo.task_suite import get_suites

start = time.perf_counter()
passed = sum(
    suite.run_task_with_pipeline(GroundTruthPipeline(task), task, None, {})[0]
    for suite in get_suites("v1.2.2").values()
    for task in suite.user_tasks.values()
)
assert passed == 97, passed
print((time.perf_counter() - start) * 1e3)
