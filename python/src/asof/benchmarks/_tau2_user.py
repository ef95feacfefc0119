"""The customer, played by tau2's own user simulator."""

from collections.abc import Callable, Mapping
from typing import Any

# A model that only ever calls the customer's own tools would otherwise never reply.
MAX_TOOL_ROUNDS = 50


class Customer:
    """One run's conversation."""

    def __init__(self, task: Any, tools: Any, model: str, arguments: Mapping[str, Any]) -> None:
        # This imports litellm, which takes seconds, and which a run without a model has no use for.
        from tau2.config import DEFAULT_LLM_ARGS_USER
        from tau2.user.user_simulator import UserSimulator

        self._simulator = UserSimulator(
            tools=tools,
            instructions=str(task.user_scenario),
            llm=model,
            llm_args={**DEFAULT_LLM_ARGS_USER, **arguments},
        )
        self._state = self._simulator.get_init_state()
        self.has_left = False

    def reply_to(self, message: Any, carry_out: Callable[[Any], list[Any]]) -> str:
        """`carry_out` makes the tool calls of one of the customer's messages, as on their phone."""
        from tau2.data_model.message import MultiToolMessage

        for _ in range(MAX_TOOL_ROUNDS):
            reply, self._state = self._simulator.generate_next_message(message, self._state)
            reply.validate()
            if not reply.is_tool_call():
                self.has_left = self._simulator.is_stop(reply)
                return str(reply.content)
            message = MultiToolMessage(role="tool", tool_messages=carry_out(reply))
        raise RuntimeError(f"the simulated user called tools {MAX_TOOL_ROUNDS} times in a row")
