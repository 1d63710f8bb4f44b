"""A Cadmas tagger: it says what kind of work a task is."""

import logging

from cadmas_plugin import Tag, Task, serve_tagger

log = logging.getLogger(__name__)


class Tagger:
    """Its keyword arguments are the plugin's `config` section in the sidecar's YAML file."""

    def __init__(self, keyword: str = "refund") -> None:
        # An exception here stops the sidecar's start, with this message.
        if not keyword:
            raise ValueError("keyword is empty: give it a word")
        self.keyword = keyword.lower()

    def tag(self, task: Task) -> Tag:
        """Tag one task. This runs in many threads at once."""
        log.debug("tagging %d characters", len(task.text))
        labels = {"difficulty": "hard" if len(task.text) > 500 else "easy"}
        if self.keyword in task.text.lower():
            return Tag("billing", labels, confidence=0.9, rules=["keyword"])
        return Tag("general", labels)


if __name__ == "__main__":
    serve_tagger(Tagger)
