"""A Cadmas judge: it grades what an agent made of a task."""

from cadmas_plugin import Result, Task, Verdict, serve_judge


class Judge:
    """Its keyword arguments are the plugin's `config` section in the sidecar's YAML file."""

    def __init__(self, must_contain: str = "ANSWER:") -> None:
        # An exception here stops the sidecar's start, with this message.
        if not must_contain:
            raise ValueError("must_contain is empty: give it some text")
        self.must_contain = must_contain

    def judge(self, task: Task, result: Result) -> Verdict:
        """Give a bad result a low score. If you cannot tell, return Verdict.abstain(why)."""
        if self.must_contain not in result.text:
            return Verdict(0, f"it lacks {self.must_contain}")
        return Verdict(1)


if __name__ == "__main__":
    serve_judge(Judge)
