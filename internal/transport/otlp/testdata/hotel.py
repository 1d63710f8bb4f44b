"""A hotel's desks in seven frameworks, with a scripted model and no line of Cadmas.

Usage: hotel.py FRAMEWORK MODE [OPTION...]

It prints its spans as OTLP JSON, or sends them to OTEL_EXPORTER_OTLP_ENDPOINT. The
recordings beside it are named after their arguments, and examples/traces.jsonl is that
of `adk handoffs`. MODE is handoffs or tools. The options are `stream`, `blind`, which
leaves out message content, and a few that only one framework has.

There are two wrong turns: bookings for billing in h2, and housekeeping for bookings in h5.
"""

import asyncio
import base64
import json
import os
import sys
from contextlib import contextmanager
from functools import reduce
from operator import or_
from pathlib import Path

from google.protobuf.json_format import MessageToDict
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult

sys.path.append(str(Path(__file__).resolve().parents[4] / "examples" / "scripted"))
import scripted

FRAMEWORK, MODE, *OPTIONS = sys.argv[1:]
STREAM, BLIND = "stream" in OPTIONS, "blind" in OPTIONS


def correct_bill(detail: str) -> str:
    """Take a charge off a guest's bill."""
    return "The charge is removed."


def reserve(detail: str) -> str:
    """Reserve a room."""
    return "Reserved as 7731."


def send_staff(detail: str) -> str:
    """Send someone to a room."""
    return "Someone is on the way."


DESKS = {"billing": correct_bill, "bookings": reserve, "housekeeping": send_staff}
ABOUT = {
    "reception": "Finds the right desk for each guest.",
    "billing": "Explains and corrects bills.",
    "bookings": "Reserves and changes rooms.",
    "housekeeping": "Cleans rooms and brings supplies.",
}

# A message goes to each desk in turn. A desk works (True) or not, and then has its say.
CHATS = {
    "h1": [("Could we have two more towels in room 12?", [("housekeeping", True, "They are on their way.")])],
    "h2": [("My bill shows a minibar charge that I never made.", [("bookings", False, None), ("billing", True, "I have taken it off.")])],
    "h3": [
        ("I need a double room for the 3rd of May.", [("bookings", True, "It is reserved.")]),
        ("Also, the sheets in room 40 need changing.", [("housekeeping", True, "Someone is coming up.")]),
    ],
    "h4": [("Remove the parking fee, and send up some soap.", [("billing", True, "The fee is gone."), ("housekeeping", True, "The soap is coming.")])],
    "h5": [
        ("Good evening!", [("reception", False, "Good evening! What can I do for you?")]),
        ("I'd like to stay two more nights in my room.", [("housekeeping", False, "How lovely to hear! A colleague of mine will be glad to arrange that."), ("bookings", True, "You are booked until Sunday.")]),
        ("Wonderful, thanks.", [(None, False, "You are welcome.")]),
    ],
    "h6": [
        ("I think I paid for breakfast twice.", [("billing", False, "On which day was that?")]),
        ("On Tuesday.", [("billing", True, "One of the two is refunded.")]),
    ],
}  # fmt: skip

moves = []  # what the model does next: its words, a tool or a desk, and the argument


def plan(text, visits, holder):
    """Script the model for one message, and return who has the guest afterwards."""
    for n, (named, works, words) in enumerate(visits):
        desk, last = named or holder, n == len(visits) - 1
        if MODE == "tools":
            if desk != "reception":
                task = text if len(visits) == 1 or not visits[0][1] else text.split(", and ")[n]
                moves.append((None, desk, f"The guest says: {task}"))
                moves.extend([(None, DESKS[desk].__name__, "as asked")] * works)
                moves.append((words or "That is not something that I can do.", None, None))
            moves.extend([(words, None, None)] * last)
            continue
        if desk != holder:
            said = visits[n - 1][2] if n else None
            if holder != "reception":
                moves.append((said, "reception", text))
                said = None
            moves.append((said, desk, text))
        moves.extend([(None, DESKS[desk].__name__, "as asked")] if works else [])
        moves.extend([(words, None, None)] * last)
        holder = desk
    return holder


def act(tools):
    """Return the next move as words, a tool's name and its arguments."""
    words, target, argument = moves.pop(0)
    if target is None:
        return words, None, None
    name = next((name for name in tools if target in name.lower()), None)
    name = name or next(name for name in tools if name.endswith("_to_agent"))
    return words, name, {key: target if key == "agent_name" else argument for key in tools[name]}


def reply(request):
    if "Is this on topic" in str(request["messages"][0]):
        return {"content": "yes"}
    functions = [tool["function"] for tool in request.get("tools", ())]
    if request["messages"][-1]["role"] == "tool":
        called = request["messages"][-2].get("tool_calls") or [{"function": {"name": ""}}]
        if called[0]["function"]["name"] == "handoff_to_agent":  # Strands asks once more
            return {"content": "I have passed that on."}
    words, name, arguments = act(
        {f["name"]: f["parameters"].get("required", []) for f in functions}
    )
    if name is None:
        return {"content": words}
    return scripted.calling(name, arguments=json.dumps(arguments), content=words)


def peers(name):
    return list(DESKS) if name == "reception" else ["reception"]


def tools_of(name):
    return [DESKS[name]] if name in DESKS else []


def prompt(name):
    return f"You are a hotel's {name}. {ABOUT[name]}"


@contextmanager
def using(session):
    from openinference.instrumentation import using_session

    with using_session(session):
        yield


def openinference(instrumentor):
    from openinference.instrumentation import TraceConfig

    instrumentor().instrument(config=TraceConfig(hide_inputs=BLIND, hide_outputs=BLIND))


def adk(session):
    if "legacy" in OPTIONS:
        os.environ["ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN"] = "1"
        os.environ["ADK_CAPTURE_MESSAGE_CONTENT_IN_SPANS"] = str(not BLIND)
    elif not BLIND:
        os.environ["OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"] = "SPAN_ONLY"
    from google.adk.agents import Agent
    from google.adk.models import BaseLlm, LlmResponse
    from google.adk.runners import InMemoryRunner
    from google.adk.tools.agent_tool import AgentTool
    from google.genai import types

    class Model(BaseLlm):
        async def generate_content_async(self, llm_request, stream=False):
            keys = {"transfer_to_agent": ["agent_name"], **{desk: ["request"] for desk in DESKS}}
            words, name, arguments = act(
                {n: keys.get(n, ["detail"]) for n in llm_request.tools_dict}
            )
            parts = [types.Part(text=words)] if words else []
            parts += [types.Part.from_function_call(name=name, args=arguments)] if name else []
            usage = types.GenerateContentResponseUsageMetadata(
                prompt_token_count=20, candidates_token_count=5
            )
            yield LlmResponse(
                content=types.Content(role="model", parts=parts), usage_metadata=usage
            )

    def agent(name, **more):
        return Agent(
            name=name,
            model=Model(model="scripted"),
            description=ABOUT[name],
            instruction=prompt(name),
            **more,
        )

    desks = [agent(name, tools=tools_of(name)) for name in DESKS]
    team = {"tools": [AgentTool(d) for d in desks]} if MODE == "tools" else {"sub_agents": desks}
    runner = InMemoryRunner(agent("reception", **team))
    runner.auto_create_session = True

    async def say(text):
        message = types.Content(role="user", parts=[types.Part(text=text)])
        async for _ in runner.run_async(user_id="guest", session_id=session, new_message=message):
            pass

    return say


def pydantic(session):
    from pydantic_ai import Agent, InstrumentationSettings, Tool
    from pydantic_ai.models.openai import OpenAIChatModel

    Agent.instrument_all(InstrumentationSettings(include_content=not BLIND))
    model, history = OpenAIChatModel("scripted"), []

    def ask(name):
        desk = Agent(model, name=name, instructions=prompt(name), tools=tools_of(name))

        async def call(request: str) -> str:
            return (await desk.run(request)).output

        return Tool(call, name=f"ask_{name}", description=ABOUT[name])

    reception = Agent(
        model, name="reception", instructions=prompt("reception"), tools=map(ask, DESKS)
    )

    async def say(text):
        if STREAM:
            async with reception.run_stream(
                text, message_history=history, conversation_id=session
            ) as result:
                await result.get_output()
        else:
            result = await reception.run(text, message_history=history, conversation_id=session)
        history[:] = result.all_messages()

    return say


def strands(session):
    opt_in = ["gen_ai_latest_experimental", "gen_ai_tool_definitions"] * ("latest" in OPTIONS)
    os.environ["OTEL_SEMCONV_STABILITY_OPT_IN"] = ",".join(
        opt_in + ["gen_ai_unredacted_attributes="] * BLIND
    )
    from strands import Agent, tool
    from strands.models.openai import OpenAIModel
    from strands.multiagent import Swarm

    def agent(name, tools, **more):
        model = OpenAIModel(model_id="scripted")
        return Agent(
            model,
            name=name,
            description=ABOUT[name],
            system_prompt=prompt(name),
            tools=tools,
            callback_handler=None,
            **more,
        )

    desks = [agent(name, [tool(DESKS[name])]) for name in DESKS]
    marks = {"session.id": session}
    if MODE == "tools":
        return agent(
            "reception", [desk.as_tool() for desk in desks], trace_attributes=marks
        ).invoke_async
    return Swarm([agent("reception", []), *desks], trace_attributes=marks).invoke_async


def framework(session):
    from agent_framework import Agent
    from agent_framework.observability import enable_instrumentation
    from agent_framework.openai import OpenAIChatCompletionClient
    from agent_framework.orchestrations import HandoffBuilder

    enable_instrumentation(enable_sensitive_data=not BLIND)

    def agent(name, tools):
        client = OpenAIChatCompletionClient(model="scripted")
        return Agent(
            client,
            prompt(name),
            name=name,
            description=ABOUT[name],
            tools=tools,
            require_per_service_call_history_persistence=MODE != "tools",
        )

    everyone, waiting = {name: agent(name, tools_of(name)) for name in ABOUT}, []
    if MODE == "tools":
        team = agent("reception", [everyone[name].as_tool() for name in DESKS])
        thread = team.create_session()
    else:
        builder = HandoffBuilder(participants=list(everyone.values()))
        for name, source in everyone.items():
            builder.add_handoff(source, [everyone[peer] for peer in peers(name)])
        team = builder.with_start_agent(everyone["reception"]).build()

    async def say(text):
        from agent_framework.orchestrations import HandoffAgentUserRequest as Request

        with trace.get_tracer("hotel").start_as_current_span(
            "chat", attributes={"session.id": session}
        ):
            if MODE == "tools":
                run = team.run(text, session=thread, stream=STREAM)
            elif waiting:
                run = team.run(
                    responses={waiting[0].request_id: Request.create_response(text)}, stream=STREAM
                )
            else:
                run = team.run(text, stream=STREAM)
            result = await (run.get_final_response() if STREAM else run)
            if MODE != "tools":
                waiting[:] = result.get_request_info_events()

    return say


def agents(session):
    import agents as sdk
    from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    sdk.set_default_openai_api("chat_completions")
    openinference(OpenAIAgentsInstrumentor)
    guard = sdk.Agent("Topic Guardrail", instructions="Is this on topic?")

    @sdk.input_guardrail
    async def on_topic(context, agent, message):
        return sdk.GuardrailFunctionOutput(
            (await sdk.Runner.run(guard, message)).final_output, False
        )

    def agent(name):
        tools = [sdk.function_tool(f) for f in tools_of(name)]
        return sdk.Agent(
            name.title() + " Desk",
            ABOUT[name],
            tools,
            model="scripted",
            instructions=prompt(name),
            input_guardrails=[on_topic],
        )

    everyone = {name: agent(name) for name in ABOUT}
    for name, one in everyone.items():
        one.input_guardrails = one.input_guardrails[: MODE != "tools" or name == "reception"]
        if MODE != "tools":
            one.handoffs = [everyone[peer] for peer in peers(name)]
        elif name == "reception":
            one.tools = [everyone[desk].as_tool(f"ask_{desk}", ABOUT[desk]) for desk in DESKS]
    holder, history = everyone["reception"], []

    async def say(text):
        nonlocal holder, history
        with using(session):
            run = (sdk.Runner.run_streamed if STREAM else sdk.Runner.run)(
                holder, [*history, {"role": "user", "content": text}]
            )
            result = run if STREAM else await run
            if STREAM:
                async for _ in run.stream_events():
                    pass
        holder, history = result.last_agent, result.to_input_list()

    return say


def langgraph(session):
    from langchain.agents import create_agent
    from langchain_core.tools import tool
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph_supervisor import create_supervisor
    from langgraph_swarm import create_handoff_tool, create_swarm
    from openinference.instrumentation.langchain import LangChainInstrumentor

    openinference(LangChainInstrumentor)
    model = ChatOpenAI(model="scripted", streaming=STREAM, stream_usage=True)

    def agent(name, tools=(), **more):
        return create_agent(
            model, [*tools_of(name), *tools], system_prompt=prompt(name), name=name, **more
        )

    def ask(name):
        @tool(f"ask_{name}", description=ABOUT[name])
        def call(request: str) -> str:
            return agent(name).invoke({"messages": [("user", request)]})["messages"][-1].text

        return call

    if "supervisor" in OPTIONS:
        graph = create_supervisor(
            [agent(name) for name in DESKS], model=model, supervisor_name="reception"
        ).compile(InMemorySaver())
    elif MODE == "tools":
        graph = agent("reception", map(ask, DESKS), checkpointer=InMemorySaver())
    else:
        everyone = [
            agent(name, [create_handoff_tool(agent_name=peer) for peer in peers(name)])
            for name in ABOUT
        ]
        graph = create_swarm(everyone, default_active_agent="reception").compile(InMemorySaver())

    async def say(text):
        graph.invoke({"messages": [("user", text)]}, {"configurable": {"thread_id": session}})

    return say


def autogen(session):
    from autogen_agentchat.agents import AssistantAgent
    from autogen_agentchat.conditions import TextMessageTermination
    from autogen_agentchat.messages import HandoffMessage
    from autogen_agentchat.teams import Swarm
    from autogen_agentchat.tools import AgentTool
    from autogen_ext.models.openai import OpenAIChatCompletionClient
    from openinference.instrumentation.autogen_agentchat import AutogenAgentChatInstrumentor
    from openinference.instrumentation.openai import OpenAIInstrumentor

    openinference(AutogenAgentChatInstrumentor if "agentchat" in OPTIONS else OpenAIInstrumentor)
    can = {"vision": False, "function_calling": True, "json_output": False, "family": "unknown"}
    can["structured_output"] = False
    model, holder = OpenAIChatCompletionClient(model="scripted", model_info=can), None

    def agent(name, tools, **more):
        return AssistantAgent(
            name,
            model,
            tools=tools,
            description=ABOUT[name],
            system_message=prompt(name),
            max_tool_iterations=5,
            model_client_stream=STREAM,
            **more,
        )

    if MODE == "tools":
        team = agent("reception", [AgentTool(agent(name, tools_of(name))) for name in DESKS])
    else:
        everyone = [agent(name, tools_of(name), handoffs=peers(name)) for name in ABOUT]
        team = Swarm(
            everyone, termination_condition=reduce(or_, map(TextMessageTermination, ABOUT))
        )

    async def say(text):
        nonlocal holder
        with using(session):
            task = (
                HandoffMessage(source="user", target=holder, content=text)
                if holder and MODE != "tools"
                else text
            )
            holder = (await team.run(task=task)).messages[-1].source

    return say


BULK = {"input.value", "output.value", "message", "message_context"}


def bulky(span):
    """Tell the spans that only repeat a whole graph's or team's state."""
    return span["name"].startswith("autogen ") or {"stringValue": "CHAIN"} in [
        a["value"] for a in span.get("attributes", ())
    ]


class Printer(SpanExporter):
    def export(self, spans):
        request = MessageToDict(encode_spans(spans), use_integers_for_enums=True)
        for resource in request["resourceSpans"]:
            for span in (span for scope in resource["scopeSpans"] for span in scope["spans"]):
                span.pop("links", None)
                if bulky(span):
                    span["attributes"] = [a for a in span["attributes"] if a["key"] not in BULK]
                for key in {"traceId", "spanId", "parentSpanId"} & span.keys():
                    span[key] = base64.b64decode(span[key]).hex()
                for event in span.get("events", ()):  # a stack trace has this machine's paths
                    event["attributes"] = [
                        a for a in event.get("attributes", ()) if a["key"] != "exception.stacktrace"
                    ]
        print(json.dumps(request, separators=(",", ":")))
        return SpanExportResult.SUCCESS


async def main():
    os.environ.update(
        OPENAI_BASE_URL=scripted.Model(reply).url, OPENAI_API_KEY="none", PYDANTIC_AI_NO_BANNER="1"
    )
    provider = TracerProvider(resource=Resource.create({"service.name": "hotel"}))
    exporter = OTLPSpanExporter() if "OTEL_EXPORTER_OTLP_ENDPOINT" in os.environ else Printer()
    provider.add_span_processor(BatchSpanProcessor(exporter, max_export_batch_size=16))
    trace.set_tracer_provider(provider)
    for session, messages in CHATS.items():
        say, holder = globals()[FRAMEWORK](session), "reception"
        for text, visits in messages:
            holder = plan(text, visits, holder)
            if FRAMEWORK == "strands":  # its swarm starts each task at the first agent
                holder = "reception"
            await say(text)
            assert not moves, (session, text, moves)
    provider.shutdown()


asyncio.run(main())
