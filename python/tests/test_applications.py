"""An application on openai-agents is graded, counted and replayed. `.ci/models` has the others."""

import sys

import pytest
from checks import check_application


@pytest.mark.parametrize("flag", ["--stream", "--chained"])
def test_an_application_that_knows_nothing_of_asof(tmp_path, flag):
    requests = check_application(tmp_path, sys.executable, "with_openai_agents.py", [flag])
    assert bool(requests[-1].get("previous_response_id")) == (flag == "--chained")
