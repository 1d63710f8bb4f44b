"""One run of a node, or of a pool's member in it: what its models and tools do."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import ToolMessage
from langchain_core.outputs import LLMResult
from langchain_core.runnables import Runnable, RunnableConfig
from langchain_core.runnables.config import var_child_runnable_config
from langchain_core.tracers.context import register_configure_hook
from langgraph.constants import TAG_NOSTREAM
from langgraph.errors import GraphBubbleUp, ParentCommand

from cadmas._coroutines import is_blocking
from cadmas._errors import never_raises
from cadmas._model_usage import estimate_usage, read_usage
from cadmas._specialists import is_transfer
from cadmas._text import as_json, text_of
from cadmas._turn import Turn
from cadmas.langgraph._agents import DESTINATION
from cadmas.langgraph._layout import Layout, layout_of
from cadmas.langgraph._state import Output, hosted_calls, targets_of

if TYPE_CHECKING:
    from cadmas.langgraph._run import GraphRun

# LangChain adds this variable's value to the callbacks of every model and tool.
current: ContextVar["NodeRun | None"] = ContextVar("cadmas_langgraph_node", default=None)
register_configure_hook(current, inheritable=True)


@contextmanager
def running_as(node: "NodeRun | None", config: RunnableConfig | None) -> Iterator[None]:
    """Set what the models and tools that are called inherit."""
    tokens = current.set(node), var_child_runnable_config.set(config)
    try:
        yield
    finally:
        current.reset(tokens[0])
        var_child_runnable_config.reset(tokens[1])


def outside_the_graph() -> AbstractContextManager[None]:
    """Keep a judge's own model calls out of the graph's stream, checkpoints and costs."""
    return running_as(None, None)


def unstreamed(config: RunnableConfig) -> RunnableConfig:
    """Return a config under which a model's tokens stay out of the graph's stream."""
    return {**config, "tags": [*config.get("tags", ()), TAG_NOSTREAM]}


async def invoke(runnable: Runnable[Any, Any], state: Any, config: Any, **options: Any) -> Any:
    """Run something in the way that its graph is run, with `invoke` or with `ainvoke`."""
    if is_blocking():
        return runnable.invoke(state, config, **options)
    return await runnable.ainvoke(state, config, **options)


@dataclass(frozen=True)
class ToolRun:
    name: str
    arguments: str
    # Whether its name or metadata says that it is for nothing but a handoff.
    is_handoff: bool


class NodeRun(BaseCallbackHandler):
    """A node is an agent once it calls a model or a tool, or speaks, and then has a `turn`.

    One that is `serving` runs the tool calls of the agent before it, and shares that one's turn.
    A `member` is one attempt of the pool that the node is.
    """

    run_inline = True
    ignore_chain = True

    def __init__(self, run: "GraphRun", name: str, state: Any) -> None:
        self.run, self.name, self.state = run, name, state
        self.turn: Turn | None = None
        # The graph that its agent is, if it is one.
        self.agent: Layout | None = layout_of(run.layout.subgraphs.get(name))
        self.serving = self.resumed = self.member = False
        # Whether a team or a pool inside it has reported its reply, and whether it has used a tool.
        self.reported = self.acted = False
        # The tools that the latest model call was given, in its provider's format.
        self.model_tools: object = None
        self.tools: dict[UUID, ToolRun] = {}
        # What it returned, and its agent's words if that was a command to go elsewhere.
        self.returned: Any = None
        self.said = ""
        self._calls: dict[UUID, tuple[object, object]] = {}

    @contextmanager
    def running(self, config: RunnableConfig) -> Iterator[None]:
        """Run the node's code, which must leave what it returns in `returned`."""
        try:
            with running_as(self, config), self.run.recorder.active(self.turn):
                yield
        except ParentCommand as command:  # a handoff from inside a subgraph
            self.returned = command
        except BaseException as error:
            with never_raises(), self.run.lock:
                self.returned = self.run.stopped(self, error)
            if not self.returned:
                raise
            return
        with never_raises(), self.run.lock:
            self.run.leave(self, Output(self.state, self.returned))

    def result(self) -> Any:
        if isinstance(self.returned, ParentCommand):
            raise self.returned
        return self.returned

    def tool_running(self, config: RunnableConfig) -> ToolRun | None:
        """Return the tool that is running the code with this config, if any is."""
        parent = getattr(config.get("callbacks"), "parent_run_id", None)
        return self.tools.get(parent) or next(iter(list(self.tools.values())), None)  # type: ignore[arg-type]

    @contextmanager
    def _noting(self) -> Iterator[bool]:
        """Say whether an event is this node's. That of a run nested in it is also sent here."""
        with never_raises(), self.run.lock:
            yield current.get() is self

    def on_chat_model_start(self, *given: Any, **details: Any) -> None:
        with self._noting() as mine:
            if not mine:
                return
            model = (details.get("metadata") or {}).get("ls_model_name")
            self._calls[details["run_id"]] = given[1], model
            if not self.tools:
                self.model_tools = (details.get("invocation_params") or {}).get("tools")
                if self.serving or not self.turn:
                    self.run.begin(self)

    on_llm_start = on_chat_model_start

    def on_llm_end(self, response: LLMResult, *, run_id: UUID, **_: Any) -> None:
        with self._noting():
            if not (self.turn and run_id in self._calls):
                return
            prompt, model = self._calls.pop(run_id)
            for first, *_others in response.generations:
                message = getattr(first, "message", None)
                usage = getattr(message, "usage_metadata", None) or {}
                if usage.get("total_cost") != 0:  # which marks a reply from a cache
                    self.turn.used(read_usage(usage) or estimate_usage(prompt, first.text), model)
                for name, arguments in hosted_calls(message) if message else ():
                    self.turn.tool(name, arguments)

    def on_tool_start(
        self, serialized: dict[str, Any], input_str: str, *, run_id: UUID, **details: Any
    ) -> None:
        with self._noting() as mine:
            if not mine:
                return
            if not (self.serving or self.turn):
                self.run.begin(self)
            name, inputs = serialized.get("name", ""), details.get("inputs")
            names_a_node = is_transfer(name) and any(n in name for n in self.run.layout.names)
            self.tools[run_id] = ToolRun(
                name,
                input_str if inputs is None else as_json(inputs),
                names_a_node or DESTINATION in (details.get("metadata") or ()),
            )

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        with self._noting():
            tool = self.tools.pop(run_id, None)
            if tool and not (tool.is_handoff or (targets_of(output) and is_transfer(tool.name))):
                self.used_tool(tool.name, tool.arguments, output)

    def on_tool_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        with self._noting():
            tool = self.tools.pop(run_id, None)
            if tool and not isinstance(error, GraphBubbleUp):
                self.used_tool(tool.name, tool.arguments, repr(error))

    def used_tool(self, name: str, arguments: str, output: object) -> None:
        self.acted = True
        output = output.content if isinstance(output, ToolMessage) else output
        text = text_of(output) or ("" if output is None else text_of(str(output)))
        if self.turn:
            self.run.recorder.turn(self.turn.agent)  # a call has stopped its clock
            self.turn.tool(name, arguments, text)
        else:  # the agent that asked for it spoke in an earlier run
            self.run.unclaimed.append((name, arguments, text))
