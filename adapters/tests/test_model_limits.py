"""What is remembered of a model's refusals."""

import random

import pytest

from cadmas._model_limits import Limits
from cadmas._model_prompt import Attempt, Prompt, Translation

ATTEMPT = Attempt("small", (), Translation.NONE, None, asks_usage=False, held=False)


def serve(prompts, refusal):
    """Return how many prompts a model was sent and refused, and how many it was spared in vain."""
    limits, paid, lost = Limits(), 0, 0
    for prompt in prompts:
        error = refusal(prompt)
        if limits.spares(prompt):
            lost += not error
        elif error:
            paid += 1
            limits.refused(prompt, ValueError(error))
        else:
            limits.took(prompt, ATTEMPT, gave_usage=True)
    return paid, lost


def prompts(seed):
    dice = random.Random(seed)
    for _ in range(300):
        history = [{"role": "user", "name": "", "content": "word" * dice.randint(1, 2000)}]
        yield Prompt(history, dice.sample(["images", "input_file", "tool a", "tool b"], k=1))


REFUSALS = {
    "too long": lambda prompt: prompt.tokens > 1500 and "The context window is full",
    "too long, in unknown words": lambda prompt: prompt.tokens > 1500 and "Zu viele Zeichen",
    "a kind of part": lambda prompt: "input_file" in prompt.needs and "No",
    "everything": lambda _: "No",
}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("name", REFUSALS)
def test_few_refusals_are_paid_for_and_little_other_work_is_lost(name, seed):
    refused = sum(bool(REFUSALS[name](prompt)) for prompt in prompts(seed))

    paid, lost = serve(prompts(seed), REFUSALS[name])

    assert paid <= refused / 5
    assert lost <= (300 - refused) / 5


def test_one_refusal_of_an_ordinary_prompt_spares_a_model_nothing():
    same = Prompt([{"role": "user", "name": "", "content": "Do it"}])
    errors = iter([None, "No", *[None] * 8])

    assert serve([same] * 10, lambda _: next(errors)) == (1, 0)
