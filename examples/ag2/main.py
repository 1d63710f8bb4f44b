"""An AG2 group chat that gives each question to the better of two agents.

Start the sidecar, install "./adapters[ag2]", and run this file.
"""

import contextlib
import io
import sys
from pathlib import Path

from autogen import ConversableAgent, GroupChat, GroupChatManager, LLMConfig

from cadmas.ag2 import selector

sys.path.append(str(Path(__file__).resolve().parents[1] / "scripted"))
import scripted

ENDPOINT = scripted.endpoint()


def agent(name: str, model: str) -> ConversableAgent:
    entry = {"model": model, "base_url": ENDPOINT, "api_key": scripted.API_KEY, "price": [0, 0]}
    return ConversableAgent(
        name, "Answer the question.", llm_config=LLMConfig(entry), human_input_mode="NEVER"
    )


def main() -> None:
    user = ConversableAgent("user", human_input_mode="NEVER")
    ada, bo = agent("ag2_ada", scripted.MODEL_A), agent("ag2_bo", scripted.MODEL_B)
    select = selector(
        [ada, bo],
        existing=lambda _last, _chat: ada,
        judge=lambda work: scripted.correct(work.task, work.answer),
    )
    chat = GroupChat([user, ada, bo], max_round=2, speaker_selection_method=select)
    manager = GroupChatManager(chat)

    tally = scripted.Tally()
    for task in scripted.tasks():
        with contextlib.redirect_stdout(io.StringIO()):  # AG2 prints the whole chat
            user.initiate_chat(manager, message=task)
        tally.add(task, chat.messages[-1]["name"], chat.messages[-1]["content"])


if __name__ == "__main__":
    main()
