"""A model server that enforces providers' documented rules, on Chat Completions and Responses.

Each model name is a provider of its own, so it knows nothing of what another has issued.
"""

import json
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

from scripted import calling

# What Gemini documents as the signature of a call that it did not write.
PLACEHOLDERS = ("skip_thought_signature_validator", "context_engineering_is_the_way_to_go")
PROMPT_TOKENS, COMPLETION_TOKENS = 20, 5

_REQUEST_FIELDS = {
    *("model", "messages", "tools", "tool_choice", "parallel_tool_calls", "stream"),
    *("response_format", "temperature", "max_tokens"),
}
_MESSAGE_FIELDS = {"role", "content", "name", "tool_calls", "tool_call_id"}


@dataclass
class Rules:
    reasons: bool = False
    """As OpenAI's Responses: it writes reasoning items, and wants each back with its message."""
    signs: bool = False
    """As Gemini: it signs its tool calls, and wants a signature on each of the current turn."""
    thinks: bool = False
    """As DeepSeek: it wants `reasoning_content` beside each tool call of the current turn."""
    exact: bool = False
    """As Mistral: it refuses any field that it does not know, `stream_options` among them."""
    context: int | None = None
    """How many characters of messages it takes."""
    fault: Callable[[dict], tuple[int, str] | None] = lambda _: None
    """Gives the status and message of any other error. A 200 carries a gateway's error."""
    issued: dict = field(default_factory=dict)


class RefusalError(Exception):
    def __init__(self, status, message, code=None):
        self.status, self.body = status, {"error": {"message": message, "code": code}}


def recite(messages, tools):
    """Call the first tool once for each message, and then repeat all that the user has said."""
    if tools and messages[-1]["role"] == "user":
        return calling(tools[0])
    return {"content": f"Done: {' '.join(m['text'][:30] for m in messages if m['role'] == 'user')}"}


class Provider(ThreadingHTTPServer):
    """Answers as `scripts[model](messages, tool names)`, by default with `recite`.

    `log` has the model and the status of each request.
    """

    def __init__(self, **rules):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.rules, self.scripts, self.log, self.requests = rules, {}, [], []
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def speakers(self):
        return [model for model, status in self.log if status == "ok"]

    @property
    def refusers(self):
        return [model for model, status in self.log if status != "ok"]

    def answer(self, path, request):
        """Return a reply's body, or the events of its stream."""
        rules = self.rules.setdefault(request["model"], Rules())
        if private := [key for key in request if key.startswith("_")]:
            raise RefusalError(400, f"Unrecognized request argument supplied: {private[0]}")
        if fault := rules.fault(request):
            raise RefusalError(*fault, code=429 if fault[0] == 200 else None)
        size = len(json.dumps(request.get("messages") or request.get("input")))
        if rules.context and size > rules.context:
            message = f"This model's maximum context length is {rules.context // 4} tokens."
            raise RefusalError(400, message, "context_length_exceeded")
        tools = [tool.get("function", tool)["name"] for tool in request.get("tools") or ()]
        script = self.scripts.get(request["model"], recite)
        api = _respond if path.endswith("/responses") else _complete
        return api(request, rules, lambda messages: script(messages, tools))


def _issue(rules, prefix, value=True):
    name = f"{prefix}_{uuid4().hex[:12]}"
    rules.issued[name] = value
    return name


def _text(content):
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


def _check_messages(request, rules):
    messages = request["messages"]
    calls = [call for message in messages for call in message.get("tool_calls") or ()]
    if rules.exact:
        unknown = [
            *(request.keys() - _REQUEST_FIELDS),
            *(k for m in messages for k in m.keys() - _MESSAGE_FIELDS if "reason" in k and m[k]),
            *(key for call in calls for key in call.keys() - {"id", "type", "function"}),
        ]
        if unknown:
            raise RefusalError(422, f"Extra inputs are not permitted: {unknown[0]}")
    turn = max((i for i, m in enumerate(messages) if m["role"] == "user"), default=0)
    for message in messages[turn:]:
        for call in (message.get("tool_calls") or ())[:1]:
            signature = call.get("extra_content", {}).get("google", {}).get("thought_signature")
            if rules.signs and not signature:
                raise RefusalError(400, "Function call is missing a thought_signature.")
            if rules.signs and signature not in (*rules.issued, *PLACEHOLDERS):
                raise RefusalError(400, "Corrupted thought signature.")
            if rules.thinks and message.get("reasoning_content") is None:
                raise RefusalError(
                    400, "Missing `reasoning_content` field in the assistant message"
                )


def _complete(request, rules, script):
    _check_messages(request, rules)
    said = [{"role": m["role"], "text": _text(m.get("content"))} for m in request["messages"]]
    message = {"role": "assistant", **script(said)}
    calls = message.get("tool_calls") or []
    if calls and rules.signs:
        calls[0]["extra_content"] = {"google": {"thought_signature": _issue(rules, "sig")}}
    if rules.thinks:
        message["reasoning_content"] = "Let me think."
    choice = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
    body = {"id": uuid4().hex, "created": 0, "model": request["model"]}
    usage = {"prompt_tokens": PROMPT_TOKENS, "completion_tokens": COMPLETION_TOKENS}
    usage["total_tokens"] = PROMPT_TOKENS + COMPLETION_TOKENS
    if not request.get("stream"):
        choices = [choice | {"message": message}]
        return body | {"object": "chat.completion", "choices": choices, "usage": usage}
    delta = message | {"tool_calls": [c | {"index": i} for i, c in enumerate(calls)] or None}
    body["object"] = "chat.completion.chunk"
    chunks = [body | {"choices": [choice | {"delta": delta}]}]
    if (request.get("stream_options") or {}).get("include_usage"):
        chunks.append(body | {"choices": [], "usage": usage})
    return chunks


def _check_items(items, rules):
    ids = [item.get("id") for item in items]
    for item in items:
        name = item.get("id")
        if item.get("type") == "reasoning" and name not in rules.issued:
            if item.get("encrypted_content"):
                message = f"The encrypted content for item {name} could not be verified."
                raise RefusalError(400, message, "invalid_encrypted_content")
            raise RefusalError(404, f"Item with id '{name}' not found.")
        needed = rules.issued.get(name)
        if isinstance(needed, str) and needed not in ids:
            message = f"Item '{name}' was provided without its required 'reasoning' item."
            raise RefusalError(400, message)


def _respond(request, rules, script):
    items = request["input"]
    items = [{"role": "user", "content": items}] if isinstance(items, str) else items
    _check_items(items, rules)
    previous = request.get("previous_response_id")
    if previous and previous not in rules.issued:
        message = f"Previous response with id '{previous}' not found."
        raise RefusalError(400, message, "previous_response_not_found")
    said = [*rules.issued.get(previous, ())]
    said += [{"role": i.get("role", "tool"), "text": _text(i.get("content"))} for i in items]
    reply, output, thought = script(said), [], True
    if rules.reasons:
        thought = _issue(rules, "rs")
        output.append(
            {"type": "reasoning", "id": thought, "summary": [], "encrypted_content": "gAAAA"}
        )
    for call in reply.get("tool_calls") or ():
        ids = {"id": _issue(rules, "fc", thought), "call_id": call["id"]}
        output.append({"type": "function_call", "status": "completed", **ids, **call["function"]})
    if text := reply.get("content"):
        content = [{"type": "output_text", "text": text, "annotations": []}]
        message = {"type": "message", "role": "assistant", "status": "completed"}
        output.append(message | {"id": _issue(rules, "msg", thought), "content": content})
    body = {
        "id": _issue(rules, "resp", [*said, {"role": "assistant", "text": text or ""}]),
        "object": "response",
        "created_at": 0,
        "model": request["model"],
        "status": "completed",
        "output": output,
        "parallel_tool_calls": True,
        "tool_choice": "auto",
        "tools": [],
        "usage": {
            "input_tokens": PROMPT_TOKENS,
            "output_tokens": COMPLETION_TOKENS,
            "total_tokens": PROMPT_TOKENS + COMPLETION_TOKENS,
            "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }
    if not request.get("stream"):
        return body
    return [event | {"sequence_number": n} for n, event in enumerate(_events(body))]


def _events(body):
    yield {"type": "response.created", "response": body | {"output": [], "status": "in_progress"}}
    for index, item in enumerate(body["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        empty = {key: type(item[key])() for key in item.keys() & {"content", "arguments"}}
        yield {"type": "response.output_item.added", "item": item | empty, **at}
        if item["type"] == "message":
            delta = {"delta": item["content"][0]["text"], "content_index": 0, "logprobs": []}
            yield {"type": "response.output_text.delta", **delta, **at}
        elif item["type"] == "function_call":
            delta = {"delta": item["arguments"]}
            yield {"type": "response.function_call_arguments.delta", **delta, **at}
        yield {"type": "response.output_item.done", "item": item, **at}
    yield {"type": "response.completed", "response": body}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        try:
            status, body = 200, self.server.answer(self.path, request)
            self.server.log.append((request["model"], "ok"))
        except RefusalError as refusal:
            status, body = refusal.status, refusal.body
            self.server.log.append((request["model"], status))
        self.send_response(status)
        if status == 200 and request.get("stream"):
            events = body if isinstance(body, list) else [body]
            text = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
            kind, text = "text/event-stream", f"{text}data: [DONE]\n\n"
        else:
            kind, text = "application/json", json.dumps(body)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
