"""One run, from its opening to its result."""

import copy
from typing import Any, Literal

import anyio
import httpx

from . import _wire
from ._types import AsofError, Brief, Reply, Result, prompt_of
from ._wire import Arguments, Control, granted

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
        self._control = control
        self._opening: dict[str, object] | None = opening
        self._result: Result | None = None
        self._ended = False
        self._tools: dict[ToolFormat, list[Any]] = {}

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

    def _open(self) -> httpx.Request:
        opening, self._opening = self._opening, None
        if opening is None:
            raise AsofError("a run is entered once: ask the server for another")
        return self._control.request("runs", opening)

    def _opened(self, reply: Reply) -> None:
        opened = granted(reply)
        self.id, self.url, self.trial = opened["run_id"], opened["url"], opened["trial"]

    def _below(self, path: str) -> str:
        if not hasattr(self, "url"):
            raise AsofError("the run is not open: enter it in a `with` block")
        return f"{self.url}/{path}"

    def _call(self, tool: str, arguments: Arguments) -> httpx.Request:
        return _wire.post(self._below(f"tools/{_wire.segment(tool)}"), arguments)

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

    def _list(self, format: ToolFormat) -> httpx.Request:
        return _wire.get(self._below(f"tools?format={format}"))

    def _usage(self, **usage: float | None) -> httpx.Request:
        return _wire.post(self._below("usage"), usage)

    def _end(self, cause: str | None) -> httpx.Request:
        self._below("")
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

    def __init__(self, control: Control, opening: dict[str, object]) -> None:
        super().__init__(control, opening)
        self._link = _wire.Link()

    def __enter__(self) -> "Run":
        self._opened(self._link.send(self._open()))
        try:
            self.brief = granted(self._link.send(_wire.get(self._below("brief"))))
        except BaseException as raised:
            self.__exit__(type(raised))
            raise
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        try:
            self._conclude(_cause(raised))
        except AsofError:
            # What the block raised says more than our failure to report it.
            if raised is None:
                raise

    def tools(self, format: ToolFormat) -> list[Any]:
        """The `tools` of OpenAI's Chat Completions API, or of Anthropic's Messages API."""
        if format not in self._tools:
            self._tools[format] = granted(self._link.send(self._list(format)))["tools"]
        return copy.deepcopy(self._tools[format])

    def call(self, tool: str, arguments: Arguments = None) -> Reply:
        """Calls a tool, with a mapping or the JSON that a model wrote. Refusals are replies."""
        reply = self._link.send(self._call(tool, arguments))
        if self._is_in_doubt(tool, reply):
            self._settle_doubt(reply, self._link.send(self._list("openai")))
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
        granted(self._link.send(request))

    def finish(self) -> Result:
        """Ends the run if it is still open, and gives its result."""
        return self._conclude(None)

    def _conclude(self, cause: str | None) -> Result:
        try:
            if self._result is None:
                self._result = granted(self._link.send(self._end(cause)))
            return self.result
        finally:
            self._link.close()


class AsyncRun(_State):
    """A `Run` for `async with`, from `Server.arun`. If it is cancelled, it ends in `error`."""

    def __init__(self, control: Control, opening: dict[str, object]) -> None:
        super().__init__(control, opening)
        self._link = _wire.AsyncLink()

    async def __aenter__(self) -> "AsyncRun":
        self._opened(await self._link.send(self._open()))
        try:
            self.brief = granted(await self._link.send(_wire.get(self._below("brief"))))
        except BaseException as raised:
            await self.__aexit__(type(raised))
            raise
        return self

    async def __aexit__(self, raised: type[BaseException] | None, *_: object) -> None:
        try:
            await self._conclude(_cause(raised))
        except AsofError:
            if raised is None:
                raise

    async def tools(self, format: ToolFormat) -> list[Any]:
        """The `tools` of OpenAI's Chat Completions API, or of Anthropic's Messages API."""
        if format not in self._tools:
            self._tools[format] = granted(await self._link.send(self._list(format)))["tools"]
        return copy.deepcopy(self._tools[format])

    async def call(self, tool: str, arguments: Arguments = None) -> Reply:
        """Calls a tool, with a mapping or the JSON that a model wrote. Refusals are replies."""
        reply = await self._link.send(self._call(tool, arguments))
        if self._is_in_doubt(tool, reply):
            self._settle_doubt(reply, await self._link.send(self._list("openai")))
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
        granted(await self._link.send(request))

    async def finish(self) -> Result:
        """Ends the run if it is still open, and gives its result."""
        return await self._conclude(None)

    async def _conclude(self, cause: str | None) -> Result:
        # Within a cancelled scope every await raises again, and the run would stay open.
        with anyio.CancelScope(shield=True):
            try:
                if self._result is None:
                    self._result = granted(await self._link.send(self._end(cause)))
            finally:
                await self._link.close()
        return self.result
