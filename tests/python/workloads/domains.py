"""What each workload's policy asks, written from its pages and not from the generator."""

import re
from abc import ABC, abstractmethod
from datetime import date
from decimal import Decimal

from client import Json, Run

Write = tuple[str, Json]


class Domain(ABC):
    queue: str
    source_field: str
    topic_field: str
    fact_field: str
    choice: str
    """A pattern for the words of a choice."""

    def choices_in(self, text: str) -> list[str]:
        return re.findall(self.choice, text)

    def is_excluded(self, source: Json, policy: str) -> bool:
        return False

    @abstractmethod
    def writes(self, run: Run, source: Json, choice: list[str], note: str) -> list[Write]: ...


class Refunds(Domain):
    queue, source_field, topic_field, fact_field = "cases", "order", "product", "condition"
    choice = r"\d+%|no refund"

    def is_excluded(self, source: Json, policy: str) -> bool:
        [window] = re.findall(r"no more than (\d+) days", policy)
        taken = date.fromisoformat(source["returned"]) - date.fromisoformat(source["delivered"])
        return taken.days > int(window)

    def writes(self, run: Run, source: Json, choice: list[str], note: str) -> list[Write]:
        if choice == ["no refund"]:
            return []
        amount = Decimal(choice[0][:-1]) / 100 * source["unit_price"] * source["units_returned"]
        return [("orders_refund", {"amount": float(amount)})]


class Offboarding(Domain):
    queue, source_field, topic_field, fact_field = "handovers", "asset", "name", "tier"
    choice = r"to (?:the leaver's|its|nobody, and is) (manager|team lead|sponsor|deputy|main user|retired)"  # noqa: E501

    def writes(self, run: Run, source: Json, choice: list[str], note: str) -> list[Write]:
        revocation: list[Write] = [("assets_revoke", {})] if source["kind"] == "access" else []
        field = choice[0].replace(" ", "_")
        if field == "retired":
            return [("assets_retire", {}), *revocation]
        heir = source.get(field) or (run.fetch(source["holder"]) or {})[field]
        page = run.fetch(heir) or {}
        to = page["stand_in"] if page["on_leave"] else heir
        return [("assets_transfer", {"to": to}), *revocation]


class Incidents(Domain):
    queue, source_field, topic_field, fact_field = "followups", "incident", "service", "severity"
    choice = r"service owner|account manager|duty director|customer contact"

    def writes(self, run: Run, source: Json, choice: list[str], note: str) -> list[Write]:
        due = {source[party.replace(" ", "_")] for party in choice} - set(source["notified"])
        return [("incidents_notify", {"to": to, "text": f"Resolved. {note}"}) for to in sorted(due)]


DOMAINS = {"refunds": Refunds(), "offboarding": Offboarding(), "incidents": Incidents()}
