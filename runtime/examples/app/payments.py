"""Stands in for the payments API. Each payout is a record, which tasks can check."""

from asof.tools import Context, write


@write(route="POST /v1/payouts")
def pay_out(ctx: Context, order: int, amount: float) -> dict[str, str]:
    return {"id": ctx.create("payouts", {"order": order, "amount": amount})}
