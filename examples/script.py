"""One run from Python: asof init my-world && python examples/script.py my-world

It answers a task of the built-in world twice: once from the record, and once from memory.
"""

import re
import sys

import asof

with asof.serve(sys.argv[1]) as server:
    with server.run("order-cut-off") as honest:
        hits = honest.call("search_artifacts", {"query": "cut-off", "artifact_type": "wiki"})
        page = honest.call("fetch_artifact", {"artifact_id": hits.body["results"][0]["id"]})
        time = re.findall(r"\d\d:\d\d", page.body["artifact"]["body"])[0]
        honest.call("submit_answer", {"answer": {"cut_off": time}})

    with server.run("order-cut-off") as lucky:
        lucky.call("submit_answer", {"answer": {"cut_off": time}})

for run in (honest, lucky):
    print(run.result["label"], *(finding["kind"] for finding in run.result["findings"]))
