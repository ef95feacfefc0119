"""The shop's tools. They keep no state: `ctx` reads and writes the records of the calling run."""

from typing import Any, Literal

from asof.tools import Context, Refuse, check, read, write

Record = dict[str, Any]


@read
def lookup_order(ctx: Context, order_id: str) -> Record:
    """Look up an order, with how much of it can still be refunded."""
    return ctx.fetch(order_id)


@read
def lookup_customer(ctx: Context, customer_id: str) -> Record:
    """Look up a customer."""
    return ctx.fetch(customer_id)


@read
def list_mail(ctx: Context, sender: str) -> list[Record]:
    """List the mail that has come from an address, newest first."""
    return ctx.find("mail", **{"from": sender})


@write
def issue_refund(ctx: Context, order_id: str, amount: float) -> Record:
    """Refund part or all of an order. The payment settles after two hours.

    Args:
        order_id: The order's id, such as O-1.
        amount: In the order's currency.
    """
    left = ctx.fetch(order_id)["refundable"]
    if amount <= 0:
        raise Refuse("the amount must be above 0", "invalid_arguments")
    if amount > left:
        raise Refuse(f"only {left} can be refunded")
    # Both changes are one operation: they commit together, or not at all.
    ctx.update(order_id, {"refundable": round(left - amount, 2)})
    refund = ctx.create("refunds", {"order": order_id, "amount": amount})
    return {"refund": refund, "operation_id": ctx.operation_id}


@write
def close_ticket(
    ctx: Context, ticket_id: str, outcome: Literal["refunded", "refused", "handed over"]
) -> Record:
    """Close an open ticket."""
    if ctx.fetch(ticket_id).get("status") != "open":
        raise Refuse(f"{ticket_id} is not an open ticket")
    ctx.update(ticket_id, {"status": outcome})
    return {"status": outcome}


@check
def books_balance(ctx: Context) -> bool:
    """In every region, an order's refunds and what is left of it add up to its total."""
    for order in ctx.system.find("orders"):
        refunds = ctx.system.find("refunds", order=order["id"])
        refunded = sum(refund["amount"] for refund in refunds)
        if round(order["refundable"] + refunded, 2) != order["total"]:
            return False
    return True
