"""These tests run judge.py as a process, and call it as the sidecar does."""

import pytest
from cadmas_plugin import Result, Task
from cadmas_plugin_harness import PluginError, start


def test_only_a_result_with_the_marker_passes():
    task = Task("What is 6 times 7?")
    with start("judge.py", must_contain="ANSWER:") as judge:
        assert judge.judge(task, Result("ANSWER: 42")).score == 1
        assert judge.judge(task, Result("I give up")).score == 0


def test_an_empty_marker_is_rejected():
    with pytest.raises(PluginError, match="is empty"), start("judge.py", must_contain=""):
        pass
