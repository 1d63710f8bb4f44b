"""A LiteLLM model group whose two models are each good at one subject.

Run `sidecar serve`, and then this. config.yaml shows the same for a proxy.
"""

import os
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "scripted"))
os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")  # or the import fetches a file

from litellm.router import Router
from litellm.types.utils import ModelResponse

import cadmas
from cadmas.litellm import decision_id, route
from scripted import API_KEY, MODEL_A, MODEL_B, Tally, correct, endpoint, tasks

url = endpoint()
deployments = [
    {
        "model_name": "assistant",
        "litellm_params": {"model": f"openai/{model}", "api_base": url, "api_key": API_KEY},
    }
    for model in (MODEL_A, MODEL_B)
]
router = route(Router(model_list=deployments))

tally = Tally()
for task in tasks():
    reply = router.completion("assistant", [{"role": "user", "content": task}])
    assert isinstance(reply, ModelResponse)  # it was not streamed
    answer = reply.choices[0].message.content or ""
    # Any process can rate a reply by its id, at any time. It has none while the sidecar is down.
    if decision := decision_id(reply):
        cadmas.shared_client().outcome(decision_id=decision, success=correct(task, answer))
    tally.add(task, reply.model or "", answer)
