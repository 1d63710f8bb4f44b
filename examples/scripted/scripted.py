"""What the framework examples share: tasks, a grader, and a model that needs no key.

The model is a local OpenAI-compatible server with scripted replies. To use a
real one, set OPENAI_BASE_URL, OPENAI_API_KEY, MODEL_A and MODEL_B.
"""

import json
import os
import re
import threading
from collections import Counter
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]

MODEL_A = os.environ.get("MODEL_A", "good-at-code")
MODEL_B = os.environ.get("MODEL_B", "good-at-math")
API_KEY = os.environ.get("OPENAI_API_KEY") or "none"
TASKS = int(os.environ.get("TASKS", "60"))


def tasks(count: int = TASKS) -> Iterator[str]:
    """Yield code and math questions in turn."""
    for n in range(count):
        if n % 2:
            yield f"Solve the equation x - {n} = 7. Reply with the number alone."
        else:
            yield f"What does the Python function call len([0] * ({n} + 7)) return? Be brief."


def kind(task: str) -> str:
    return "code" if "Python" in task else "math"


def solution(task: str) -> str:
    return str(int(re.findall(r"\d+", task)[-2]) + 7)


def correct(task: str, answer: str) -> bool:
    return re.findall(r"\d+", answer)[-1:] == [solution(task)]


def opposite_strengths(request: Json) -> Json:
    """Hand off if there is a tool for it. Otherwise be right at the model's own subject."""
    if request.get("tools"):
        return calling(request["tools"][0]["function"]["name"])
    task = next(m["content"] for m in reversed(request["messages"]) if "7" in str(m["content"]))
    return {"content": solution(task) if kind(task) in request["model"] else "I do not know."}


def calling(*tools: str, arguments: str = "{}", content: str | None = None) -> Json:
    """Return a reply that calls tools."""
    calls = [
        {
            "id": os.urandom(6).hex(),
            "type": "function",
            "function": {"name": tool, "arguments": arguments},
        }
        for tool in tools
    ]
    return {"content": content, "tool_calls": calls}


class Model(ThreadingHTTPServer):
    """Answers chat completions with script(request).

    That is a message, an HTTP status to fail with, or a `status` together with an `error`.
    """

    request_queue_size = 128

    def __init__(self, script: Callable[[Json], Json | int]) -> None:
        super().__init__(("127.0.0.1", 0), _Completions)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Completions(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.script(request)
        if isinstance(reply, int):
            self._send(reply, "application/json", json.dumps({"error": {"message": "scripted"}}))
            return
        if "error" in reply:
            error = json.dumps({"error": reply["error"]})
            if reply["status"] == 200:
                self._send(200, "text/event-stream", f"data: {error}\n\n")
            else:
                self._send(reply["status"], "application/json", error)
            return
        message = {"role": "assistant", **reply}
        calls = [{**call, "index": i} for i, call in enumerate(reply.get("tool_calls", ()))]
        choice: Json = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
        usage = {"prompt_tokens": 20, "completion_tokens": 5, "total_tokens": 25}
        body = {"id": "scripted", "created": 0, "model": request["model"], "usage": usage}
        if request.get("stream"):
            choice["delta"] = {**message, "tool_calls": calls or None}
            chunk = json.dumps({**body, "object": "chat.completion.chunk", "choices": [choice]})
            self._send(200, "text/event-stream", f"data: {chunk}\n\ndata: [DONE]\n\n")
        else:
            whole = {
                **body,
                "object": "chat.completion",
                "choices": [{**choice, "message": message}],
            }
            self._send(200, "application/json", json.dumps(whole))

    def _send(self, status: int, content_type: str, body: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass


def endpoint() -> str:
    """Return OPENAI_BASE_URL, or start the scripted model."""
    return os.environ.get("OPENAI_BASE_URL") or Model(opposite_strengths).url


class Tally:
    """Prints who was given which kind of task, ten tasks to a line."""

    def __init__(self) -> None:
        self._done = self._right = 0
        self._routes: Counter[str] = Counter()

    def add(self, task: str, agent: str, answer: str) -> None:
        self._done += 1
        self._right += correct(task, answer)
        self._routes[f"{kind(task)} -> {agent}"] += 1
        if self._done % 10 == 0 or self._done == TASKS:
            size = self._routes.total()
            routes = ", ".join(f"{route} {n}" for route, n in sorted(self._routes.items()))
            first = self._done - size + 1
            print(f"tasks {first:3}-{self._done:<3} {self._right:2}/{size} right  {routes}")
            self._right, self._routes = 0, Counter()
