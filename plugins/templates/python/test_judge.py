from cadmas_plugin import Result, Task
from judge import Judge


def test_a_result_with_the_marker_passes():
    assert Judge().judge(Task("What is 6 times 7?"), Result("ANSWER: 42")).score == 1


def test_a_result_without_it_fails():
    assert Judge().judge(Task("What is 6 times 7?"), Result("I give up")).score == 0
