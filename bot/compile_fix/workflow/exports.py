"""The values that a step passes to later steps through GITHUB_ENV, GITHUB_PATH and GITHUB_OUTPUT."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from string import Template
from typing import NamedTuple

from compile_fix.records import Step
from compile_fix.sandbox.protocol import CommandResult
from compile_fix.workflow.command_classifier import EXPORT_PATTERN

EXPORT_FILE_VARIABLES = ("GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT")
ECHO_PATTERN = re.compile(
    r"""\s*echo\s+(?:"(?P<double>[^"`\\]*)"|'(?P<single>[^']*)'|(?P<bare>[\w$=/.,:+{}-]+))
        \s*>>\s*"?\$\{?(?P<file>GITHUB_(?:ENV|PATH|OUTPUT))\}?"?\s*""",
    re.VERBOSE,
)
CONTROL_FLOW_PATTERN = re.compile(r"^\s*(if|case|for|while|until|exit)\b|(&&|\|\||[{(\\])\s*$", re.MULTILINE)
ASSIGNMENT_PATTERN = re.compile(r"^(?:([^=\n]+?)<<(.+)\n((?s:.*?))\n?^\2$|([^=\n]+)=(.*))", re.MULTILINE)


type StepRunner = Callable[[Step], CommandResult]


class Exports(NamedTuple):
    env: dict[str, str]
    path: tuple[str, ...]  # the latest first
    outputs: dict[str, str]

    @classmethod
    def parse_files(cls, env: str = "", path: str = "", outputs: str = "") -> Exports:
        directories = tuple(filter(None, reversed(path.splitlines())))
        return cls(_parse_assignments(env), directories, _parse_assignments(outputs))


def parse_static_exports(script: str, env: Mapping[str, str]) -> Exports | None:
    """Return the exports of a `script` that only echoes constant text, or None if it must run to determine them."""
    contents = dict.fromkeys(EXPORT_FILE_VARIABLES, "")
    lines = script.splitlines()
    other_lines = "\n".join(line for line in lines if not EXPORT_PATTERN.search(line))
    constants = {name: value for name, value in env.items() if f"{name}=" not in other_lines}
    for line in filter(EXPORT_PATTERN.search, lines):
        if not (echo := ECHO_PATTERN.fullmatch(line)) or CONTROL_FLOW_PATTERN.search(other_lines):
            return None
        try:
            line_text = echo["single"] or Template(echo["double"] or echo["bare"] or "").substitute(constants)
        except KeyError, ValueError:
            return None
        contents[echo["file"]] += f"{line_text}\n"
    return Exports.parse_files(*contents.values())


def capture_exports(run_step: StepRunner, prerequisites: Sequence[Step], step: Step) -> tuple[Exports, CommandResult]:
    """Run `prerequisites`, then `step`. Return its exports and its result."""
    for prerequisite in prerequisites:
        run_step(prerequisite)
    files = [shlex.quote(step.env[name]) for name in EXPORT_FILE_VARIABLES]
    run_step(Step(script="\n".join(f": >{file}" for file in files)))
    result = run_step(step)
    env, path, outputs = (run_step(Step(script=f"cat {file}")).output for file in files)
    legacy_outputs = dict(re.findall(r"^::set-output name=(.+?)::(.*)", result.output, re.MULTILINE))
    exports = Exports.parse_files(env, path, outputs)
    return exports._replace(outputs=legacy_outputs | exports.outputs), result


def _parse_assignments(text: str) -> dict[str, str]:
    return {block or name: body or value for block, _, body, name, value in ASSIGNMENT_PATTERN.findall(text)}
