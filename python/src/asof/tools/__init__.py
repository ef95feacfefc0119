"""Write an agent's tools, and checks of its work, as Python functions.

    @read
    def lookup_order(ctx: Context, order_id: str) -> dict:
        "Look up one order."
        return ctx.fetch(order_id)

The binary embeds this package, so it imports only itself and the standard library.
"""

from ._context import Context, Refuse
from ._functions import check, read, write

__all__ = ["Context", "Refuse", "check", "read", "write"]
