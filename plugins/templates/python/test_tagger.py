from cadmas_plugin import Task
from tagger import Tagger


def test_the_keyword_means_billing():
    assert Tagger(keyword="refund").tag(Task("I want a Refund")).skill == "billing"


def test_anything_else_is_general():
    assert Tagger().tag(Task("Hello")).skill == "general"
