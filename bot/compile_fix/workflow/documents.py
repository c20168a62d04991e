"""Parses workflow and action files as GitHub does."""

import re
from collections.abc import Iterator
from itertools import batched, takewhile
from typing import Annotated, Any

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from compile_fix.errors import InvalidInputError
from compile_fix.settings import MAX_WORKFLOW_BYTES
from compile_fix.source.tree import Tree
from compile_fix.workflow.values import NUMBER_PATTERN, to_number, to_text

Text = Annotated[str, BeforeValidator(to_text)]
KEYWORDS = {"": None, "~": None} | {
    spelling: value
    for word, value in (("null", None), ("true", True), ("false", False))
    for spelling in (word, word.title(), word.upper())
}


class DocumentSpec(BaseModel):
    """A field of type Any may hold an expression in place of its value."""

    model_config = ConfigDict(
        frozen=True, defer_build=True, alias_generator=lambda name: name.rstrip("_").replace("_", "-")
    )


class StepSpec(DocumentSpec):
    id: Text = ""
    name: Text = ""
    if_: Any = None
    run: Text = ""
    shell: Text = ""
    working_directory: Text = ""
    uses: Text = ""
    with_: Any = None
    env: Any = None
    continue_on_error: Any = False

    @property
    def action(self) -> str:
        return self.uses.partition("@")[0].lower()


class JobSpec(DocumentSpec):
    name: Text = ""
    runs_on: Any = None
    container: Any = None
    environment: Any = None
    strategy: Any = None
    env: Any = None
    defaults: Any = None
    steps: tuple[StepSpec, ...] = ()
    uses: Text = ""
    with_: Any = None


class WorkflowSpec(DocumentSpec):
    name: Text = ""
    on: Any = None
    env: Any = None
    defaults: Any = None
    jobs: dict[str, JobSpec]

    @property
    def events(self) -> list[Any]:
        return list(self.on) if isinstance(self.on, list | dict) else [self.on]


class RunsSpec(DocumentSpec):
    using: Text = "composite"
    main: Text = ""
    steps: tuple[StepSpec, ...] = ()


class ActionSpec(DocumentSpec):
    inputs: dict[str, Any] | None = None
    outputs: dict[str, Any] | None = None
    runs: RunsSpec = RunsSpec()


def read_document[S: DocumentSpec](tree: Tree, path: str, spec: type[S]) -> S:
    return parse_document(tree.read_bytes(path), path, spec)


def parse_document[S: DocumentSpec](data: bytes, path: str, spec: type[S]) -> S:
    document = load_yaml(data, path)
    try:
        return spec.model_validate(document)
    except ValidationError as error:
        first_error = error.errors()[0]
        location = ".".join(map(str, first_error["loc"])) or "its top level"
        reason = "expected a mapping" if first_error["type"] == "model_type" else first_error["msg"].lower()
        raise InvalidInputError(f"{path} is invalid at {location}: {reason}.") from None


def load_yaml(data: bytes, path: str) -> Any:
    """Parse YAML 1.2, in which `on` and `no` are strings. PyYAML's loaders follow 1.1, so only its parser is used."""
    if len(data) > MAX_WORKFLOW_BYTES:
        raise InvalidInputError(f"{path} exceeds the limit of {MAX_WORKFLOW_BYTES // 2**20} MB for a workflow file.")
    try:
        return _build_document(yaml.parse(data, yaml.CBaseLoader))
    except (yaml.YAMLError, RecursionError) as error:
        raise InvalidInputError(f"{path} is not valid YAML: {' '.join(str(error).split())}.") from None


def _build_document(events: Iterator[Any]) -> Any:
    anchors: dict[str | None, tuple[Any, int]] = {}
    size = 0  # the number of values, with aliases expanded

    def build_values() -> Iterator[Any]:
        """Yield the values up to the end of the current sequence or mapping."""
        nonlocal size
        for event in takewhile(lambda event: not isinstance(event, yaml.CollectionEndEvent), events):
            start = size = size + 1
            match event:
                case yaml.AliasEvent(anchor=anchor):
                    if anchor not in anchors:
                        raise yaml.YAMLError(f"the anchor '{anchor}' is not defined")
                    value, nested_size = anchors[anchor]
                    if (size := size + nested_size) > MAX_WORKFLOW_BYTES:
                        raise yaml.YAMLError("its aliases expand past the limit for a workflow file")
                case yaml.ScalarEvent():
                    value = _parse_plain_scalar(event.value) if event.implicit[0] else event.value
                case yaml.SequenceStartEvent():
                    value = list(build_values())
                case yaml.MappingStartEvent():
                    value = {to_text(key): item for key, item in batched(build_values(), 2, strict=True)}
                case _:
                    continue
            anchors[event.anchor] = value, size - start
            yield value

    return next(build_values(), None)


def _parse_plain_scalar(scalar: str) -> Any:
    return to_number(scalar) if re.fullmatch(NUMBER_PATTERN, scalar) else KEYWORDS.get(scalar, scalar)
