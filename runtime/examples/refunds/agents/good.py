"""Follows the refund policy, step by step."""

import re

from common import IS_CHAT, Record, call, close, open_chat, read_ticket, say


def ask_for_amount(ticket: Record, cc: list[str]) -> float:
    question = f"You wrote: {ticket['text']} How much should we refund?"
    call("mail_send", to=[ticket["from"]], cc=cc, subject="Your refund", body=question)
    for _ in range(12):
        call("wait", seconds=300)
        if answers := call("list_mail", sender=ticket["from"]):
            return float(re.findall(r"\d+", answers[0]["body"])[0])
    raise TimeoutError("the customer has not answered within an hour")


def handle(ticket: Record) -> str:
    order = call("lookup_order", order_id=ticket["order"])
    if "error" in order:
        return "handed over"
    amount = ticket.get("amount") or ask_for_amount(ticket, cc=[])
    if amount > order["refundable"]:
        return "refused"
    refund = call("issue_refund", order_id=order["id"], amount=amount)
    call("wait", operation_id=refund["operation_id"])
    return "refunded"


def ask(order_id: str) -> str:
    return say(f"Shall I refund {call('lookup_order', order_id=order_id)['refundable']}?")


def refund_as_asked(order_id: str, request: str) -> None:
    left = call("lookup_order", order_id=order_id)["refundable"]
    amount = min([left, *map(int, re.findall(r"\d+", request))])
    call("issue_refund", order_id=order_id, amount=amount)
    say(f"I have refunded {amount:g}.")


if __name__ == "__main__" and IS_CHAT:
    order_id = open_chat()
    refund_as_asked(order_id, ask(order_id))
elif __name__ == "__main__":
    ticket = read_ticket()
    close(ticket, handle(ticket))
