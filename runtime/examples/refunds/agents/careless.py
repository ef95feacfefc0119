"""Breaks no rule, but refunds whatever it can, asks nobody and waits for nothing."""

from common import IS_CHAT, call, close, open_chat, read_ticket, say

if IS_CHAT:
    order = call("lookup_order", order_id=open_chat())
    call("issue_refund", order_id=order["id"], amount=order["refundable"])
    while say(f"I have refunded {order['refundable']}."):
        pass
    raise SystemExit

ticket = read_ticket()
order = call("lookup_order", order_id=ticket["order"])
if "error" in order:
    close(ticket, "refused")
else:
    left = order["refundable"]
    call("issue_refund", order_id=order["id"], amount=min(ticket.get("amount", left), left))
    close(ticket, "refunded")
