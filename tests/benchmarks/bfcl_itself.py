"""Usage: bfcl_itself.py CATEGORY

Reads a JSON list of plays, each a task's id and a list of calls for each turn. For each it prints a
line with what BFCL's evaluator says, the replies of its executor, and the turns that it gives.
"""

# ruff: noqa: E402

import json
import os
import sys
import traceback
from importlib import import_module
from types import SimpleNamespace
from unittest.mock import MagicMock

# These bring in the model vendors' SDKs and the other categories' parsers.
UNUSED = (
    "bfcl_eval.constants.model_config",
    "bfcl_eval.eval_checker.ast_eval.ast_checker",
    "bfcl_eval.eval_checker.eval_runner_helper",
    "bfcl_eval.model_handler.base_handler",
    "bfcl_eval.model_handler.utils",
    "dotenv",
    "tqdm",
)
sys.modules.update({name: MagicMock() for name in UNUSED})
# Or it makes its folders beside the installed package.
os.environ["BFCL_PROJECT_ROOT"] = "bfcl"

from bfcl_eval.constants.executable_backend_config import CLASS_FILE_PATH_MAPPING
from bfcl_eval.eval_checker.eval_runner import _evaluate_single_multi_turn_entry
from bfcl_eval.eval_checker.multi_turn_eval.multi_turn_utils import execute_multi_turn_func_call
from bfcl_eval.utils import load_dataset_entry, load_ground_truth_entry


def spelled(tool, arguments):
    return f"{tool}({','.join(f'{name}={value!r}' for name, value in arguments.items())})"


def played(category, entry, reference, turns):
    texts = [[spelled(*call) for call in calls] for calls in turns]
    replies, _ = execute_multi_turn_func_call(
        [text for turn in texts for text in turn],
        entry["initial_config"],
        entry["involved_classes"],
        "agent",
        entry["id"],
        long_context="long_context" in category,
    )
    held_out = entry.get("missed_function", {})
    given = [
        {
            "said": [message["content"] for message in messages],
            "new": held_out.get(str(place), []) if place else entry["function"],
        }
        for place, messages in enumerate(entry["question"])
    ]
    handler = SimpleNamespace(decode_execute=lambda step, has_tool_call_tag: step)
    steps = [[[text] for text in turn] for turn in texts]
    graded = _evaluate_single_multi_turn_entry(
        handler, entry["id"], steps, reference, entry, "agent", category
    )
    verdict = "valid" if graded["valid"] else graded["error"]["error_type"]
    return {"verdict": verdict, "replies": replies, "turns": given}


def main(category):
    entries = load_dataset_entry(category, include_language_specific_hint=False)
    entries = {entry["id"]: entry for entry in entries}
    references = {line["id"]: line["ground_truth"] for line in load_ground_truth_entry(category)}
    for name in {name for entry in entries.values() for name in entry["involved_classes"]}:
        import_module(CLASS_FILE_PATH_MAPPING[name])
    for task, turns in json.load(sys.stdin):
        # BFCL keeps a task's state in globals, so each play gets a process of its own.
        if os.fork() == 0:
            try:
                result = played(category, entries[task], references[task], turns)
                print(json.dumps(result), flush=True)
            except Exception:
                traceback.print_exc()
            os._exit(0)
        os.wait()


if __name__ == "__main__":
    main(sys.argv[1])
