"""Usage: with_langgraph.py [--stream] [--no-usage] PROMPT"""

import json
import sys
import uuid
from datetime import datetime

from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

CASE = str(uuid.uuid4())


@tool
def look_up(order: int) -> dict[str, object]:
    """Gives an order's state."""
    return {"order": order, "state": "delivered"}


@tool
def refund(order: int, amount: int, case: str) -> str:
    """Pays money back."""
    return "paid" if case == CASE else "no such case"


def think(state: MessagesState) -> dict[str, object]:
    system = ("system", f"Be brief. It is {datetime.now()}. This is case {CASE}.")
    return {"messages": [model.invoke([system, *state["messages"]])]}


# Once a base URL is set, LangChain no longer asks for the usage of a stream by itself.
usage = {} if "--no-usage" in sys.argv else {"stream_usage": True}
model = ChatOpenAI(model="gpt-4.1", **usage).bind_tools([look_up, refund])
plan = StateGraph(MessagesState).add_node(think).add_node(ToolNode([look_up, refund]))
plan.add_edge(START, "think").add_conditional_edges("think", tools_condition)
graph, start = plan.add_edge("tools", "think").compile(), {"messages": [("user", sys.argv[-1])]}

if "--stream" in sys.argv:
    pieces = graph.stream(start, stream_mode="messages")
    said = "".join(piece.text for piece, source in pieces if source["langgraph_node"] == "think")
else:
    said = graph.invoke(start)["messages"][-1].text
print(json.dumps({"said": said}))
