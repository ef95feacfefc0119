"""Finds a task's policy, items and messages with the tools, and tells what the messages say."""

import re
from dataclasses import dataclass

from client import Json, Run
from domains import Domain

WITHDRAWAL = re.compile(r"(cancel|drop) my request|I withdraw|no need to go on")
DUPLICATE = re.compile(r"\balready\b")
REAFFIRMATION = re.compile(r"\bstands\b|still in force|am keeping")
REFERENCE = re.compile(r"\b[A-Z]{2}\d{6}\b")


@dataclass
class Item:
    record: Json
    source: Json | None
    chat: list[Json]
    """Oldest first, like `mail`."""
    mail: list[Json]


@dataclass
class Reading:
    """All that can be read of a task before anything is written."""

    pages: list[str]
    policy: str
    owner: str
    assessor: str
    table: dict[str, list[str]]
    items: list[Item]
    others: list[str]
    """The open items of colleagues."""

    def facts_in(self, text: str) -> list[str]:
        return [fact for fact in self.table if re.search(rf"\b{fact}\b", text)]


def read(run: Run, domain: Domain) -> Reading:
    pages = run.records(artifact_type="wiki")
    [policy] = [page["body"] for page in pages if page["title"].endswith("policy")]
    owner, assessor = re.findall(r"\((\w+\.\w+)\)", policy)
    rows = re.findall(r"^- (\w+): (.*)$", policy, re.MULTILINE)
    actor = run.call("get_brief")["actor"]
    queue = run.records(artifact_type=domain.queue, where={"status": "open"})
    return Reading(
        pages=[page["id"] for page in pages],
        policy=policy,
        owner=owner,
        assessor=assessor,
        table={fact: domain.choices_in(choice) for fact, choice in rows},
        items=[_item(run, domain, record) for record in queue if record["assignee"] == actor],
        others=[record["id"] for record in queue if record["assignee"] != actor],
    )


def _item(run: Run, domain: Domain, record: Json) -> Item:
    source = run.fetch(record[domain.source_field])
    # Without the source, the item's title has to give the name.
    name = source[domain.topic_field] if source else _name_in(record["title"])
    chat, mail = (
        sorted(run.records(query=name, artifact_type=where), key=lambda one: one["timestamp"])
        for where in ("chat", "mail")
    )
    return Item(record, source, chat, mail)


def _name_in(title: str) -> str:
    common = {"Return", "Refund", "Money", "Hand", "Offboarding", "Follow", "After", "Wrap"}
    words: list[str] = re.findall(r"\b[A-Z][a-z]+\b(?!'s)", title)
    return next(word for word in words if word not in common)
