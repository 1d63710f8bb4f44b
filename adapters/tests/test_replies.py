"""Reading an agent's words and a provider's errors."""

import http
import types

import httpx
import openai
import pytest
from agents.exceptions import ModelBehaviorError, ModelTimeoutError
from agents.models._response_terminal import response_terminal_failure_error
from openai.types.responses import Response, ResponseError

from cadmas._outage import is_outage, is_refusal
from cadmas._words import asks, awaits_answer, spoken

REPLIES = {
    "question": [
        "Which order is it?",
        "I can help with that. What's your order number? It is on your receipt.",
        "I'm sorry to hear that! **Which item?**",
        "Please provide your flight reference number.",
        "I need your booking reference to go on.",
        "¿Cuál es su número de pedido?",
        "请问订单号是多少\uff1f",
        "ご注文番号は何ですか。",
        "ما هو رقم الطلب؟",
        "Ποιος είναι ο αριθμός;",  # noqa: RUF001
        "Quel est le numéro ?",
    ],
    "result": [
        "4",
        "Refunded. Anything else?",
        "Reembolsado. ¿Algo más?",
        "已退款。还有什么可以帮您\uff1f",
        "Sorry for the wait. Your refund is on its way.",
        "The answer is 42. Transferring you back to the planner.",
        "See https://example.com/help?topic=refunds",
        'The sign says "Why not?" in red.',
        "```js\nconst a = b ? c : d\n```\nShall I explain it?",
        "Your transfer of $50 is complete.",
        "I have transferred your money to the new account.",
        "Bees make honey from nectar. " * 20 + "Would you like to hear about wasps?",
    ],
}


@pytest.mark.parametrize(
    ("text", "kind"), [(text, kind) for kind, texts in REPLIES.items() for text in texts]
)
def test_a_reply_is_read_for_what_it_is(text, kind):
    assert awaits_answer(text, acted=False) is (kind == "question")


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Your refund has been processed. Would you like a receipt?", "result"),
        ("I found two orders. Which one do you mean?", "question"),
        ("Your order was delivered on Monday. Would you like a refund?", "question"),
        ("The refund comes to $20. Shall I go ahead?", "question"),
    ],
)
def test_after_a_tool_an_offer_is_told_from_a_question(text, kind):
    assert awaits_answer(text, acted=True) is (kind == "question")


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("<think>Is it a refund? " + "Hmm. " * 100 + "</think>\nWhich order?", "Which order?"),
        ("Is it a refund?</think>Refunded.", "Refunded."),
        ("<think>Cut off, is it?", ""),
        ("1 < 2", "1 < 2"),
    ],
)
def test_thoughts_are_no_part_of_a_reply(written, said):
    assert spoken(written) == said


def test_a_step_asks_if_it_has_a_question_mark_outside_an_address():
    texts = ["Done. Anything else?", "还有什么\uff1f", "Done.", "See https://example.com/?a=1"]

    assert [asks(text) for text in texts] == [True, True, False, False]


REQUEST = httpx.Request("POST", "http://127.0.0.1/v1")


def from_openai(status, **body):
    response = httpx.Response(status, request=REQUEST)
    return openai.APIStatusError(f"Error code: {status} - {body}", response=response, body=body)


def shaped(name, message="", **attributes):
    """Return an error with the class name and the attributes that another SDK's has."""
    return type(name, (Exception,), attributes)(message)


def failed_response(code):
    error = ResponseError.model_construct(code=code, message="It failed")
    return response_terminal_failure_error("response.failed", Response.model_construct(error=error))


def caused_by(cause):
    error = ValueError("wrapped")
    error.__cause__ = cause
    return error


OUTAGES = {
    "no credit": from_openai(400, message="Your credit balance is too low to access the API."),
    "no quota": from_openai(400, code="insufficient_quota"),
    "no such model": from_openai(404, code="model_not_found"),
    "an overload in OpenAI's stream": openai.APIError(
        "Try again later", REQUEST, body={"code": "server_is_overloaded"}
    ),
    "an overload in Anthropic's stream": shaped(
        "APIError", status_code=200, body={"error": {"type": "overloaded_error"}}
    ),
    "the Agents SDK's timeout": ModelTimeoutError(5),
    "a failed response": failed_response("rate_limit_exceeded"),
    "google.genai's 429": shaped("ClientError", code=429, status="RESOURCE_EXHAUSTED"),
    "google.api_core's 503": shaped("Unavailable", code=http.HTTPStatus.SERVICE_UNAVAILABLE),
    "Bedrock's throttling": shaped(
        "ClientError", "ThrottlingException", response={"ResponseMetadata": {"HTTPStatusCode": 400}}
    ),
    "a plain HTTP client's 502": shaped(
        "HTTPError", response=types.SimpleNamespace(status_code=502)
    ),
    "a wrapped timeout": caused_by(TimeoutError()),
    "an inner team's rate limit": RuntimeError("RateLimitError: Error code: 429"),
}
FAILURES = {
    "a prompt that is too long": from_openai(400, code="context_length_exceeded"),
    "another 404": from_openai(404, message="No such file"),
    "a refused prompt": failed_response("invalid_prompt"),
    "a wrong tool": ModelBehaviorError("Tool rate_limit not found"),
    "a tool's own words": KeyError("billing"),
}


@pytest.mark.parametrize("name", [*OUTAGES, *FAILURES])
def test_an_outage_is_told_from_a_failure(name):
    assert is_outage((OUTAGES | FAILURES)[name]) is (name in OUTAGES)


def test_an_error_that_is_its_own_cause_is_read_to_an_end():
    error = ValueError("no such order")
    error.__cause__ = error

    assert (is_outage(error), is_refusal(error)) == (False, False)
