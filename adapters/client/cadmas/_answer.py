"""The bases of the classes in answers.py."""

from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, PrivateAttr

if TYPE_CHECKING:
    from cadmas._requests import Task


class Answer(BaseModel):
    """What the sidecar sent. Fields that this client does not know are attributes too."""

    model_config = ConfigDict(extra="allow", populate_by_name=True, defer_build=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        # Some schemas also serve for requests, in which unknown fields are refused.
        cls.model_config["extra"] = "allow"


class Choice(Answer):
    """The base of a decision."""

    # The task of a decision that the sidecar never saw, for it to tag later.
    _untagged: "Task | None" = PrivateAttr(default=None)

    @property
    def live(self) -> bool:
        """Whether the sidecar chose. In shadow mode and the control group, the framework does."""
        fields = vars(self)
        return bool(fields["mode"] == "live" and fields["group"] != "control")
