"""The base of the generated answers: a dict whose fields are also attributes."""

from collections.abc import Mapping
from contextlib import suppress
from types import UnionType
from typing import TYPE_CHECKING, Any, ClassVar, Union, get_args, get_origin, get_type_hints

from pydantic_core import CoreSchema, core_schema


class Answer(dict[str, Any]):
    """A JSON object exactly as the sidecar sent it, with any fields that this client lacks.

    A declared field that was left out has no key, and its attribute is None.
    """

    _annotations: ClassVar[dict[str, Any]] = {}

    def __init_subclass__(cls) -> None:
        hints = get_type_hints(cls).items()
        cls._annotations = {_key(name): hint for name, hint in hints if name != "_annotations"}

    def __init__(self, fields: Any = (), /, **more: Any) -> None:
        items = dict(fields, **more).items()
        super().__init__((key, _typed(value, self._annotations.get(key))) for key, value in items)

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> CoreSchema:
        return core_schema.no_info_after_validator_function(cls, core_schema.dict_schema())

    if not TYPE_CHECKING:  # or a type checker would accept a misspelt attribute

        def __getattr__(self, name: str) -> Any:
            key = _key(name)
            if key in self or key in self._annotations:
                return self.get(key)
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")

        def __setattr__(self, name: str, value: Any) -> None:
            self[_key(name)] = value


with suppress(ImportError):
    import yaml

    # PyYAML knows a dict by its exact type, and would refuse an answer or tag it as an object.
    for _dumper in (
        yaml.representer.SafeRepresenter,
        yaml.representer.Representer,
        yaml.SafeDumper,
        yaml.Dumper,
    ):
        _dumper.add_multi_representer(Answer, yaml.representer.SafeRepresenter.represent_dict)


def _key(attribute: str) -> str:
    """Return the key behind an attribute, such as `from` for `from_`."""
    return attribute.removesuffix("_")


def _typed(value: Any, hint: Any) -> Any:
    """Return a value with its objects as the answers that `hint` names. Nothing is refused."""
    if not isinstance(value, list | Mapping):
        return value
    for choice in get_args(hint) if get_origin(hint) in (Union, UnionType) else [hint]:
        origin = get_origin(choice)
        if isinstance(value, list):
            if origin is list:
                return [_typed(item, get_args(choice)[0]) for item in value]
        elif origin is dict:
            return {key: _typed(item, get_args(choice)[1]) for key, item in value.items()}
        elif origin is None and isinstance(choice, type) and issubclass(choice, Answer):
            return choice(value)
    return value
