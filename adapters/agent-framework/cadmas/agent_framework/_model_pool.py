"""Several chat clients, presented to an agent as one."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from typing import Any

from typing_extensions import Self, Unpack

from agent_framework import (
    BaseChatClient,
    ChatMiddlewareLayer,
    ChatResponse,
    Content,
    FunctionInvocationLayer,
    Message,
    SupportsChatGetResponse,
)
from cadmas._model_pool import ModelRouter, by_name
from cadmas._model_prompt import Attempt, Completion, Prompt, ToolCall
from cadmas._model_usage import read_usage
from cadmas._openai import needs_of
from cadmas._options import ModelOptions
from cadmas._text import as_json
from cadmas.agent_framework._messages import contents_of, history_of, is_hosted_call
from cadmas.agent_framework._streams import Items, items_of, reply_of

ChatClient = SupportsChatGetResponse[Any]


class ModelPool(FunctionInvocationLayer[Any], ChatMiddlewareLayer[Any], BaseChatClient[Any]):
    """A chat client that gives each job to the best of `models`.

    The first is the one the program would use anyway: it answers in shadow mode and while
    the sidecar is down. The pool calls the tools itself, with that client's settings.
    """

    def __init__(
        self,
        models: Sequence[ChatClient] | Mapping[str, ChatClient],
        **options: Unpack[ModelOptions],
    ) -> None:
        self._models = by_name(models, lambda client: getattr(client, "model", None))
        _check(self._models)
        listed = {name: getattr(client, "model", None) for name, client in self._models.items()}
        self._router = ModelRouter(listed, options)
        self._opened = AsyncExitStack()
        first = next(iter(self._models.values()))
        super().__init__(
            middleware=getattr(first, "function_middleware", None),
            function_invocation_configuration=getattr(
                first, "function_invocation_configuration", None
            ),
        )

    async def __aenter__(self) -> Self:
        for client in self._models.values():
            if isinstance(client, AbstractAsyncContextManager):
                await self._opened.enter_async_context(client)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._opened.aclose()

    def _inner_get_response(
        self, *, messages: Sequence[Message], stream: bool, options: Mapping[str, Any], **rest: Any
    ) -> Any:
        def invoke(attempt: Attempt) -> Items:
            client = self._models[attempt.model]
            return items_of(lambda: _call_once(client, attempt.messages, stream, options, rest))

        # A history that the program has its provider keep is out of any other's reach.
        stored = options.get("store") or options.get("conversation_id")
        prompt = Prompt(
            history_of(messages),
            _needs(messages, options),
            among=list(self._models)[:1] if stored else (),
            messages=messages,
            translate=lambda said, _: list(filter(None, map(_translated, said))),
            instructions=options.get("instructions"),
        )
        items = self._router.stream(prompt, invoke, _read, _shows)
        return reply_of(items, stream=stream, kind=ChatResponse)


def _check(models: Mapping[str, ChatClient]) -> None:
    for client in models.values():
        if not isinstance(client, SupportsChatGetResponse):
            raise TypeError(f"a pool's models must be chat clients, not {type(client).__name__}")
    around_tools = (getattr(client, "function_middleware", ()) for client in models.values())
    if len({tuple(map(type, middleware)) for middleware in around_tools}) > 1:
        raise ValueError(
            "the pool calls the tools for all its clients, so they need the same function"
            " middleware; give it to the agent instead"
        )


def _call_once(
    client: Any,
    messages: Sequence[Message],
    stream: bool,
    options: Mapping[str, Any],
    rest: Mapping[str, Any],
) -> Any:
    """Call a client's model, through its chat middleware but not its loop of tool calls."""
    options = {name: value for name, value in options.items() if name != "model"}
    if getattr(client, "STORES_BY_DEFAULT", False):  # the next job may go to another service
        options.setdefault("store", False)
    if isinstance(client, FunctionInvocationLayer):
        client = super(FunctionInvocationLayer, client)
    return client.get_response(list(messages), stream=stream, options=options, client_kwargs=rest)


def _needs(messages: Sequence[Message], options: Mapping[str, Any]) -> set[str]:
    media = [
        {"type": c.media_type.partition("/")[0]} for c in contents_of(messages) if c.media_type
    ]
    return needs_of([media], tools=options.get("tools"), structured=options.get("response_format"))


def _translated(message: Message) -> Message | None:
    private = (c.type == "text_reasoning" or c.additional_properties for c in message.contents)
    if message.role != "assistant" or not any(private):
        return message
    contents = [_plain(content) for content in message.contents if content.type != "text_reasoning"]
    return Message("assistant", contents, author_name=message.author_name) if contents else None


def _plain(content: Content) -> Content:
    if content.type == "function_call" and content.call_id and content.name:
        return Content.from_function_call(
            content.call_id, content.name, arguments=content.arguments
        )
    return Content.from_text(content.text or "") if content.type == "text" else content


def _shows(item: Any) -> bool:
    return not isinstance(item, ChatResponse) and any(
        content.text or content.type not in ("text", "usage") for content in item.contents
    )


def _read(items: list[Any]) -> Completion:
    response = items[-1]
    if not isinstance(response, ChatResponse):  # the stream broke off
        response = ChatResponse.from_updates(items)
    contents = list(contents_of(response.messages))
    calls = [content for content in contents if content.type == "function_call"]
    return Completion(
        response.text,
        [
            ToolCall(call.call_id or "", call.name or "", as_json(call.arguments or {}))
            for call in calls
        ],
        read_usage(response.usage_details),
        acted=any(map(is_hosted_call, contents)),
    )
