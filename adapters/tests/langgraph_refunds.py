"""A refund desk that waits for approval. A second process imports no more than this."""

from types import SimpleNamespace

from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.types import Command
from langgraph_swarm import create_swarm

import cadmas
from cadmas.langgraph import Pool
from desks_langgraph import agent
from sidecar import PATIENCE

THREAD = {"configurable": {"thread_id": "chat-1"}}
APPROVE = Command(resume={"decisions": [{"type": "approve"}]})


def refunds(model, saver, **options):
    """Return a swarm with a pool whose members pay once a person has approved."""

    def member(name):
        def pay() -> str:
            """Pay the refund."""
            return f"paid by {name}"

        return agent(model, name, tools=[pay], middleware=[HumanInTheLoopMiddleware({"pay": True})])

    options.setdefault("judge", lambda work: (work.task, work.answer) == ("Refund me", "Refunded."))
    pool = Pool("ada", [member("ada"), member("bo")], skill="work", context={}, **options)
    agents = [agent(model, "triage", ["ada"]), pool]
    return create_swarm(agents, default_active_agent="triage").compile(saver)


def payments(state):
    return [message.content for message in state["messages"] if message.name == "pay"]


def approve_in_this_process(model_url, sidecar_url, namespace, database):
    with (
        cadmas.Client(sidecar_url, namespace=namespace, timeout=PATIENCE) as client,
        SqliteSaver.from_conn_string(database) as saver,
    ):
        graph = refunds(SimpleNamespace(url=model_url), saver, client=client)
        return payments(graph.invoke(APPROVE, THREAD))
