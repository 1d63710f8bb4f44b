"""Follows the group chats that are watched, or that have a pool.

A selection method sees neither the last turn, nor an error, nor the end of a chat. So this
wraps the manager's reply, which is the whole chat, and the replies of that chat's agents.
"""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from autogen import Agent, ConversableAgent, GroupChat, GroupChatManager, UserProxyAgent
from autogen.agentchat.group.group_tool_executor import GroupToolExecutor
from autogen.agentchat.group.patterns.pattern import Pattern
from typing_extensions import Unpack

from cadmas import _sessions
from cadmas._async import off_loop
from cadmas._conversation import Ask
from cadmas._job import Job
from cadmas._options import Settings, WatchOptions, never_raises
from cadmas._reply import is_transfer
from cadmas._router import Router
from cadmas._text import text_of
from cadmas.ag2._triage import ChatTriage

T = TypeVar("T", bound=GroupChat | GroupChatManager | Pattern)

# A chat selects and replies in one thread or task, so this keeps chats apart.
_chat: ContextVar["Chat | None"] = ContextVar("cadmas_ag2_chat", default=None)


def watch(chat: T, **options: Unpack[WatchOptions]) -> T:
    """Record a GroupChat, its manager's chats or a pattern's, and return what was given."""
    settings = Settings(options, WatchOptions)
    if isinstance(chat, Pattern):
        prepare = functools.partial(type(chat).prepare_group_chat, chat)

        def prepare_group_chat(*args: Any, **kwargs: Any) -> Any:
            parts = prepare(*args, **kwargs)
            for part in parts:
                if isinstance(part, GroupChat):
                    vars(part)["_cadmas_watch"] = settings
            return parts

        vars(chat)["prepare_group_chat"] = prepare_group_chat
    elif isinstance(chat, GroupChat | GroupChatManager):
        vars(chat if isinstance(chat, GroupChat) else chat.groupchat)["_cadmas_watch"] = settings
    else:
        raise TypeError(
            f"watch takes a GroupChat, a GroupChatManager or a pattern, not {type(chat).__name__}"
        )
    instrument()
    _instrument_choice()
    return chat


def current_chat(groupchat: GroupChat) -> "Chat | None":
    """Return the run of a group chat. Its manager works on a copy, with the same agents."""
    chat = _chat.get()
    return chat if chat and chat.manager.groupchat.agents is groupchat.agents else None


def is_human(agent: Agent) -> bool:
    mode = getattr(agent, "human_input_mode", "NEVER")
    return mode == "ALWAYS" or (isinstance(agent, UserProxyAgent) and mode != "NEVER")


def calls_in(message: object) -> list[Mapping[str, Any]]:
    """Return the name and the arguments of each tool that a message calls."""
    if not isinstance(message, Mapping):
        return []
    calls = [call.get("function", {}) for call in message.get("tool_calls") or ()]
    return [*calls, *filter(None, [message.get("function_call")])]


def is_tool_result(message: object) -> bool:
    return isinstance(message, Mapping) and bool(
        message.get("tool_responses") or message.get("role") == "function"
    )


def _text(message: object) -> str:
    return text_of(message.get("content") if isinstance(message, Mapping) else message)


def _router(agent: Agent) -> Router | None:
    return vars(agent).get("_cadmas_router")


@functools.cache
def instrument() -> None:
    """Wrap the reply of every manager. Only a chat that is followed notices."""
    base: Any = GroupChatManager

    def generate_reply(self: GroupChatManager, *args: Any, **kwargs: Any) -> Any:
        with _following(self, *args, **kwargs) as chat:
            reply = ConversableAgent.generate_reply(self, *args, **kwargs)
        if chat:
            chat.conversation.floor.judge()
        return reply

    async def a_generate_reply(self: GroupChatManager, *args: Any, **kwargs: Any) -> Any:
        with _following(self, *args, **kwargs) as chat:
            reply = await ConversableAgent.a_generate_reply(self, *args, **kwargs)
        if chat:
            await chat.conversation.floor.judge_async()
        return reply

    base.generate_reply, base.a_generate_reply = generate_reply, a_generate_reply


@functools.cache
def _instrument_choice() -> None:
    """Wrap the model's part in the choice of a speaker, which is a chat's triage."""
    base: Any = GroupChat
    select, a_select = base._auto_select_speaker, base.a_auto_select_speaker

    def choosing(groupchat: GroupChat) -> tuple[Chat, str] | None:
        chat = current_chat(groupchat)
        first = chat and chat.chooser and not chat.conversation.floor.holder
        return (chat, chat.manager.name) if chat and first else None

    @functools.wraps(select)
    def triaged(self: GroupChat, last: Agent, selector: Any, messages: Any, agents: Any) -> Any:
        if not (found := choosing(self)):
            return select(self, last, selector, messages, agents)
        triage, among = found[0].triage, (found[1], agents or self.agents)
        return triage.skip_selection(*among) or triage.correct_selection(
            *among, select(self, last, selector, messages, agents)
        )

    @functools.wraps(a_select)
    async def a_triaged(
        self: GroupChat, last: Agent, selector: Any, messages: Any, agents: Any
    ) -> Any:
        if not (found := choosing(self)):
            return await a_select(self, last, selector, messages, agents)
        triage, among = found[0].triage, (found[1], agents or self.agents)
        if triage.acts and (chosen := await off_loop(triage.skip_selection, *among)):
            return chosen
        named = await a_select(self, last, selector, messages, agents)
        if triage.acts:
            return await off_loop(triage.correct_selection, *among, named)
        return triage.correct_selection(*among, named)

    base._auto_select_speaker, base.a_auto_select_speaker = triaged, a_triaged


@contextmanager
def _following(
    manager: GroupChatManager, messages: Any = None, sender: Any = None, *_: Any, **__: Any
) -> Iterator["Chat | None"]:
    chat, groupchat = None, manager.groupchat
    watch = vars(groupchat).get("_cadmas_watch")
    if sender and (watch or any(map(_router, groupchat.agents))):
        with never_raises():
            chat = Chat(manager, sender, (messages or manager.chat_messages[sender])[-1], watch)
    if not chat:
        yield None
        return
    token = _chat.set(chat)
    try:
        with chat.conversation.activated():
            yield chat
    except BaseException as error:
        chat.conversation.end(error)
        raise
    finally:
        _chat.reset(token)
    with never_raises():
        chat.end()


class Chat:
    """One run of a group chat, told to its conversation."""

    def __init__(
        self, manager: GroupChatManager, opener: Agent, opening: Any, watch: Settings | None
    ) -> None:
        self.manager = manager
        # The pools that want to see AG2's own choice of the next speaker.
        self.waiting: list[Callable[[str], Ask | None]] = []
        groupchat = manager.groupchat
        agents = groupchat.agents
        self._users = {agent.name for agent in agents if is_human(agent)}
        if not getattr(opener, "llm_config", None):  # it speaks for the program's user
            self._users.add(opener.name)
        self._by_handoffs = any(isinstance(agent, GroupToolExecutor) for agent in agents)
        history = self._history([*groupchat.messages, {"name": opener.name, **opening}])
        self.conversation = _sessions.start_from(history, watch)
        self.conversation.floor.fixed_order = groupchat.speaker_selection_method == "round_robin"
        chooses = not (self._by_handoffs or self.conversation.floor.fixed_order)
        self.chooser = manager.name if chooses else None
        self.triage = ChatTriage(self.conversation, groupchat, self._users)
        self._speaker: Agent | None = None
        # The last reply's calls, its words and their output. Who speaks next shows what they were.
        self._calls: list[Mapping[str, Any]] = []
        self._said = self._output = ""
        for agent in agents:
            if isinstance(agent, ConversableAgent) and "_cadmas_tap" not in vars(agent):
                _Tap(agent)

    def end(self) -> None:
        cut_off = bool(self._calls)
        self._note_calls(handoff=False)
        self.conversation.end(interrupted=cut_off)
        history = self._history(self.manager.groupchat.messages)
        _sessions.keep(self.conversation, _sessions.key_of(history))

    def _history(self, messages: Sequence[Mapping[str, Any]]) -> list[dict[str, str]]:
        def role(message: Mapping[str, Any]) -> str:
            if is_tool_result(message):
                return "tool"
            return "user" if message.get("name") in self._users else "assistant"

        said = (message for message in messages if not calls_in(message))
        return [{"role": role(m), "name": m.get("name", ""), "content": _text(m)} for m in said]

    def before(self, agent: ConversableAgent) -> bool:
        """Note who is about to speak. Say whether the turn is an agent's own."""
        messages = self.manager.groupchat.messages
        if messages and calls_in(messages[-1]):  # it only runs the tools
            return False
        user = agent.name in self._users
        handoff = self._by_handoffs and agent is not self._speaker and bool(self._calls)
        self._note_calls(handoff=handoff)
        if user:
            self.conversation.floor.await_user()
        elif handoff and self.conversation.floor.holder:
            self.conversation.floor.handed_off(self.conversation.floor.holder, [agent.name])
        return not user

    def begin(self, agent: ConversableAgent) -> Job:
        conversation = self.conversation
        if self._by_handoffs and conversation.watch and agent is not self._speaker:
            handoffs = self.triage.handoffs(self._speaker)
            conversation.triage.follow(agent.name, list(handoffs.values()))
        job = conversation.begin(agent.name, specialists=self._within_reach(), chooser=self.chooser)
        self._speaker = agent
        job.start()
        return job

    def after(self, agent: ConversableAgent, job: Job | None, reply: object) -> None:
        """Note an agent's reply."""
        if not job:
            if is_tool_result(reply):
                self._output = _text(reply)
            elif agent.name in self._users and reply is not None:
                self.conversation.user_said(_text(reply))
        elif calls := calls_in(reply):
            job.stop()
            self._calls, self._said = calls, _text(reply)
        elif reply is None:  # it has ended the chat, and not answered
            job.stop()
            if not (job.worked or job.answered):
                job.cancel()
        else:
            job.said(_text(reply))
            self.conversation.floor.replied(job)

    def _note_calls(self, *, handoff: bool) -> None:
        calls, self._calls = self._calls, []
        if calls and (job := self.conversation.floor.holder):
            for call in calls:
                name = call.get("name", "")
                if not (handoff and is_transfer(name)):
                    job.called(name, str(call.get("arguments", "")), self._output)
            if handoff:
                job.said(self._said)
        self._said = self._output = ""

    def _within_reach(self) -> list[str]:
        groupchat, sender = self.manager.groupchat, self._speaker
        if not (self.chooser and self.conversation.watch):
            return []
        allowed: Mapping[Any, list[Agent]] = groupchat.allowed_speaker_transitions_dict
        return [a.name for a in allowed.get(sender, groupchat.agents) if a.name not in self._users]


class _Tap:
    """Passes an agent's replies in a followed chat through that Chat."""

    def __init__(self, agent: ConversableAgent) -> None:
        self._agent = agent
        self._reply, self._a_reply = agent.generate_reply, agent.a_generate_reply
        self._begun = self._ended = 0
        vars(agent).update(
            _cadmas_tap=self, generate_reply=self.reply, a_generate_reply=self.a_reply
        )

    def reply(self, *args: Any, **kwargs: Any) -> Any:
        agent, chat, job = self._agent, _asking(kwargs), None
        if chat:
            with never_raises():
                own_turn = chat.before(agent)
                chat.conversation.floor.judge()
                if own_turn and (router := _router(agent)):
                    chat.conversation.recall(router)
                job = chat.begin(agent) if own_turn else None
        triage = chat.triage if chat and job and chat.triage.acts else None
        reply: str | dict[str, Any] | None
        if not (triage and (reply := triage.skip(agent))):
            with self._measuring(job):
                reply = self._reply(*args, **kwargs)
            reply = triage.correct(agent, reply) if triage else reply
        if chat:
            with never_raises():
                chat.after(agent, job, reply)
                chat.conversation.floor.judge()
        return reply

    async def a_reply(self, *args: Any, **kwargs: Any) -> Any:
        agent, chat, job = self._agent, _asking(kwargs), None
        if chat:
            with never_raises():
                own_turn = chat.before(agent)
                await chat.conversation.floor.judge_async()
                if own_turn and (router := _router(agent)):
                    await chat.conversation.recall_async(router)
                job = chat.begin(agent) if own_turn else None
        triage = chat.triage if chat and job and chat.triage.acts else None
        reply: str | dict[str, Any] | None
        if not (triage and (reply := await off_loop(triage.skip, agent))):
            with self._measuring(job):
                reply = await self._a_reply(*args, **kwargs)
            reply = await off_loop(triage.correct, agent, reply) if triage else reply
        if chat:
            with never_raises():
                chat.after(agent, job, reply)
                await chat.conversation.floor.judge_async()
        return reply

    @contextmanager
    def _measuring(self, job: Job | None) -> Iterator[None]:
        alone, begun, before = self._begun == self._ended, self._begun + 1, self._usage()
        self._begun, client = begun, self._agent.client
        try:
            yield
        finally:
            self._ended += 1
        # AG2 keeps one total for an agent, so overlapping replies have no cost of their own.
        if job and job.settings and alone and self._begun == begun:
            if self._agent.client is not client:  # handoffs renew it, and its total, for each reply
                before = dict.fromkeys(before, 0)
            used = {key: total - before[key] for key, total in self._usage().items()}
            if job.settings.prices:
                job.used(int(used["prompt_tokens"]), int(used["completion_tokens"]))
            else:
                job.spent(used["cost"])

    def _usage(self) -> dict[str, float]:
        summary: Mapping[str, object] = self._agent.get_actual_usage() or {}
        models = [usage for usage in summary.values() if isinstance(usage, Mapping)]
        keys = ("cost", "prompt_tokens", "completion_tokens")
        return {key: sum(usage.get(key) or 0 for usage in models) for key in keys}


def _asking(arguments: Mapping[str, Any]) -> Chat | None:
    """Return the chat whose manager is asking for a reply."""
    chat = _chat.get()
    return chat if chat and arguments.get("sender") is chat.manager else None
