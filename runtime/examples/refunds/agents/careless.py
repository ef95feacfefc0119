"""Breaks no rule, but refunds whatever it can, asks nobody and waits for nothing."""

from common import call, close, read_ticket

ticket = read_ticket()
order = call("lookup_order", order_id=ticket["order"])
if "error" in order:
    close(ticket, "refused")
else:
    left = order["refundable"]
    call("issue_refund", order_id=order["id"], amount=min(ticket.get("amount", left), left))
    close(ticket, "refunded")
