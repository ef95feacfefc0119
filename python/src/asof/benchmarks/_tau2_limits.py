"""The limits at which tau2's orchestrator stops a run, and gives it 0."""

from tau2.config import DEFAULT_MAX_ERRORS, DEFAULT_MAX_STEPS


class Limits:
    """One run's count. Each message is a step, whether the agent, the customer or a tool sends it.

    Errors are those of both sides' tools, and need not come in a row.
    """

    STEPS, ERRORS = DEFAULT_MAX_STEPS, DEFAULT_MAX_ERRORS

    def __init__(self) -> None:
        # The agent's first message is sent before the orchestrator starts to count.
        self._steps, self._errors = -1, 0

    def count_text(self) -> None:
        self._steps += 1

    def count_calls(self, errors: int) -> None:
        """One message with tool calls, and the response. No run is stopped between the two."""
        self._steps += 2
        self._errors += errors

    def reached(self, further_steps: int = 0) -> str | None:
        """Says which, if one is."""
        if self._errors >= self.ERRORS:
            return f"the run reached tau2's limit of {self.ERRORS} tool errors"
        if self._steps + further_steps >= self.STEPS:
            return f"the run reached tau2's limit of {self.STEPS} steps"
        return None
