"""Agent Framework's entries in the tests that every adapter runs."""

import openai
from agent_framework import Agent, Content, InMemoryCheckpointStorage, Message
from agent_framework.openai import OpenAIChatCompletionClient
from agent_framework.orchestrations import GroupChatBuilder, HandoffBuilder

from cadmas.agent_framework import Pool, watch


def chat_client(url, name, **settings):
    connection = openai.AsyncOpenAI(base_url=url, api_key="none", max_retries=0)
    return OpenAIChatCompletionClient(name, async_client=connection, **settings)


def agent(model, name, **settings):
    return Agent(
        chat_client(model.url, name),
        name=name,
        description=f"I am {name}",
        require_per_service_call_history_persistence=True,
        **settings,
    )


def handoffs(everyone, routes, **settings):
    """Return the builder of a handoff workflow that starts with the first agent of the routes."""
    builder = HandoffBuilder(participants=list(everyone.values()), **settings)
    for name, source in everyone.items():
        builder.add_handoff(source, [everyone[target] for target in routes[name]])
    return builder.with_start_agent(everyone[next(iter(routes))])


def group_chat(*participants, **settings):
    """Return the builder of a group chat whose participants each speak once, in order."""
    names = [participant.name for participant in participants]
    return GroupChatBuilder(
        participants=participants,
        selection_func=lambda state: names[state.current_round % len(names)],
        max_rounds=len(names),
        intermediate_output_from=participants,
        **settings,
    )


async def events_of(workflow, *, stream=False, **arguments):
    if stream:
        return [event async for event in workflow.run(stream=True, **arguments)]
    return await workflow.run(**arguments)


def message_of(task):
    parts = [task] if isinstance(task, str) else task
    return Message("user", [Content.from_uri(p) if p.startswith("data:") else p for p in parts])


class Handoffs:
    """The desk as a handoff workflow, which goes on from a checkpoint when it is moved."""

    stream, returns_to_previous = False, True

    def build(self):
        everyone = {
            name: agent(self.model, name, tools=tools) for name, tools in self.tools.items()
        }
        if self.pool:
            everyone["ada"] = Pool("ada", [everyone["ada"], everyone["bo"]], **self.pool)
        if "bo" in everyone and not any("bo" in targets for targets in self.routes.values()):
            del everyone["bo"]
        self.everyone = everyone
        self.storage = getattr(self, "storage", None) or InMemoryCheckpointStorage()
        self.waiting, self.checkpoint = getattr(self, "waiting", None), None
        self.assemble()

    def assemble(self):
        builder = handoffs(self.everyone, self.routes, checkpoint_storage=self.storage)
        self.workflow = builder.enable_return_to_previous(self.returns_to_previous).build()
        if self.watch:
            assert watch(self.workflow, **self.watch) is self.workflow

    async def say(self, text):
        given = {"message": text}
        if self.waiting:
            given = {"responses": {self.waiting: [message_of(text)]}}
        checkpoint, self.checkpoint = self.checkpoint, None
        events = await events_of(
            self.workflow, stream=self.stream, checkpoint_id=checkpoint, **given
        )
        [self.waiting] = [event.request_id for event in events if event.type == "request_info"]
        return [(e.executor_id, e.data.text) for e in events if e.type == "output" and e.data.text]

    async def restart(self):
        self.waiting = self.storage = None  # checkpoints are slow, and only `move` needs them
        self.assemble()

    async def move(self):
        checkpoint = self.workflow.get_last_checkpoint_id()
        await super().move()
        self.checkpoint = checkpoint


class Tools:
    """A lone agent that has the others as tools."""

    def build(self):
        team = (agent(self.model, name, tools=[self.pay]) for name in self.routes[self.first])
        tools = [each.as_tool(name=f"ask_{each.name}") for each in team]
        self.agent = watch(agent(self.model, self.first, tools=tools), **self.watch)
        self.session = self.agent.create_session()

    async def say(self, text):
        return await self.agent.run(text, session=self.session)

    async def restart(self):
        self.session = self.agent.create_session()


class PoolAlone:
    """Only the desk's pool, run as an agent with a session."""

    def build(self):
        members = [agent(self.model, name, tools=[self.pay]) for name in ("ada", "bo")]
        self.agent = Pool("refunds", members, **self.pool)
        self.session = getattr(self, "session", None) or self.agent.create_session()

    async def say(self, text):
        response = await self.agent.run(text, session=self.session)
        return [(message.author_name, message.text) for message in response.messages]

    async def restart(self):
        self.session = self.agent.create_session()

    async def move(self):
        self.session = type(self.session).from_dict(self.session.to_dict())
        await super().move()


def agent_framework_group_chat(model, **options):
    solver = Pool("solver", [agent(model, "ada"), agent(model, "bo")], **options)
    return lambda task: group_chat(solver).build().run(message_of(task))


def agent_framework_handoffs(model, stream=False, **options):
    solver = Pool("ada", [agent(model, "ada"), agent(model, "bo")], **options)
    everyone = {"triage": agent(model, "triage"), "ada": solver}
    builder = handoffs(everyone, {"triage": ["ada"], "ada": ["triage"]})
    return lambda task: events_of(builder.build(), stream=stream, message=message_of(task))


def agent_framework_handoffs_streamed(model, **options):
    return agent_framework_handoffs(model, stream=True, **options)


WITH_HANDOFFS = [agent_framework_handoffs, agent_framework_handoffs_streamed]
ALL = [agent_framework_group_chat, *WITH_HANDOFFS]
