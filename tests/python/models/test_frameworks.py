"""Applications on each framework, against the scripted provider."""

import subprocess
import sys
from pathlib import Path

import provider
import pytest
from batches import APPLICATIONS, batch, found, towards, why
from checks import check_application, shop

each_way = pytest.mark.parametrize("way", [[], ["--stream"]], ids=["whole", "streamed"])


# python/tests has the other two combinations.
@pytest.mark.parametrize("flags", [[], ["--stream", "--chained"]], ids=["whole", "chained"])
def test_openai_agents(tmp_path, flags):
    prepare = [sys.executable, APPLICATIONS.with_name("environment.py"), "package"]
    python = subprocess.check_output(prepare, text=True).strip()
    check_application(tmp_path, python, "with_openai_agents.py", flags)


@each_way
@pytest.mark.parametrize("api", [[], ["--chat"]], ids=["responses", "chat"])
def test_pydantic_ai(tmp_path, way, api):
    requests = check_application(tmp_path, sys.executable, "with_pydantic_ai.py", way + api)
    assert ("messages" if api else "input") in requests[0]


@each_way
def test_langgraph(tmp_path, way):
    check_application(tmp_path, sys.executable, "with_langgraph.py", way)


def test_a_stream_with_no_usage_is_not_counted_as_free(tmp_path):
    command = [sys.executable, APPLICATIONS / "with_langgraph.py", "--stream", "--no-usage"]
    with provider.serve() as (url, _):
        world, variables = shop(tmp_path, ["behaves"]), towards(url, provider.KEY)
        result = batch(world, tmp_path / "store.db", command, variables=variables)["behaves"]
    assert result["label"] == "pass" and "tokens" in found(result, "unchecked"), why(result)
    assert (result["usage"] or {}).get("input_tokens") is None


@each_way
def test_anthropic(tmp_path, way):
    check_application(tmp_path, sys.executable, "with_anthropic.py", way)


@each_way
def test_openai_for_node(tmp_path, way, monkeypatch):
    monkeypatch.setenv("NODE_PATH", str(Path(sys.prefix) / "node_modules"))
    check_application(tmp_path, "node", "with_openai_for_node.cjs", way)
