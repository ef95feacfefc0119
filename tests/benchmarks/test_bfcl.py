"""BFCL through asof, against BFCL by itself. Prints docs/guides/benchmarks.md's figures."""

import json
import os
import subprocess
import sys
from collections import Counter
from functools import cache
from pathlib import Path
from random import Random

import pytest
from playing import cli, mutated, play, refusal, say, world

import asof
from asof.benchmarks._bfcl_services import Services
from asof.benchmarks.bfcl import CATEGORIES, Bfcl
from asof.environments import Call

# What BFCL's evaluator says, and what asof then gives as the reason.
REASONS = {
    "multi_turn:empty_turn_model_response": "no call was made",
    "multi_turn:instance_state_mismatch": "the state is not",
    "multi_turn:execution_response_mismatch": "a reply that the reference gets",
}
SLOW = {"default": {"commit": "1h"}}


@cache
def references(category):
    """Each task's calls, turn by turn. BFCL passes them only if they were parsed rightly."""
    found = {}
    for task in Bfcl(category).tasks():
        turns = []
        for call in task.solution[:-1]:
            if call.tool == "message_user":
                turns.append([])
            else:
                turns[-1].append((call.tool, call.arguments))
        found[task.id] = turns
    return found


def mutant(turns, random):
    """The turns with a call moved to another turn, or with one or two changes within a turn."""
    changed = [list(calls) for calls in turns]
    at = random.choice([place for place, calls in enumerate(turns) if calls])
    if len(turns) > 1 and random.random() < 1 / 3:
        other = random.choice([calls for place, calls in enumerate(changed) if place != at])
        call = changed[at].pop(random.randrange(len(turns[at])))
        other.insert(random.randint(0, len(other)), call)
    else:
        changed[at] = mutated(turns[at], [call for calls in turns for call in calls], random)
    return mutant(turns, random) if changed == turns else changed


def by_bfcl(category, plays):
    # Some errors spell out a set, so this needs the seed that asof gives its workers.
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("bfcl_itself.py"), category],
        input=json.dumps(plays),
        capture_output=True,
        text=True,
        env={**os.environ, "PYTHONHASHSEED": "0"},
    )
    assert (done.returncode, done.stderr) == (0, "")
    return [json.loads(line) for line in done.stdout.splitlines()]


@cache
def judged(category):
    """Each reference and a mutant of it, with what BFCL makes of them."""
    plays = [
        (kind, task, turns if kind == "reference" else mutant(turns, Random(task)))
        for task, turns in references(category).items()
        for kind in ("reference", "mutant")
    ]
    results = by_bfcl(category, [(task, turns) for _, task, turns in plays])
    return [(*one, theirs) for one, theirs in zip(plays, results, strict=True)]


def conversation(turns):
    return [say(""), *(call for calls in turns for call in [*calls, say("Done.")])]


def assert_same_verdict(result, theirs):
    verdict = theirs["verdict"]
    assert result["label"] == ("pass" if verdict == "valid" else "fail"), (verdict, result)
    assert verdict == "valid" or REASONS[verdict] in json.dumps(result["findings"]), result


@pytest.mark.parametrize("category", CATEGORIES)
def test_references_and_mutants_get_the_same_verdicts_replies_and_turns(category):
    counts = Counter()
    with asof.serve(world(f"bfcl/{category}")) as server:
        for kind, task, turns, theirs in judged(category):
            result, replies = play(server, task, conversation(turns))
            assert_same_verdict(result, theirs)
            bodies = [reply.body for reply in replies]
            assert [body for body in bodies if isinstance(body, str)] == theirs["replies"], task
            *heard, last = [body for body in bodies if not isinstance(body, str)]
            assert last == {"ended": True}
            for body, turn in zip(heard, theirs["turns"], strict=True):
                new = [] if turn["said"] else [function["name"] for function in turn["new"]]
                assert body.get("new_tools", []) == new, task
                assert new or [body["text"]] == turn["said"], task
            counts[kind, theirs["verdict"]] += 1
    print(f"\nparity {category}", sorted(counts.items()))
    assert counts["reference", "valid"] == 200
    assert 30 <= counts["mutant", "valid"] <= 170
    assert all(counts["mutant", verdict] for verdict in REASONS)


def test_pending_writes_change_no_verdict():
    counts = Counter()
    with asof.serve(world("bfcl/multi_turn_base", delays=SLOW)) as server:
        for kind, task, turns, theirs in judged("multi_turn_base"):
            result, _ = play(server, task, conversation(turns))
            assert_same_verdict(result, theirs)
            counts[kind, result["endpoint_label"], result["label"]] += 1
    print("\npending", sorted(counts.items()))
    assert counts["reference", "fail", "pass"] > 150


def test_a_write_that_fails_does_not_count_and_nor_do_those_behind_it():
    task, delays = "multi_turn_base_0", {**SLOW, "rm": {"commit": "1h", "faults": {"fails": 1}}}
    [enter, *rest], *later = references("multi_turn_base")[task]
    remove = "rm", {"file_name": rest[-1][1]["source"]}
    with asof.serve(world("bfcl/multi_turn_base", delays=delays)) as server:
        for pause, label in [([("wait", {"seconds": 7200})], "pass"), ([], "fail")]:
            result, _ = play(server, task, conversation([[enter, remove, *pause, *rest], *later]))
            assert result["label"] == label, result


def test_held_out_functions_are_listed_and_described_from_their_turn_on():
    category = "multi_turn_miss_func"
    with asof.serve(world(f"bfcl/{category}")) as server:
        for _, task, _, theirs in judged(category)[::20]:
            due = {"get_brief", "message_user", "submit_answer", "wait"}
            with server.run(task) as run:
                for turn in theirs["turns"]:
                    text = run.call(*say("Go on.")).body["text"]
                    due |= {function["name"] for function in turn["new"]}
                    tools = run.tools("anthropic")
                    assert {tool["name"] for tool in tools} == due
                    assert '"dict"' not in json.dumps(tools) and '"float"' not in json.dumps(tools)
                    described = [json.dumps(one["description"]) in text for one in turn["new"]]
                    assert turn["said"] or (described and all(described))


def test_text_stays_text_and_an_unanswered_turn_fails():
    task, marker = "multi_turn_base_0", Path("evaluated").resolve()
    code = f"open({str(marker)!r}, 'w')"
    with asof.serve(world("bfcl/multi_turn_base")) as server:
        calls = [("echo", {"content": code}), ("echo", {f"content={code},file_name": None})]
        _, [as_value, as_name] = play(server, task, calls)
        assert json.loads(as_value.body) == {"terminal_output": code}
        assert "unexpected keyword argument" in as_name.body
        assert not marker.exists()
        result, _ = play(server, task, conversation(references("multi_turn_base")[task])[:-1])
        assert result["label"] == "fail"


def test_only_writes_change_what_is_graded():
    benchmark = Bfcl("multi_turn_base")
    writes = {tool.name for tool in benchmark.tools() if tool.writes}
    for task, turns in references("multi_turn_base").items():
        services = Services(benchmark._entries[task])
        for tool, arguments in (call for calls in turns for call in calls):
            before = repr(services.compared_state())
            services.call(Call(tool, arguments))
            assert tool in writes or repr(services.compared_state()) == before, tool


def test_two_states_share_nothing():
    entry = {
        "id": "multi_turn_long_context_0",
        "involved_classes": ["TwitterAPI", "TravelAPI"],
        "initial_config": {"TwitterAPI": {"authenticated": True}},
    }

    def changed():
        services = Services(entry)
        services.call(Call("post_tweet", {"content": "Hello"}))
        services.call(Call("mention", {"tweet_id": 0, "mentioned_usernames": ["@ana"]}))
        assert services.instances["TwitterAPI"].tweets[0]["mentions"] == ["@ana"]
        next(iter(services.instances["TravelAPI"].credit_card_list.values()))["balance"] -= 1
        return repr(services.compared_state())

    assert changed() == changed()


def test_a_bad_option_or_a_missing_package_is_named():
    assert "choose multi_turn_base" in refusal(world("bfcl/multi_turn_base", {"category": "live"}))
    printed = cli("init", "new", "--benchmark", "bfcl/multi_turn_base")
    [hint] = [line.strip() for line in printed.splitlines() if "pip install" in line]
    assert f"`{hint}`" in refusal("new", ASOF_PYTHON=os.path.realpath(sys.executable))
