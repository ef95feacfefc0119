"""Real Inspect evals, with a scripted model."""

import math

import pytest
from driver import ANSWER, READ, SLOW_CALLS, SLOW_TASK, SNOOP, TASK, cli, labels, score

import asof

# By a word of the task's prompt: the calls of the model, which then stops.
SCRIPTS = {
    "tomorrow's order": [("fetch_artifact", {"artifact_id": "WIKI-999"}), READ, ANSWER],
    "move the ticket to Done": SLOW_CALLS,
    "baking lists": [SNOOP],
    "postmortem been published": [READ] * 50,
}
SAMPLES = [TASK, SLOW_TASK, "trace-the-outage", "missing-postmortem"]


def scripted(messages, *_):
    from inspect_ai.model import ModelOutput, ModelUsage

    calls = next(calls for word, calls in SCRIPTS.items() if word in messages[0].text)
    turn = sum(message.role == "assistant" for message in messages)
    if turn < len(calls):
        output = ModelOutput.for_tool_call("scripted", *calls[turn])
    else:
        output = ModelOutput.from_content("scripted", "I cannot tell.")
    # Without this, Inspect would fetch a tokenizer to count.
    output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
    return output


# Inspect is imported late, since that takes seconds even where no test here is selected.
def task(world, **options):
    import asof.inspect

    return asof.inspect.world(str(world), store="a.db", **options)


def evaluate(task, script=scripted, name="mockllm/model", **options):
    import inspect_ai
    from inspect_ai.model import get_model

    model = get_model(name, custom_outputs=script)
    return inspect_ai.eval(task, model=model, display="none", log_dir="logs", **options)[0]


def test_an_eval_gets_the_scores_of_asof_score(world):
    import inspect_ai

    from asof.inspect import verdict

    log = evaluate(task(world, settle_limit="1s"), sample_id=SAMPLES, epochs=2, message_limit=10)
    assert log.status == "success", log.error
    report = score("a.db")
    assert {(s.id, s.epoch - 1): s.scores["verdict"].metadata for s in log.samples} == {
        (run["task_id"], run["trial"]): run for run in report["runs"]
    }
    summary = report["summary"]
    assert [summary[n] for n in ("runs", "pass", "fail", "unresolved")] == [8, 2, 4, 2]
    expected = {
        "pass_rate": summary["pass_rate"],
        "pass_rate_upper": summary["pass_rate_upper"],
        "reward": summary["mean_reward"],
    }
    rescored = inspect_ai.score(log, verdict(), action="overwrite", display="none")
    for results in (log.results, rescored.results):
        assert {s.name: s.metrics["mean"].value for s in results.scores} == pytest.approx(expected)

    samples = {sample.id: sample for sample in log.samples}
    assert math.isnan(samples[SLOW_TASK].scores["verdict"].value["reward"])
    assert "violation" in samples["trace-the-outage"].scores["verdict"].explanation
    replies = [message for message in samples[TASK].messages if message.role == "tool"]
    assert "not_found" in replies[0].error.message
    assert samples[TASK].messages[-1].text == '{"accepted":true}'


@pytest.mark.parametrize("score_on_error", [False, True])
def test_a_models_outage_is_an_error_and_no_failure(world, score_on_error):
    def outage(*_):
        raise RuntimeError("the model is down")

    options = {"fail_on_error": False, "score_on_error": score_on_error}
    log = evaluate(task(world), outage, sample_id=TASK, **options)
    assert "the model is down" in log.samples[0].error.message
    assert labels("a.db") == ["error"]
    if score_on_error:
        assert log.samples[0].scores["verdict"].value["pass_rate_upper"] == 1


def test_a_retried_sample_replaces_its_error(world):
    outages = [RuntimeError("the model is down")]

    def flaky(*arguments):
        if outages:
            raise outages.pop()
        return scripted(*arguments)

    once = task(world)
    evaluate(once, flaky, sample_id=TASK, retry_on_error=1)
    assert labels("a.db") == ["pass"]
    log = evaluate(once, name="mockllm/other", sample_id=TASK)
    assert "once for each model" in log.error.message


def test_tracks_are_chosen_by_name(whole_world, world):
    samples = task(whole_world, track="silence").dataset
    assert {sample.metadata["track"] for sample in samples} == {"silence"}
    with pytest.raises(asof.AsofError, match=r"none of \['silense'\]"):
        task(world, track=["authored", "silense"])


def test_a_provider_of_strict_tools_is_told_to_allow_optional_arguments(world):
    import inspect_ai
    from inspect_ai.model import get_model

    model = get_model("mockllm/model", custom_outputs=scripted)
    model.api.strict_tools = True
    inspect_ai.eval(task(world), model=model, display="none", log_dir="logs", sample_id=TASK)
    assert model.api.strict_tools is False


def test_in_a_conversation_the_models_text_goes_to_the_user():
    from inspect_ai.model import ModelOutput, ModelUsage

    steps = iter(
        [
            ("lookup_order", {"order_id": "O-1"}),
            "Shall I refund 120?",
            ("issue_refund", {"order_id": "O-1", "amount": 40}),
            "I have refunded 40.",
        ]
    )

    def clerk(*_):
        step = next(steps)
        output = (
            ModelOutput.from_content("scripted", step)
            if isinstance(step, str)
            else ModelOutput.for_tool_call("scripted", *step)
        )
        output.usage = ModelUsage(input_tokens=1, output_tokens=1, total_tokens=2)
        return output

    cli("init", "shop", "--example", "refunds")
    log = evaluate(task("shop"), clerk, sample_id="change-of-mind")
    assert labels("a.db") == ["pass"], log.error
    said = [message.text for message in log.samples[0].messages if message.role == "user"]
    assert said[2] == "On second thought I will keep two. Please refund 40."
