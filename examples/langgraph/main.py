"""A LangGraph graph that is watched, in which one node is a pool of two agents.

Start the sidecar, install "./adapters[langgraph]", and run this file.
"""

import sys
from pathlib import Path
from typing import Any

from langchain.agents import create_agent
from langchain.messages import HumanMessage
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from pydantic import SecretStr

from cadmas import Work
from cadmas.langgraph import Pool, watch

sys.path.append(str(Path(__file__).resolve().parents[1] / "scripted"))
import scripted

ENDPOINT = scripted.endpoint()


def agent(name: str, model: str) -> Any:
    chat = ChatOpenAI(model=model, base_url=ENDPOINT, api_key=SecretStr(scripted.API_KEY))
    return create_agent(chat, system_prompt="Answer the question.", name=name)


def judge(work: Work) -> bool:
    return scripted.correct(work.task, work.answer)


def main() -> None:
    ada, bo = agent("langgraph_ada", scripted.MODEL_A), agent("langgraph_bo", scripted.MODEL_B)
    builder = StateGraph(MessagesState)
    builder.add_node("solver", Pool("solver", [ada, bo], judge=judge))
    builder.add_edge(START, "solver")
    graph = watch(builder.compile())

    tally = scripted.Tally()
    for task in scripted.tasks():
        answer = graph.invoke({"messages": [HumanMessage(task)]})["messages"][-1]
        tally.add(task, answer.response_metadata["cadmas_agent"], answer.text)


if __name__ == "__main__":
    main()
