"""Algorithm 1 from a task to judged subtasks to changed beliefs.

The agents are simulated: each gives a fixed answer. The tagger, the judges and their sandbox are
real. In this folder, run `sidecar serve --config cadmas.yaml`, and then `python3 run.py`.
"""

import json
import os
import urllib.request
from typing import Any

URL = os.environ.get("CADMAS_URL", "http://127.0.0.1:7480")
ROUNDS = 5

TASK = """Prepare the launch page.
1. Write a Python function slug(title) that makes a URL slug
2. How many seconds are there in 3 days and 2 hours?"""

# The coder overrates itself, which the sidecar has to find out.
AGENTS = {
    "generalist": {"skills": ["*"], "confidence": 0.6},
    "coder": {"skills": ["code"], "confidence": 0.9},
    "analyst": {"skills": ["math"], "confidence": 0.8},
}
ANSWERS = {
    ("coder", "code"): "```python\ndef slug(t):\n    return t.lower().replace(' ', '-')\n```",
    ("generalist", "code"): (
        "```python\nimport re\ndef slug(t):\n    return '-'.join(re.findall(r'\\w+', t.lower()))\n```"
    ),
    ("analyst", "math"): "74 hours are 266400 seconds.",
    ("generalist", "math"): "About 260000.",
}


def call(method: str, path: str, body: object = None) -> Any:
    """Send one request to the sidecar, and return its answer."""
    data = None if body is None else json.dumps(body).encode()
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(URL + path, data, headers, method=method)
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def main() -> None:
    """Hand out the same task several times, and show what the sidecar learns."""
    print("The agents are simulated; their results are really judged.")
    for name, agent in AGENTS.items():
        call("PUT", f"/v1/agents/{name}", agent)
    for number in range(1, ROUNDS + 1):
        plan = call("POST", "/v1/tasks", {"task": {"text": TASK, "skill": "planning"}})
        print(f"\nround {number}: {plan['entry']['agent']} takes the task")
        for subtask in plan["subtasks"]:
            agent, skill = subtask["agent"], subtask["skill"]
            result = {"text": ANSWERS[agent, skill]}
            outcome = {"decision_id": subtask["id"], "result": result, "wait": True}
            receipt = call("POST", "/v1/outcomes", outcome)
            before, after = (receipt["credits"][0][when]["mean"] for when in ("before", "after"))
            print(
                f"  {skill} goes to {agent} ({subtask['reason']}): "
                f"judged {receipt['score']}, belief {before:.2f} -> {after:.2f}"
            )


if __name__ == "__main__":
    main()
