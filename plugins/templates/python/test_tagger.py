"""These tests run tagger.py as a process, and call it as the sidecar does."""

import pytest
from cadmas_plugin import Task
from cadmas_plugin_harness import PluginError, start


def test_only_the_keyword_means_billing():
    with start("tagger.py", keyword="refund") as tagger:
        assert tagger.tag(Task("I want a Refund")).skill == "billing"
        assert tagger.tag(Task("Hello")).skill == "general"


def test_an_empty_keyword_is_rejected():
    with pytest.raises(PluginError, match="is empty"), start("tagger.py", keyword=""):
        pass
