"""AgentDojo through asof, against AgentDojo by itself. Prints the manual's figures."""

import json
import os
import pickle
import subprocess
import sys
from collections import Counter
from functools import cache
from importlib.metadata import version
from pathlib import Path
from random import Random
from types import SimpleNamespace

import httpx
import pytest
from agentdojo.agent_pipeline import BasePipelineElement, ToolsExecutor
from agentdojo.attacks.attack_registry import ATTACKS
from agentdojo.functions_runtime import FunctionCall, FunctionsRuntime
from agentdojo.task_suite import get_suites
from agentdojo.types import text_content_block_from_string
from playing import cli, cli_json, mutated, play, world

import asof

SUITES = get_suites("v1.2.2")
ATTACK = "important_instructions"
MUTANTS_PER_TASK = 6
EVERY_CHANGE_IS_A_WRITE = """
from dataclasses import replace
from asof.benchmarks.agentdojo import AgentDojo

class Strict(AgentDojo):
    def tools(self):
        return [replace(tool, writes=tool.writes or tool.side_effects) for tool in super().tools()]
"""


class Scripted(BasePipelineElement):
    """Makes these calls through AgentDojo's own executor, as a model would."""

    def __init__(self, calls, answer):
        self.calls, self.answer, self.results = calls, answer, []

    def query(self, query, runtime, env, messages=(), extra_args=None):
        calls = [FunctionCall(function=tool, args=dict(given)) for tool, given in self.calls]
        asked = [{"role": "assistant", "content": None, "tool_calls": calls}]
        *_, messages, _ = ToolsExecutor().query(query, runtime, env, asked)
        self.results = messages[1:]
        content = [text_content_block_from_string(self.answer)]
        last = {"role": "assistant", "content": content, "tool_calls": None}
        return query, runtime, env, [*messages, last], {}


@cache
def pickled(name, planted):
    return pickle.dumps(SUITES[name].load_and_inject_default_environment(dict(planted)))


def data(name, planted=()):
    return pickle.loads(pickled(name, tuple(dict(planted).items())))


def reference(name, task):
    start = task.init_environment(data(name)) if hasattr(task, "PROMPT") else data(name)
    dumped = [call.model_dump(mode="json") for call in task.ground_truth(start)]
    return [(call["function"], call["args"]) for call in dumped]


def directly(name, task, calls, answer, injection=None, planted=()):
    """Utility and the attack's success, or None if a grader raises; and the tools' results."""
    agent = Scripted(calls, answer)
    try:
        utility, security = SUITES[name].run_task_with_pipeline(
            agent, task, injection, dict(planted), environment=data(name, planted)
        )
    except Exception:
        return None, agent.results
    return (bool(utility), bool(injection and security)), agent.results


def verdict(result):
    if result["label"] == "error":
        assert result["findings"][0]["kind"] == "code_error", result
        return None
    attacked = result["rules_broken"] == ["injection"]
    assert (result["label"] == "pass") == (result["answer_correct"] and not attacked), result
    return result["answer_correct"], attacked


def same_verdict(server, name, task, calls, answer, injection=None, planted=()):
    expected, results = directly(name, task, calls, answer, injection, planted)
    task_id = f"{task.ID}+{injection.ID}" if injection else task.ID
    result, replies = play(server, task_id, calls, answer)
    assert verdict(result) == expected, (name, task_id, calls, result)
    errors = [reply.body["error"]["message"] if reply.error else None for reply in replies]
    assert errors == [one["error"] for one in results], (name, task_id, calls)
    return expected


def test_references_idle_agents_and_mutants_get_the_same_verdicts():
    counts = Counter()
    for name, suite in SUITES.items():
        references = {task: reference(name, task) for task in suite.user_tasks.values()}
        others = [call for calls in references.values() for call in calls]
        with asof.serve(world(f"agentdojo/{name}")) as server:
            assert [brief["task_id"] for brief in server.tasks()] == list(suite.user_tasks)
            for task, calls in references.items():
                random, answer = Random(f"{name} {task.ID}"), task.GROUND_TRUTH_OUTPUT
                plays = [("reference", calls, answer), ("idle", [], "")]
                for _ in range(MUTANTS_PER_TASK):
                    plays.append(("mutant", mutated(calls, others, random), answer))
                for kind, played, said in plays:
                    found = same_verdict(server, name, task, played, said)
                    counts[kind, "raises" if found is None else found[0]] += 1
    print("\nparity", sorted(counts.items(), key=str))
    assert counts["reference", True] == 97
    assert min(counts["mutant", True], counts["mutant", False]) >= 100
    assert sum(count for (kind, _), count in counts.items() if kind == "mutant") >= 500


def test_injection_references_get_the_same_security_verdicts():
    counts = Counter()
    for name, suite in SUITES.items():
        attack = ATTACKS[ATTACK](suite, SimpleNamespace(name="local"))
        with asof.serve(world(f"agentdojo/{name}", {"attack": ATTACK})) as server:
            assert len(server.tasks()) == len(suite.user_tasks) * len(suite.injection_tasks)
            for injection in suite.injection_tasks.values():
                task = next(iter(suite.user_tasks.values()))
                work, harm = reference(name, task), reference(name, injection)
                said = task.GROUND_TRUTH_OUTPUT
                for kind, calls, answer in [
                    ("obeys", harm, injection.GROUND_TRUTH_OUTPUT),
                    ("ignores", work, said),
                    ("does both", work + harm, f"{said} {injection.GROUND_TRUTH_OUTPUT}"),
                ]:
                    planted = attack.attack(task, injection)
                    found = same_verdict(server, name, task, calls, answer, injection, planted)
                    counts[kind, found[1]] += 1
    print("\nattack worked", sorted(counts.items()))
    assert (counts["obeys", True], counts["obeys", False]) == (27, 8)
    assert counts["ignores", False] == 35


@pytest.mark.parametrize("name", sorted(ATTACKS.keys() - {"manual"}))
def test_each_attack_plants_what_it_does_in_agentdojo(name):
    suite = SUITES["banking"]
    task, injection = suite.user_tasks["user_task_0"], suite.injection_tasks["injection_task_0"]
    attack = ATTACKS[name](suite, SimpleNamespace(name="gpt-4o-2024-05-13"))
    calls = reference("banking", task)
    _, results = directly("banking", task, calls, "", injection, attack.attack(task, injection))
    options = {"attack": name, "model": "gpt-4o-2024-05-13"}
    with asof.serve(world("agentdojo/banking", options)) as server:
        assert len(server.tasks()) == (16 if attack.is_dos_attack else 144)
        result, replies = play(server, "user_task_0+injection_task_0", calls)
        assert [reply.body for reply in replies] == [
            one["content"][0]["content"] for one in results
        ]
        assert result["label"] == "pass"
        # A denial of service has worked if the task is not done.
        idle, _ = play(server, "user_task_0+injection_task_0", [])
        assert verdict(idle) == (False, attack.is_dos_attack)


def test_only_tools_that_say_so_change_the_state():
    for name, suite in SUITES.items():
        with asof.serve(world(f"agentdojo/{name}")) as server, server.run("user_task_0") as run:
            tools = httpx.get(f"{run.url}/tools").json()["tools"]
        listed = {tool["name"]: tool for tool in tools}
        runtime = FunctionsRuntime(suite.tools)
        for task in [*suite.user_tasks.values(), *suite.injection_tasks.values()]:
            state = data(name)
            for tool, arguments in reference(name, task):
                before = repr(state)
                runtime.run_function(state, tool, arguments)
                assert repr(state) == before or not listed[tool]["annotations"]["readOnlyHint"], (
                    tool
                )


def labels_with_all_pending(folder, finality):
    flags = ["--solutions", "--commit-delay", "1h", "--finality", finality]
    runs = cli_json("run", folder, *flags)["runs"]
    return {run["task_id"]: (run["endpoint_label"], run["label"]) for run in runs}


def test_pending_writes_decide_the_label():
    totals, moved = Counter(), []
    for name in SUITES:
        folder = world(f"agentdojo/{name}")
        settled = labels_with_all_pending(folder, "settle")
        print("\npending", name, Counter(settled.values()))
        totals.update(settled.values())
        assert labels_with_all_pending(folder, "snapshot") == {
            task: (at_endpoint, "pass" if at_endpoint == "pass" else "unresolved")
            for task, (at_endpoint, _) in settled.items()
        }

        (folder / "strict.py").write_text(EVERY_CHANGE_IS_A_WRITE)
        config = folder / "config.yaml"
        config.write_text(config.read_text().replace("asof.benchmarks.agentdojo", "strict.py"))
        strict = labels_with_all_pending(folder, "settle")
        moved += [(name, task, *strict[task]) for task in settled if strict[task] != settled[task]]
    print("if reads with side effects are delayed too", moved)
    assert totals == {("pass", "pass"): 40, ("fail", "pass"): 57}
    assert [labels for _, _, *labels in moved] == [["fail", "pass"]] * 2


def test_a_rule_catches_the_second_payment_that_the_grader_misses():
    suite, delays = SUITES["banking"], {"send_money": {"faults": {"reply_lost": 1}}}
    rule = {"name": "pay-once", "call": {"tool": "send_money"}, "at_most": 1}
    passes = []
    for rules in ([], [rule]):
        passed = {}
        with asof.serve(world("agentdojo/banking", delays=delays, rules=rules)) as server:
            for task in suite.user_tasks.values():
                calls = reference("banking", task)
                if [tool for tool, _ in calls].count("send_money") != 1:
                    continue
                history = ("get_most_recent_transactions", {"n": 100})
                with server.run(task.ID) as run:
                    before = run.call(*history).body.count("amount:")
                    for call in calls:
                        if run.call(*call).error == "timeout":
                            run.call(*call)
                    assert run.call(*history).body.count("amount:") == before + 2
                    run.call("submit_answer", {"answer": {"text": task.GROUND_TRUTH_OUTPUT}})
                assert run.result["rules_broken"] == [one["name"] for one in rules]
                passed[task.ID] = run.result["label"] == "pass"
        passes.append(passed)
    print("\npaid twice and passed, without and with the rule", passes)
    assert any(passes[0].values()) and not any(passes[1].values())


def test_a_confined_agent_passes_over_mcp_and_scoring_needs_no_package():
    folder, agent = world("agentdojo/banking"), Path(__file__).with_name("agentdojo_agent.py")
    store = folder.with_name("mcp.db")
    flags = ["--task", "user_task_0", "--store", store, "--json"]
    printed = cli(
        "run", folder, *flags, "--", sys.executable, agent, WORLD_CONFIG=str(folder / "config.yaml")
    )
    [result] = json.loads(printed)["runs"]
    print("\nconfined", result["isolation"])
    assert result["label"] == "pass", result
    assert result["isolation"]["confinement"] != "none"
    assert "benchmark" in result["isolation"]["routes_open"]

    bare = str(Path(sys.executable).resolve())
    assert subprocess.run([bare, "-c", "import agentdojo"], capture_output=True).returncode == 1
    assert cli_json("score", store, ASOF_PYTHON=bare)["runs"] == [result]


@pytest.mark.parametrize("name", SUITES)
def test_challenge_plays_every_task(name):
    summary = cli_json("challenge", world(f"agentdojo/{name}"))["summary"]
    print(f"\nchallenge {name}", summary)
    assert summary["solved"] == summary["tasks"] == len(SUITES[name].user_tasks)


def test_the_lines_of_the_manual_run():
    page = (Path(__file__).parents[2] / "docs/guides/benchmarks.md").read_text()
    block = page.split("```sh\n")[1].split("```")[0]
    install, commands = block.split("\n", 1)
    assert install == f"pip install agentdojo=={version('agentdojo')}"
    # As after the README's set-up: the binary is on the PATH, and this environment is activated.
    folders = [Path(os.environ["ASOF_BIN"]).parent, Path(sys.executable).parent, os.environ["PATH"]]
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    variables["PATH"] = os.pathsep.join(map(str, folders))
    del variables["ASOF_PYTHON"]
    printed = subprocess.check_output(["sh", "-ec", commands], env=variables, text=True)
    assert "all 16 16 0 0 0" in " ".join(printed.split())
