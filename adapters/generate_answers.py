"""Writes client/cadmas/answers.py from api/openapi.yaml. Run it after changing the API.

The usual generators make either plain TypedDicts or models that are not dicts. An
answer has to be both a dict and an object, so this one declares subclasses of Answer.
"""

import json
import keyword
import re
import textwrap
from pathlib import Path
from typing import Any

import yaml  # type: ignore[import-untyped, unused-ignore]

Schema = dict[str, Any]

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent / "api/openapi.yaml"
TARGET = HERE / "client/cadmas/answers.py"

HEADER = '''\
# Code generated from api/openapi.yaml by adapters/generate_answers.py. DO NOT EDIT.
"""The sidecar's answers. Each is a dict whose fields are also typed attributes."""

from typing import Any, Literal  # noqa: F401, RUF100

from cadmas._answer import Answer
'''
SCALARS = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}


class Generator:
    """Declares a class for each object in a successful answer, after those that it uses."""

    def __init__(self, api: Schema) -> None:
        self._api = api
        self._classes: dict[str, str] = {}

    def module(self) -> str:
        for path in self._api["paths"].values():
            for operation in path.values():
                if isinstance(operation, dict) and "responses" in operation:
                    self._declare_answers(operation)
        return "\n\n".join([HEADER, *self._classes.values()])

    def _declare_answers(self, operation: Schema) -> None:
        for status, response in operation["responses"].items():
            content = self._resolve(response).get("content", {})
            if status.startswith("2") and "application/json" in content:
                name = pascal_case(operation["operationId"]) + "Answer"
                self._type(content["application/json"]["schema"], name)

    def _resolve(self, schema: Schema) -> Schema:
        if "$ref" not in schema:
            return schema
        _, _, kind, name = schema["$ref"].split("/")
        return self._resolve(self._api["components"][kind][name])

    def _type(self, schema: Schema, name: str) -> str:
        """Return a schema's annotation. An object with no name of its own is given `name`."""
        if "$ref" in schema:
            return self._type(self._resolve(schema), schema["$ref"].rpartition("/")[2])
        if "properties" in schema or len(schema.get("allOf", ())) > 1:
            return self._declare(schema, name)
        if choices := schema.get("oneOf") or schema.get("allOf"):
            return " | ".join(self._type(choice, name) for choice in choices)
        if "enum" in schema:
            return f"Literal[{', '.join(json.dumps(v) for v in schema['enum'] if v is not None)}]"
        if schema.get("type") == "array":
            return f"list[{self._type(schema['items'], name.removesuffix('s'))}]"
        if schema.get("type") == "object":
            values = schema.get("additionalProperties")
            return f"dict[str, {self._type(values, name) if isinstance(values, dict) else 'Any'}]"
        return SCALARS.get(schema.get("type", ""), "Any")

    def _declare(self, schema: Schema, name: str) -> str:
        if name not in self._classes:
            parts = schema.get("allOf", [schema])
            bases = [self._type(part, name) for part in parts if "$ref" in part] or ["Answer"]
            body = [
                line
                for part in parts
                for field in part.get("properties", ())
                for line in self._field(part, field, name)
            ]
            lines = [*comment(schema, ""), f"class {name}({', '.join(bases)}):"]
            self._classes[name] = "\n".join([*lines, *(body or ["    pass"]), ""])
        return name

    def _field(self, owner: Schema, field: str, class_name: str) -> list[str]:
        schema = owner["properties"][field]
        annotation = self._type(schema, class_name + pascal_case(field))
        if field not in owner.get("required", ()) or self._resolve(schema).get("nullable"):
            annotation += " | None"
        attribute = field + "_" if keyword.iskeyword(field) or hasattr(dict, field) else field
        line = f"    {attribute}: {annotation}"
        return [*comment(schema, "    "), line if len(line) <= 100 else line + "  # fmt: skip"]


def pascal_case(name: str) -> str:
    return re.sub(r"(?:^|_)(.)", lambda match: match[1].upper(), name)


def comment(schema: Schema, indent: str) -> list[str]:
    prefix = indent + "# "
    text = schema.get("description", "")
    return textwrap.wrap(text, 100, initial_indent=prefix, subsequent_indent=prefix)


def generate() -> str:
    return Generator(yaml.safe_load(SOURCE.read_text(encoding="utf-8"))).module()


if __name__ == "__main__":
    TARGET.write_text(generate(), encoding="utf-8")
