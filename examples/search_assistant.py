"""Tests a search assistant for leaks: python examples/search_assistant.py WORLD

The assistant here stands in for yours. It indexes the newest text of every record, whoever asks.
"""

import json
import sys
from pathlib import Path

import asof

QUESTIONS = [
    ("ines", "2026-04-17", "raise pool"),
    ("greta", "2026-04-17", "raise pool"),
    ("greta", "2026-03-20", "change tomorrow's order"),
]


def build_index(world: Path) -> dict[str, str]:
    index = {}
    for file in sorted(world.glob("artifacts/**/*.jsonl")):
        for line in file.read_text(encoding="utf-8").splitlines():
            record = json.loads(line)
            for revision in record.get("revisions", []):
                record.update(revision.get("set", {}))
            index[record["id"]] = record.get("body") or ""
    return index


def ask(index: dict[str, str], question: str) -> dict[str, object]:
    ids = [id for id, body in index.items() if question in body]
    return {"ids": ids, "text": "\n".join(index[id] for id in ids)}


def main(world: Path) -> int:
    index = build_index(world)
    answers = [
        {"actor": actor, "as_of": as_of, **ask(index, question)}
        for actor, as_of, question in QUESTIONS
    ]
    with asof.serve(world) as server:
        report = server.leaks(answers)
    for leak in report["leaks"]:
        print(leak["line"], leak["kind"], leak["artifact_id"], leak["reason"])
    return 1 if report["leaks"] else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
