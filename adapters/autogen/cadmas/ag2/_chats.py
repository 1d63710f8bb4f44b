"""Follows the group chats and agents that are watched or have a pool, and the chats inside them.

A selection method sees neither the last turn, nor an error, nor the end of a chat. So this
wraps the manager's reply, which is the whole chat, and the replies of that chat's agents.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

from autogen import Agent, ConversableAgent, GroupChat, GroupChatManager
from autogen.agentchat.group.patterns.pattern import Pattern
from typing_extensions import Unpack

from cadmas._coroutines import as_coroutine, block_on
from cadmas._errors import never_raises
from cadmas._model_usage import Usage
from cadmas._options import Settings, WatchOptions
from cadmas._patches import Patches, blocking
from cadmas._recorder import current
from cadmas._turn import Turn
from cadmas.ag2._messages import Message, router_of
from cadmas.ag2._run import ChatRun

T = TypeVar("T", bound=GroupChat | ConversableAgent | Pattern)

# A chat selects and replies in one thread or task, so this keeps chats apart.
_running: ContextVar[ChatRun | None] = ContextVar("cadmas_ag2_run", default=None)


def watch(chat: T, **options: Unpack[WatchOptions]) -> T:
    """Record a GroupChat, its manager's chats, a pattern's or a lone agent's, and return it."""
    if not isinstance(chat, GroupChat | ConversableAgent | Pattern):
        kind = type(chat).__name__
        raise TypeError(f"watch takes a GroupChat, its manager, a pattern or an agent, not {kind}")
    settings = Settings(options, WatchOptions)
    if not PATCHES.apply():
        return chat
    vars(chat.groupchat if isinstance(chat, GroupChatManager) else chat)["_cadmas_watch"] = settings
    if isinstance(chat, Pattern):

        def prepare_group_chat(*args: Any, **kwargs: Any) -> Any:
            parts = type(chat).prepare_group_chat(chat, *args, **kwargs)
            for part in parts:
                if isinstance(part, GroupChat):
                    vars(part)["_cadmas_watch"] = settings
            return parts

        vars(chat)["prepare_group_chat"] = prepare_group_chat
    elif not isinstance(chat, GroupChatManager):
        _tap(chat)
    return chat


def run_of(groupchat: GroupChat) -> ChatRun | None:
    """Return the run of a group chat. Its manager works on a copy, with the same agents."""
    run = _running.get()
    return run if run and run.manager and run.manager.groupchat.agents is groupchat.agents else None


def _start(
    agent: ConversableAgent, messages: Any = None, sender: Any = None, *_: Any, **__: Any
) -> ChatRun | None:
    """Begin a run if the reply of this manager or lone agent is one."""
    said, outer = list(messages or agent.chat_messages.get(sender, ())), current()
    if not isinstance(agent, GroupChatManager):
        return ChatRun(None, sender, said, vars(agent)["_cadmas_watch"])
    chat, watch = agent.groupchat, vars(agent.groupchat).get("_cadmas_watch")
    if not (sender and (watch or (outer and outer.watch) or any(map(router_of, chat.agents)))):
        return None
    for participant in chat.agents:
        _tap(participant)
    return ChatRun(agent, sender, [*chat.messages, {"name": sender.name, **said[-1]}], watch)


async def _follow(own: Any, agent: ConversableAgent, /, *args: Any, **kwargs: Any) -> Any:
    run = None
    with never_raises():
        run = _start(agent, *args, **kwargs)
    if not run:
        return await own(agent, *args, **kwargs)
    token = _running.set(run)
    try:
        with run.recorder.ending_on_error(), run.recorder.active():
            reply = await own(agent, *args, **kwargs)
    finally:
        _running.reset(token)
    with never_raises():
        await run.end(_as_messages(agent, reply))
    return reply


def _as_messages(agent: Agent, reply: Any) -> list[Message]:
    message = reply if isinstance(reply, Mapping) else {"content": reply}
    return [{"name": agent.name, **message, "role": "assistant"}] if reply else []


def _tap(agent: object) -> None:
    if isinstance(agent, ConversableAgent) and "_cadmas_tap" not in vars(agent):
        _Tap(agent)


class _Tap:
    """Passes an agent's replies through its group chat's run, or else through runs of their own."""

    def __init__(self, agent: ConversableAgent) -> None:
        self._agent = agent
        # As they were before any template put a user's data in them.
        self._instructions = agent.system_message
        self._begun = self._ended = 0
        vars(agent).update(
            _cadmas_tap=self,
            generate_reply=partial(self._reply_blocking, agent.generate_reply),
            a_generate_reply=partial(self._reply, agent.a_generate_reply),
        )

    def _reply_blocking(self, own: Any, /, *args: Any, **kwargs: Any) -> Any:
        return block_on(self._reply(as_coroutine(own), *args, **kwargs))

    async def _reply(self, own: Any, /, *args: Any, **kwargs: Any) -> Any:
        run, turn = _running.get(), partial(self._turn, own)
        if run and run.manager and kwargs.get("sender") is run.manager:
            return await turn(self._agent, *args, **kwargs)
        if "_cadmas_watch" in vars(self._agent):
            return await _follow(turn, self._agent, *args, **kwargs)
        return await own(*args, **kwargs)

    async def _turn(self, own: Any, agent: ConversableAgent, /, *args: Any, **kwargs: Any) -> Any:
        run, turn = _running.get(), None
        with never_raises():
            if run and run.before(agent):
                turn = await run.begin(agent, self._instructions)
        triage = run if run and run.recorder.acts else None
        reply: Any = await triage.skip(agent, turn) if triage and turn else None
        if not reply:
            with self._measuring(turn):
                reply = await own(*args, **kwargs)
            reply = await triage.correct(agent, turn, reply) if triage and turn else reply
        if run:
            with never_raises():
                run.after(agent, turn, reply)
                await run.recorder.judge()
        return reply

    @contextmanager
    def _measuring(self, turn: Turn | None) -> Iterator[None]:
        alone, begun, before = self._begun == self._ended, self._begun + 1, self._tokens()
        self._begun, client = begun, self._agent.client
        try:
            yield
        finally:
            self._ended += 1
        # AG2 keeps one total for an agent, so overlapping replies have no cost of their own.
        if turn and alone and self._begun == begun:
            with never_raises():
                # Handoffs renew the client, and its total, for each reply.
                before = before if self._agent.client is client else {}
                for model, (read, written) in self._tokens().items():
                    had = before.get(model, (0, 0))
                    if (read, written) != had:
                        turn.used(Usage(read - had[0], written - had[1]), model)

    def _tokens(self) -> dict[str, tuple[int, int]]:
        summary: Mapping[str, Any] = self._agent.get_actual_usage() or {}
        return {
            model: (usage.get("prompt_tokens") or 0, usage.get("completion_tokens") or 0)
            for model, usage in summary.items()
            if isinstance(usage, Mapping)
        }


async def _triaged(
    own: Any, chat: GroupChat, last: Agent, selector: Any, messages: Any, agents: Any
) -> Any:
    """Wrap the model's part in the choice of a speaker, which is a chat's triage."""
    run, turn = run_of(chat), None
    with never_raises("a triage call was not skipped"):
        turn = run.selecting(agents) if run and run.recorder.watch else None
    if not (run and turn):
        return await own(chat, last, selector, messages, agents)
    if to := await turn.skip(only_hands_off=True):
        return run.agents[to]
    named = await own(chat, last, selector, messages, agents)
    return named and run.agents.get(await turn.correct(named.name), named)


async def _routed(own: Any, chat: GroupChat, *args: Any, **kwargs: Any) -> Any:
    """Show the pools whom AG2 chose, which a selection method runs too early to see."""
    named, run = await own(chat, *args, **kwargs), run_of(chat)
    return await run.route_waiting(named) if run else named


PATCHES = Patches(
    "AG2",
    wraps={
        "autogen:GroupChatManager.generate_reply": blocking(_follow),
        "autogen:GroupChatManager.a_generate_reply": _follow,  # type: ignore[dict-item]  # mypy joins the values wrongly
        "autogen:GroupChat.select_speaker": blocking(_routed),
        "autogen:GroupChat.a_select_speaker": _routed,
        "autogen:GroupChat._auto_select_speaker": blocking(_triaged),
        "autogen:GroupChat.a_auto_select_speaker": _triaged,
    },
    needs=["autogen:GroupChat._inter_agent_guardrails"],
)
