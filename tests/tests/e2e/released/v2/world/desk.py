"""A lending desk."""

from asof.tools import Context, Refuse, check, read, write


@read
def look_up(ctx: Context, book_id: str) -> dict:
    """Look up a book."""
    return ctx.fetch(book_id)


@write
def lend(ctx: Context, book_id: str, reader: str) -> dict:
    """Lend a book that is on the shelf."""
    if ctx.fetch(book_id).get("reader"):
        raise Refuse("it is out")
    ctx.update(book_id, {"reader": reader})
    return {"operation_id": ctx.operation_id}


@check
def one_is_out(ctx: Context) -> bool:
    return sum("reader" in book for book in ctx.system.find("books")) == 1
