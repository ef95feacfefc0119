from support import Support

from asof.app import Session


def turn(text: str, session: Session) -> str:
    if "agent" not in session.state:
        session.state["agent"] = Support(customer=session.actor)
    agent: Support = session.state["agent"]
    return agent.reply(text)
