"""One run, from its opening to its result."""

import copy
from collections.abc import Generator
from typing import Any, Literal, TypeVar

from ._http import Response
from ._types import AsofError, Brief, Reply, Result, prompt_of
from ._wire import Arguments, Control, Dialogue, Routes, ask, encoded, granted, reply_of, segment

ToolFormat = Literal["openai", "anthropic"]
State = TypeVar("State", bound="_State")


class _State:
    """What a run knows, and its dialogues with the server. The subclasses perform them."""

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
        """Whether a `call` has ended the run or found it over, or it was finished."""
        return self._ended or self._result is not None

    @property
    def result(self) -> Result:
        """There once the `with` block is left, or `finish` has been called."""
        if self._result is None:
            raise AsofError("the run has no result yet: leave its `with` block, or call finish()")
        return self._result

    def _enter(self) -> Dialogue[None]:
        if self._entered:
            raise AsofError("a run is entered once: ask the server for another")
        self._entered = True
        # A fork is open from the start.
        if self._routes is None:
            yield from self._start(None)

    def _exit(self, raised: type[BaseException] | None) -> Dialogue[Result]:
        # An exception's message may hold a credential, so only its type goes to the store.
        return self._conclude(None if raised is None else f"the agent raised {raised.__name__}")

    def _open(self, query: str) -> Dialogue[Any]:
        opened = yield from ask(self._control.request(f"runs{query}", self._opening))
        self.id, self.url, self.trial = opened["run_id"], opened["url"], opened["trial"]
        self._routes = Routes(self.url)
        return opened

    def _start(self, format: ToolFormat | None) -> Dialogue[list[Any]]:
        """Opens the run, and gives its tools if there is a format."""
        tools = "" if format is None else f"&tools={segment(str(format))}"
        opened = yield from self._open(f"?brief=true{tools}")
        self.brief = opened["brief"]
        return list(opened.get("tools", ()))

    def _fork(self: State) -> Dialogue[State]:
        self._open_routes()
        fork = type(self)(self._control, {"fork": self.id})
        # Asking for the brief would add a call that the parent did not make.
        yield from fork._open("")
        fork.brief, fork._tools = copy.deepcopy(self.brief), dict(self._tools)
        return fork

    def _open_routes(self) -> Routes:
        if self._routes is None:
            raise AsofError("the run is not open: enter it in a `with` block")
        return self._routes

    def _call(self, tool: str, arguments: Arguments) -> Dialogue[Reply]:
        response = yield self._open_routes().post(f"tools/{segment(tool)}", encoded(arguments))
        reply = reply_of(response)
        self._ended |= response.run_ended
        if tool == "message_user":
            # A turn may bring new tools.
            self._tools.clear()
        # A fault of asof ends the run. One of a tool in code does not, and is the agent's to see.
        if response.run_ended and reply.error == "internal":
            granted(reply)
        return reply

    def _list(self, format: ToolFormat) -> Dialogue[list[Any]]:
        """Keeps the text, since parsing it again is the quickest way to a copy."""
        path = f"tools?format={segment(str(format))}"
        response = self._tools.get(format) or (yield self._open_routes().get(path))
        tools: list[Any] = granted(reply_of(response))["tools"]
        self._tools[format] = response
        return tools

    def _report(self, *usage: float | None) -> Dialogue[None]:
        named = dict(zip(("input_tokens", "output_tokens", "cost_usd"), usage, strict=True))
        yield from ask(self._open_routes().post("usage", encoded(named)))

    def _peek(self) -> Dialogue[Result]:
        self._open_routes()
        if self._result is None:
            reply = reply_of((yield self._control.request(f"runs/{self.id}/peek", {})))
            if reply.error != "run_finished":
                result: Result = granted(reply)
                return result
        return (yield from self._conclude(None))

    def _conclude(self, cause: str | None) -> Dialogue[Result]:
        self._open_routes()
        if self._result is None:
            route, body = ("finish", {}) if cause is None else ("abort", {"cause": cause})
            request = self._control.request(f"runs/{self.id}/{route}", body)
            # Within a cancelled scope every await raises again, and the run would stay open.
            self._result = yield from ask(request._replace(is_shielded=True))
        return self.result


class Run(_State):
    """A run, from `Server.run`. Entering it opens it, and leaving it has it graded.

    If the block raises before an answer was submitted, the run ends in `error`, not `fail`.
    """

    def __enter__(self) -> "Run":
        self._control.perform(self._enter())
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        try:
            self._control.perform(self._exit(raised))
        except AsofError:
            # What the block raised says more than our failure to report it.
            if raised is None:
                raise

    def tools(self, format: ToolFormat) -> list[Any]:
        """The `tools` of OpenAI's Chat Completions API, or of Anthropic's Messages API."""
        return self._control.perform(self._list(format))

    def call(self, tool: str, arguments: Arguments = None) -> Reply:
        """Calls a tool, with a mapping or the JSON that a model wrote. Refusals are replies."""
        return self._control.perform(self._call(tool, arguments))

    def report_usage(
        self,
        *,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cost_usd: float | None = None,
    ) -> None:
        """Adds to the result's `usage`. Taken until 3 seconds after the run's end."""
        self._control.perform(self._report(input_tokens, output_tokens, cost_usd))

    def fork(self) -> "Run":
        """Opens a run in this one's present state. Use it in a `with` block, or `finish` it.

        Neither sees what the other does from now on. A fork counts in no rate, gate or comparison.
        """
        return self._control.perform(self._fork())

    def peek(self) -> Result:
        """What `finish` would give now. An open run stays as it is."""
        return self._control.perform(self._peek())

    def finish(self) -> Result:
        """Ends the run if it is still open, and gives its result."""
        return self._control.perform(self._conclude(None))


class AsyncRun(_State):
    """A `Run` for `async with`, from `Server.arun`. If it is cancelled, it ends in `error`."""

    async def __aenter__(self) -> "AsyncRun":
        await self._control.aperform(self._enter())
        return self

    async def __aexit__(self, raised: type[BaseException] | None, *_: object) -> None:
        try:
            await self._control.aperform(self._exit(raised))
        except AsofError:
            if raised is None:
                raise

    async def tools(self, format: ToolFormat) -> list[Any]:
        """The `tools` of OpenAI's Chat Completions API, or of Anthropic's Messages API."""
        return await self._control.aperform(self._list(format))

    async def call(self, tool: str, arguments: Arguments = None) -> Reply:
        """Calls a tool, with a mapping or the JSON that a model wrote. Refusals are replies."""
        return await self._control.aperform(self._call(tool, arguments))

    async def report_usage(
        self,
        *,
        input_tokens: int | None = None,
        output_tokens: int | None = None,
        cost_usd: float | None = None,
    ) -> None:
        """Adds to the result's `usage`. Taken until 3 seconds after the run's end."""
        await self._control.aperform(self._report(input_tokens, output_tokens, cost_usd))

    def fork(self) -> "PendingFork":
        """Like `Run.fork`, for `async with run.fork() as fork` or `fork = await run.fork()`."""
        return PendingFork(self)

    async def peek(self) -> Result:
        """What `finish` would give now. An open run stays as it is."""
        return await self._control.aperform(self._peek())

    async def finish(self) -> Result:
        """Ends the run if it is still open, and gives its result."""
        return await self._control.aperform(self._conclude(None))


class PendingFork:
    """A fork that is made when this is awaited or entered."""

    def __init__(self, parent: AsyncRun) -> None:
        self._parent = parent

    def __await__(self) -> Generator[Any, None, AsyncRun]:
        return self._parent._control.aperform(self._parent._fork()).__await__()

    async def __aenter__(self) -> AsyncRun:
        self._fork = await self
        return await self._fork.__aenter__()

    async def __aexit__(self, raised: type[BaseException] | None, *_: object) -> None:
        await self._fork.__aexit__(raised)
