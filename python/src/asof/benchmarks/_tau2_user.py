"""The customer, played by tau2's own user simulator.

This imports litellm, which takes seconds, and which a run without a model has no use for.
"""

from collections.abc import Callable, Mapping
from typing import Any

from tau2.config import DEFAULT_LLM_ARGS_USER
from tau2.data_model.message import AssistantMessage, MultiToolMessage
from tau2.orchestrator.orchestrator import DEFAULT_FIRST_AGENT_MESSAGE
from tau2.user.user_simulator import UserSimulator

from ._tau2_limits import Limits


class Customer:
    """One run's conversation."""

    def __init__(self, task: Any, tools: Any, model: str, arguments: Mapping[str, Any]) -> None:
        self._simulator = UserSimulator(
            tools=tools,
            instructions=str(task.user_scenario),
            llm=model,
            llm_args={**DEFAULT_LLM_ARGS_USER, **arguments},
        )
        self._state = self._simulator.get_init_state()
        self.has_left = False

    def reply_to(
        self, text: str, carry_out: Callable[[Any], list[Any]], limits: Limits
    ) -> str | None:
        """None if the customer leaves, or the run reaches a limit.

        `carry_out` makes the tool calls of one of the customer's messages, as on their phone.
        """
        said = text if text.strip() else DEFAULT_FIRST_AGENT_MESSAGE.content
        message = AssistantMessage(role="assistant", content=said)
        limits.count_text()
        while not limits.reached():
            reply, self._state = self._simulator.generate_next_message(message, self._state)
            reply.validate()
            if not reply.is_tool_call():
                limits.count_text()
                self.has_left = self._simulator.is_stop(reply)
                return None if self.has_left or limits.reached() else str(reply.content)
            responses = carry_out(reply)
            limits.count_calls(sum(response.error for response in responses))
            message = MultiToolMessage(role="tool", tool_messages=responses)
        return None
