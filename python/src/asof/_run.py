"""One run, from its opening to its result."""

import copy
from collections.abc import Generator
from typing import Any, Literal

import anyio

from ._http import Request, Response
from ._types import AsofError, Brief, Reply, Result, prompt_of
from ._wire import Arguments, Control, Routes, encoded, granted, reply_of, segment

ToolFormat = Literal["openai", "anthropic"]


class _State:
    """What a run knows, and the requests that it would send. The subclasses send them."""

    id: str
    """The run's name in the store."""

    trial: int
    """Decides the run's delays and faults."""

    url: str
    """All that an agent needs, and a secret."""

    brief: Brief

    def __init__(self, control: Control, opening: dict[str, object]) -> None:
        self._control, self._opening = control, opening
        self._entered = False
        self._routes: Routes | None = None
        self._result: Result | None = None
        self._ended = False
        self._tools: dict[ToolFormat, Response] = {}

    @property
    def mcp_url(self) -> str:
        """The same tools over MCP (streamable HTTP)."""
        return f"{self.url}/mcp"

    @property
    def prompt(self) -> str:
        """The whole brief, as text for a model."""
        return prompt_of(self.brief)

    @property
    def ended(self) -> bool:
        """Whether `call` has had an answer accepted or found the run over, or it was finished."""
        return self._ended or self._result is not None

    @property
    def result(self) -> Result:
        """There once the `with` block is left, or `finish` has been called."""
        if self._result is None:
            raise AsofError("the run has no result yet: leave its `with` block, or call finish()")
        return self._result

    def _enter(self) -> bool:
        """Says whether the run has still to be opened. A fork is open from the start."""
        if self._entered:
            raise AsofError("a run is entered once: ask the server for another")
        self._entered = True
        return self._routes is None

    def _open(self, query: str = "") -> Request:
        return self._control.request(f"runs{query}", self._opening)

    def _fork_opening(self) -> dict[str, object]:
        self._open_routes()
        return {"fork": self.id}

    def _inherit(self, parent: "_State") -> None:
        """Asking for the brief would add a call that the parent did not make."""
        self.brief, self._tools = copy.deepcopy(parent.brief), dict(parent._tools)

    def _start(self, format: ToolFormat | None) -> Request:
        """Asks for the brief and the tools along with the run."""
        tools = "" if format is None else f"&tools={segment(str(format))}"
        return self._open(f"?brief=true{tools}")

    def _opened(self, reply: Reply) -> dict[str, Any]:
        opened: dict[str, Any] = granted(reply)
        self.id, self.url, self.trial = opened["run_id"], opened["url"], opened["trial"]
        self._routes = Routes(self.url)
        return opened

    def _open_routes(self) -> Routes:
        if self._routes is None:
            raise AsofError("the run is not open: enter it in a `with` block")
        return self._routes

    def _call(self, tool: str, arguments: Arguments) -> Request:
        return self._open_routes().post(f"tools/{segment(tool)}", encoded(arguments))

    def _is_in_doubt(self, tool: str, reply: Reply) -> bool:
        """Notes a sure end, and says if the reply leaves it open whether the run is over.

        An alias of submit_answer and another tool may reply alike, as do a fault of asof, which
        ends the run, and one of a tool in code, which does not.
        """
        accepted = reply.body == {"accepted": True}
        self._ended |= reply.error == "run_finished" or (accepted and tool == "submit_answer")
        return (accepted or reply.error == "internal") and not self._ended

    def _settle_doubt(self, reply: Reply, listing: Reply) -> None:
        self._ended |= listing.error == "run_finished"
        if listing.error is not None:
            granted(reply)

    def _list(self, format: ToolFormat) -> Request:
        return self._open_routes().get(f"tools?format={segment(str(format))}")

    def _listed(self, format: ToolFormat, response: Response) -> list[Any]:
        """Keeps the text, since parsing it again is the quickest way to a copy."""
        tools: list[Any] = granted(reply_of(response))["tools"]
        self._tools[format] = response
        return tools

    def _usage(self, **usage: float | None) -> Request:
        return self._open_routes().post("usage", encoded(usage))

    def _peek(self) -> Request:
        self._open_routes()
        return self._control.request(f"runs/{self.id}/peek", {})

    def _end(self, cause: str | None) -> Request:
        self._open_routes()
        if cause is None:
            return self._control.request(f"runs/{self.id}/finish", {})
        return self._control.request(f"runs/{self.id}/abort", {"cause": cause})


def _cause(raised: type[BaseException] | None) -> str | None:
    # An exception's message may hold a credential, so only its type goes to the store.
    return None if raised is None else f"the agent raised {raised.__name__}"


class Run(_State):
    """A run, from `Server.run`. Entering it opens it, and leaving it has it graded.

    If the block raises before an answer was submitted, the run ends in `error`, not `fail`.
    """

    def __enter__(self) -> "Run":
        if self._enter():
            self._open_with(None)
        return self

    def _open_with(self, format: ToolFormat | None) -> list[Any]:
        """Opens the run, and gives its tools if there is a format."""
        opened = self._opened(self._control.send(self._start(format)))
        self.brief = opened["brief"]
        return [] if format is None else list(opened["tools"])

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        try:
            self._conclude(_cause(raised))
        except AsofError:
            # What the block raised says more than our failure to report it.
            if raised is None:
                raise

    def tools(self, format: ToolFormat) -> list[Any]:
        """The `tools` of OpenAI's Chat Completions API, or of Anthropic's Messages API."""
        response = self._tools.get(format) or self._control.exchange(self._list(format))
        return self._listed(format, response)

    def call(self, tool: str, arguments: Arguments = None) -> Reply:
        """Calls a tool, with a mapping or the JSON that a model wrote. Refusals are replies."""
        reply = self._control.send(self._call(tool, arguments))
        if self._is_in_doubt(tool, reply):
            self._settle_doubt(reply, self._control.send(self._list("openai")))
        return reply

    def report_usage(
        self,
        *,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cost_usd: float | None = None,
    ) -> None:
        """Adds to the result's `usage`. Taken until 3 seconds after the run's end."""
        request = self._usage(
            input_tokens=input_tokens, output_tokens=output_tokens, cost_usd=cost_usd
        )
        granted(self._control.send(request))

    def fork(self) -> "Run":
        """Opens a run in this one's present state. Use it in a `with` block, or `finish` it.

        Neither sees what the other does from now on. A fork counts in no rate, gate or comparison.
        """
        fork = Run(self._control, self._fork_opening())
        fork._opened(self._control.send(fork._open()))
        fork._inherit(self)
        return fork

    def peek(self) -> Result:
        """What `finish` would give now. An open run stays as it is."""
        if self._result is None:
            reply = self._control.send(self._peek())
            if reply.error != "run_finished":
                result: Result = granted(reply)
                return result
        return self.finish()

    def finish(self) -> Result:
        """Ends the run if it is still open, and gives its result."""
        return self._conclude(None)

    def _conclude(self, cause: str | None) -> Result:
        if self._result is None:
            self._result = granted(self._control.send(self._end(cause)))
        return self.result


class AsyncRun(_State):
    """A `Run` for `async with`, from `Server.arun`. If it is cancelled, it ends in `error`."""

    async def __aenter__(self) -> "AsyncRun":
        if self._enter():
            await self._open_with(None)
        return self

    async def _open_with(self, format: ToolFormat | None) -> list[Any]:
        opened = self._opened(await self._control.asend(self._start(format)))
        self.brief = opened["brief"]
        return [] if format is None else list(opened["tools"])

    async def __aexit__(self, raised: type[BaseException] | None, *_: object) -> None:
        try:
            await self._conclude(_cause(raised))
        except AsofError:
            if raised is None:
                raise

    async def tools(self, format: ToolFormat) -> list[Any]:
        """The `tools` of OpenAI's Chat Completions API, or of Anthropic's Messages API."""
        response = self._tools.get(format) or await self._control.aexchange(self._list(format))
        return self._listed(format, response)

    async def call(self, tool: str, arguments: Arguments = None) -> Reply:
        """Calls a tool, with a mapping or the JSON that a model wrote. Refusals are replies."""
        reply = await self._control.asend(self._call(tool, arguments))
        if self._is_in_doubt(tool, reply):
            self._settle_doubt(reply, await self._control.asend(self._list("openai")))
        return reply

    async def report_usage(
        self,
        *,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cost_usd: float | None = None,
    ) -> None:
        """Adds to the result's `usage`. Taken until 3 seconds after the run's end."""
        request = self._usage(
            input_tokens=input_tokens, output_tokens=output_tokens, cost_usd=cost_usd
        )
        granted(await self._control.asend(request))

    def fork(self) -> "PendingFork":
        """Like `Run.fork`, for `async with run.fork() as fork` or `fork = await run.fork()`."""
        return PendingFork(self)

    async def _fork(self) -> "AsyncRun":
        fork = AsyncRun(self._control, self._fork_opening())
        fork._opened(await self._control.asend(fork._open()))
        fork._inherit(self)
        return fork

    async def peek(self) -> Result:
        """What `finish` would give now. An open run stays as it is."""
        if self._result is None:
            reply = await self._control.asend(self._peek())
            if reply.error != "run_finished":
                result: Result = granted(reply)
                return result
        return await self.finish()

    async def finish(self) -> Result:
        """Ends the run if it is still open, and gives its result."""
        return await self._conclude(None)

    async def _conclude(self, cause: str | None) -> Result:
        # Within a cancelled scope every await raises again, and the run would stay open.
        with anyio.CancelScope(shield=True):
            if self._result is None:
                self._result = granted(await self._control.asend(self._end(cause)))
        return self.result


class PendingFork:
    """A fork that is made when this is awaited or entered."""

    def __init__(self, parent: AsyncRun) -> None:
        self._parent = parent

    def __await__(self) -> Generator[Any, None, AsyncRun]:
        return self._parent._fork().__await__()

    async def __aenter__(self) -> AsyncRun:
        self._fork = await self
        return await self._fork.__aenter__()

    async def __aexit__(self, raised: type[BaseException] | None, *_: object) -> None:
        await self._fork.__aexit__(raised)
