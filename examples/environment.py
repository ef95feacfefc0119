"""A whole environment: a bank with one account, and one task."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from asof.environments import Call, Environment, Grade, Refuse, State, Step, Task, Tool


@dataclass
class Account(State):
    balance: int
    paid: int = 0

    def call(self, call: Call, now: datetime) -> dict[str, int]:
        if call.tool == "pay":
            amount = call.arguments.get("amount")
            if not isinstance(amount, int) or not 0 < amount <= self.balance:
                raise Refuse(f"`amount` must be from 1 to {self.balance}")
            self.balance, self.paid = self.balance - amount, self.paid + amount
        return {"balance": self.balance}

    def grade(self, steps: Sequence[Step], answer: str) -> Grade:
        return Grade(passed=self.paid == 30)


class Bank(Environment):
    def __init__(self, balance: int = 100) -> None:
        self.balance, self.version = balance, f"bank 1, from {balance}"

    def tools(self) -> list[Tool]:
        amount = {"properties": {"amount": {"type": "integer"}}, "required": ["amount"]}
        return [Tool("balance", "Show the balance.", {}), Tool("pay", "Pay.", amount, writes=True)]

    def tasks(self) -> list[Task]:
        return [Task("rent", "Pay the rent of 30.", solution=[Call("pay", {"amount": 30})])]

    def open(self, task_id: str) -> State:
        return Account(self.balance)
