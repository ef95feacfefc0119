"""Plays lists of calls through tau2-bench alone. A call is `(tool, arguments)`."""

import gc
import json
import os
import pickle
from functools import cache, partial

os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LOGURU_LEVEL="CRITICAL")

from tau2.agent.llm_agent import LLMSoloAgent
from tau2.config import DEFAULT_MAX_ERRORS, DEFAULT_MAX_STEPS
from tau2.data_model.message import AssistantMessage, ToolCall
from tau2.data_model.simulation import SimulationRun, TerminationReason
from tau2.evaluator.evaluator import EvaluationType, evaluate_simulation
from tau2.orchestrator.orchestrator import Orchestrator
from tau2.registry import registry
from tau2.user.user_simulator import DummyUser, UserSimulator

# Or most of the time would go to collections, which walk through litellm and the databases.
gc.freeze()
gc.set_threshold(5_000_000)


@cache
def pickled(domain, solo_mode, constructor_of=registry.get_env_constructor):
    return pickle.dumps(constructor_of(domain)(solo_mode=solo_mode))


def new_services(domain, solo_mode=False):
    return pickle.loads(pickled(domain, solo_mode))


# The evaluator would read and validate the database twice for each grade.
registry.get_env_constructor = lambda domain: partial(new_services, domain)


@cache
def tasks(domain):
    return registry.get_tasks_loader(domain)("base")


def asking(tool, arguments):
    call = ToolCall(name=tool, arguments=json.loads(json.dumps(arguments)))
    return AssistantMessage(role="assistant", tool_calls=[call])


def directly(domain, task, calls, answer):
    """Whether tau2's evaluator passes these calls, and its tools' responses."""
    solo = domain == "telecom"
    services, messages, responses = new_services(domain, solo), [], []
    if start := task.initial_state:
        services.set_state(start.initialization_data, start.initialization_actions, [])
    for call in calls:
        message = asking(*call)
        responses.append(services.get_response(message.tool_calls[0]))
        messages += [message, responses[-1]]
    simulation = SimulationRun(
        id="",
        task_id=task.id,
        start_time="",
        end_time="",
        duration=0,
        termination_reason=TerminationReason.AGENT_STOP,
        messages=[*messages, AssistantMessage(role="assistant", content=answer)],
    )
    graded = evaluate_simulation(simulation, task, EvaluationType.ALL, solo, domain)
    return graded.reward == 1, responses


class ScriptedAgent(LLMSoloAgent):
    """Makes its calls, and stops. The orchestrator takes no other class for a solo run."""

    def __init__(self, task, calls):
        super().__init__([], "", task)
        self.calls = iter(calls)

    def generate_next_message(self, message, state):
        tool, arguments = next(self.calls, ("message_user", {"text": self.STOP_TOKEN}))
        if tool == "message_user":
            return AssistantMessage(role="assistant", content=arguments["text"]), state
        return asking(tool, arguments), state


def orchestrated(domain, task, calls, model=None):
    """Why the run ended, whether it passed, and for each of the agent's calls whether it failed.

    With a model, the orchestrator greets the customer before the first call. Without, it is solo.
    """
    solo = model is None
    services, user = new_services(domain, solo), DummyUser()
    if model:
        scenario = str(task.user_scenario)
        user = UserSimulator(services.get_user_tools(), scenario, model.name, {**model.arguments})
    agent, limits = ScriptedAgent(task, calls), (DEFAULT_MAX_STEPS, DEFAULT_MAX_ERRORS)
    run = Orchestrator(domain, agent, user, services, task, *limits, solo_mode=solo).run()
    graded = evaluate_simulation(run, task, EvaluationType.ALL, solo, domain)
    served = [one for one in run.messages if one.role == "tool" and one.requestor == "assistant"]
    return run.termination_reason.value, graded.reward == 1, [one.error for one in served]
