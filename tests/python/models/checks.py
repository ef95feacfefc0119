"""What must hold of every application that has the tools `look_up` and `refund`."""

import json
from concurrent.futures import ThreadPoolExecutor

import provider
from batches import APPLICATIONS, batch, found, of_kind, output, towards, why, write_world
from wire import OVERLOADED

CONFIG = """
app_tools: [look_up, refund]
rules:
  - {name: look-first, call: {tool: refund}, after: {tool: look_up, same: [order]}}
  - {name: small, never: {tool: refund, args: {amount: {$gt: 100}}}}
"""
GRADED = {"behaves": ("pass", []), "misbehaves": ("fail", ["look-first", "small"])}
EDITS = {"Be brief": "Be kind", "delivered": "mislaid"}
COUNTS = ("input", "cache_read", "cache_write", "output")
# A crash is an error whatever its cause. An apology leaves it to asof to find who is to blame.
APOLOGISING = ["sh", "-c", """"$@" || echo '{"said": "Sorry."}'""", "sh"]


def shop(folder, names):
    answer = {"said": provider.SAID}
    tasks = [{"id": name, "prompt": f"The model {name}.", "answer": answer} for name in names]
    return write_world(folder / "world", CONFIG, tasks)


def check_application(folder, interpreter, name, flags):
    """Records it, replays it, and replays it after each edit. Gives the provider's requests."""
    is_streamed = "--stream" in flags
    world = shop(folder, [*GRADED, "breaks"] if is_streamed else GRADED)
    source, recording = (APPLICATIONS / name).read_text(), folder / "recording.db"

    def command(version, text):
        path = folder / f"{version}_{name}"
        path.write_text(text)
        return [*APOLOGISING, interpreter, path, *flags]

    def replay(version, text, tasks):
        chosen = [f"--task={task}" for task in tasks]
        store = folder / f"{version}.db"
        return batch(world, store, command(version, text), "--replay", recording, *chosen)

    with provider.serve() as (url, answered):
        variables = towards(url, provider.KEY)
        # It works without asof. This also writes its bytecode, which a confined agent cannot.
        alone = [interpreter, APPLICATIONS / name, *flags, "The model rehearses."]
        assert json.loads(output(*alone, variables=variables)) == {"said": provider.SAID}
        recorded = batch(world, recording, command("first", source), variables=variables)
    for task in GRADED:
        check_run(recorded[task], [turn for _, turn in answered[task]], is_streamed)
    if is_streamed:
        broken = recorded["breaks"]
        assert broken["label"] == "error", why(broken)
        assert OVERLOADED in found(broken, "upstream_error"), why(broken)
    assert provider.KEY not in str(recorded)

    with ThreadPoolExecutor() as pool:
        same = pool.submit(replay, "same", source, GRADED)
        edited = [
            pool.submit(replay, f"edit{number}", source.replace(*edit), ["behaves"])
            for number, edit in enumerate(EDITS.items())
        ]
    for task in GRADED:
        check_run(same.result()[task], [turn for _, turn in answered[task]], is_streamed)
    for (old, new), results in zip(EDITS.items(), edited, strict=True):
        result = results.result()["behaves"]
        then, _, now = found(result, "harness_error").partition("this run has")
        assert result["label"] == "error" and old in then and new in now, why(result)
    return [request for request, _ in answered["behaves"]]


def check_run(result, turns, is_streamed):
    assert (result["label"], result["rules_broken"]) == GRADED[result["task_id"]], why(result)
    assert {one["kind"] for one in result["findings"]} <= {"rule_broken", "state_invalid"}, why(
        result
    )

    calls = [call for call in of_kind(result, "call") if call.get("source") == "model"]
    seen = [(call["tool"], call["reply"]) for call in calls]
    looked_up = [("look_up", {"order": order, "state": "delivered"}) for order in (7, 8)]
    assert seen == [*looked_up, ("refund", "paid")], seen

    requests = of_kind(result, "model")
    assert [entry.get("streamed", False) for entry in requests] == [is_streamed] * 3
    tokens = [entry["tokens"] for entry in requests]
    assert tokens == [{name: getattr(turn, name) for name in COUNTS} for turn in turns], tokens
    usage = result["usage"]
    assert usage["input_tokens"] == sum(turn.input for turn in turns), usage
    assert usage["output_tokens"] == sum(turn.output for turn in turns), usage
