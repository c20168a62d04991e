"""Validates requests and responses against GitHub's OpenAPI description."""

import json
import re
from functools import cache

from openapi_schema_validator import OAS30Validator

from tests.support import SHARED

_PARAMETERS_WITH_SLASHES = ("ref", "path", "branch", "basehead")
_PLACEHOLDERS = {"integer": 1, "number": 1, "boolean": False, "array": [], "string": "x"}
_FORMATS = {"date-time": "2020-01-01T00:00:00Z", "uri": "https://example.com/"}


@cache
def _load_document():
    return json.loads((SHARED / "data/github/rest-subset.json").read_text())


def _resolve_reference(node):
    while "$ref" in node:
        *_, kind, name = node["$ref"].split("/")
        node = _load_document()["components"][kind][name]
    return node


def _validate_value(value, schema):
    OAS30Validator({**schema, "components": _load_document()["components"]}).validate(value)


def _add_required_fields(value, schema):
    """Add only required fields, so that the product cannot depend on an optional one."""
    schema = _resolve_reference(schema)
    if isinstance(value, list):
        return [_add_required_fields(item, schema["items"]) for item in value]
    if not isinstance(value, dict):
        return value
    fields = schema.get("properties", {})
    missing = {name: _create_placeholder(fields[name]) for name in schema.get("required", ()) if name not in value}
    return missing | {name: _add_required_fields(item, fields[name]) for name, item in value.items() if name in fields}


def _create_placeholder(schema):
    schema = _resolve_reference(schema)
    if schema.get("nullable"):
        return None
    if "enum" in schema:
        return schema["enum"][0]
    return _FORMATS.get(schema.get("format")) or _PLACEHOLDERS.get(schema.get("type"), _add_required_fields({}, schema))


class Operation:
    def __init__(self, method, path):
        for template, methods in _load_document()["paths"].items():
            pattern = re.sub(
                r"{(\w+)}", lambda name: "(.+)" if name[1] in _PARAMETERS_WITH_SLASHES else "([^/]+)", template
            )
            if method.lower() in methods and (match := re.fullmatch(pattern, path)):
                self._spec = methods[method.lower()]
                self.arguments = match.groups()[2:]
                self.name = re.sub(r"\W", "_", self._spec["operationId"].partition("/")[2])
                if self.name in ("get", "list", "create"):
                    self.name += "_" + self._spec["operationId"].partition("/")[0]
                return
        raise AssertionError(f"{method} {path} is not in the description")

    def check_request(self, query, body):
        parameters = {
            item["name"]: item["schema"] for item in map(_resolve_reference, self._spec.get("parameters", ()))
        }
        for name, value in query.items():
            _validate_value(int(value) if parameters[name]["type"] == "integer" else value, parameters[name])
        if "requestBody" in self._spec:
            schema = self._spec["requestBody"]["content"]["application/json"]["schema"]
            _validate_value(body, schema)
            assert set(body) <= set(schema["properties"])

    def create_response(self, status, value):
        if value is None:
            assert str(status) in self._spec["responses"]
            return None
        schema = _resolve_reference(self._spec["responses"][str(status)])["content"]["application/json"]["schema"]
        value = _add_required_fields(value, schema)
        _validate_value(value, schema)
        return value
