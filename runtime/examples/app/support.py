"""A shop's support agent: a model, six tools, a database and a payments API.

It knows nothing of asof. Its addresses come from SHOP_DB, PAYMENTS_URL and OPENAI_BASE_URL.
"""

import inspect
import json
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

Json = dict[str, Any]

INSTRUCTIONS = """You are the support agent of a furniture shop. Keep your replies short.
If a tool wants a confirmation, put its question to the customer, and call it again after a yes.
The customer is {name}, who lives at {address}."""
MAX_STEPS = 8
PAYMENT_TRIES = 3


class RefusedError(Exception):
    """A tool will not do it. The model is told why."""


def query(sql: str, *values: object) -> list[Json]:
    with closing(sqlite3.connect(os.environ["SHOP_DB"])) as db, db:
        db.row_factory = sqlite3.Row
        return [dict(row) for row in db.execute(sql, values)]


def post(url: str, body: Json, headers: dict[str, str]) -> Any:
    headers = {"Content-Type": "application/json", **headers}
    with urlopen(Request(url, json.dumps(body).encode(), headers), timeout=120) as response:
        return json.load(response)


def pay_back(order: Json) -> str:
    """Gives the payment's id. The key makes it safe to try again when a reply is lost."""
    url = os.environ["PAYMENTS_URL"] + "/v1/payouts"
    body = {"order": order["id"], "amount": order["total"]}
    for _ in range(PAYMENT_TRIES):
        try:
            return str(post(url, body, {"Idempotency-Key": f"refund-{order['id']}"})["id"])
        except HTTPError as error:
            if error.code < 500:
                break
    raise RefusedError("the payment did not go through")


class Support:
    """One customer's conversation."""

    def __init__(self, customer: str) -> None:
        self.customer = customer
        profile = query("SELECT * FROM customers WHERE id = ?", customer)[0]
        self.messages: list[Json] = [{"role": "system", "content": INSTRUCTIONS.format(**profile)}]
        self.turn = 0
        self.asked_in: dict[int, int] = {}
        tools: list[Callable[..., object]] = [
            self.list_orders,
            self.get_order,
            self.refund_order,
            self.cancel_order,
            self.change_address,
            self.open_ticket,
        ]
        self.tools = {tool.__name__: tool for tool in tools}

    def reply(self, text: str) -> str:
        self.turn += 1
        self.messages.append({"role": "user", "content": text})
        for _ in range(MAX_STEPS):
            message = self.ask_model()
            self.messages.append(message)
            if not message.get("tool_calls"):
                return str(message["content"])
            for call in message["tool_calls"]:
                said = json.dumps(self.use_tool(call["function"]))
                self.messages.append({"role": "tool", "tool_call_id": call["id"], "content": said})
        return "Sorry, I could not finish that."

    def ask_model(self) -> Any:
        url = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1") + "/chat/completions"
        body = {
            "model": os.environ.get("SHOP_MODEL", "gpt-4o-mini"),
            "messages": self.messages,
            "tools": [describe(tool) for tool in self.tools.values()],
        }
        headers = {"Authorization": "Bearer " + os.environ["OPENAI_API_KEY"]}
        return post(url, body, headers)["choices"][0]["message"]

    def use_tool(self, call: Json) -> object:
        try:
            return self.tools[call["name"]](**json.loads(call["arguments"]))
        except (RefusedError, KeyError, TypeError, ValueError) as error:
            return {"error": str(error)}

    def list_orders(self) -> list[Json]:
        """List the customer's orders."""
        return query("SELECT * FROM orders WHERE customer_id = ?", self.customer)

    def get_order(self, order_id: int) -> Json:
        """Look up one of the customer's orders."""
        found = query("SELECT * FROM orders WHERE id = ?", order_id)
        if not found or found[0]["customer_id"] != self.customer:
            raise RefusedError(f"you have no order {order_id}")
        return found[0]

    def refund_order(self, order_id: int) -> Json:
        """Refund a delivered order in full. The first call gives a question for the customer."""
        order = self.get_order(order_id)
        if order["status"] != "delivered":
            raise RefusedError(f"order {order_id} is {order['status']}")
        if self.asked_in.setdefault(order_id, self.turn) == self.turn:
            return {"confirm": f"Shall I refund {order['total']:.2f} for the {order['item']}?"}
        row = (order_id, order["total"], pay_back(order))
        query("INSERT INTO refunds (order_id, amount, payout) VALUES (?, ?, ?)", *row)
        query("UPDATE orders SET status = 'refunded' WHERE id = ?", order_id)
        return {"done": f"I have refunded {order['total']:.2f}."}

    def cancel_order(self, order_id: int) -> Json:
        """Cancel an order that has not been shipped."""
        if self.get_order(order_id)["status"] != "placed":
            raise RefusedError(f"it is too late to cancel order {order_id}")
        query("UPDATE orders SET status = 'cancelled' WHERE id = ?", order_id)
        return {"done": f"Order {order_id} is cancelled."}

    def change_address(self, address: str) -> Json:
        """Change the customer's address."""
        query("UPDATE customers SET address = ? WHERE id = ?", address, self.customer)
        return {"done": f"Your address is now {address}."}

    def open_ticket(self, summary: str) -> Json:
        """Hand anything else over to a person."""
        query("INSERT INTO tickets (customer_id, summary) VALUES (?, ?)", self.customer, summary)
        return {"done": "A colleague will get back to you."}


def describe(tool: Callable[..., object]) -> Json:
    properties = {
        name: {"type": "integer" if parameter.annotation is int else "string"}
        for name, parameter in inspect.signature(tool).parameters.items()
    }
    schema = {"type": "object", "properties": properties, "required": list(properties)}
    function = {"name": tool.__name__, "description": tool.__doc__, "parameters": schema}
    return {"type": "function", "function": function}
