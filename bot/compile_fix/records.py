"""The frozen records that every stage shares."""

from enum import StrEnum
from itertools import groupby
from typing import Annotated, Any, Literal, Protocol

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

# A diff may have any encoding. JSON stores it as Latin-1, which is lossless and keeps ASCII readable.
Diff = Annotated[
    bytes,
    BeforeValidator(lambda value: value.encode("latin-1") if isinstance(value, str) else value),
    PlainSerializer(lambda value: value.decode("latin-1"), return_type=str, when_used="json"),
]


class _Replaceable[**P, T](Protocol):
    def __replace__(self, /, *args: P.args, **changes: P.kwargs) -> T: ...


class Record(BaseModel):
    """A renamed field keeps its stored name as an alias. A field added later is not stored while it has its default."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, validate_by_name=True, serialize_by_alias=True
    )

    def replace[**P, T](self: _Replaceable[P, T], /, *args: P.args, **changes: P.kwargs) -> T:
        """Return a copy with `changes`. Unlike with `copy.replace`, the type checker verifies the keywords."""
        return self.__replace__(*args, **changes)


OMIT_IF_EMPTY = Field(exclude_if=lambda value: not value)


# Labels


class Outcome(StrEnum):
    FIXED = "fixed"
    REJECTED = "rejected"
    UNFIXED = "unfixed"
    NOT_REPRODUCED = "not_reproduced"
    ALREADY_BUILDS = "already_builds"
    SKIPPED = "skipped"
    BUILT = "built"
    UNBUILT = "unbuilt"
    ERROR = "error"


class BreakCause(StrEnum):
    """Why the build failed."""

    MISSING_INCLUDE = "missing_include"
    UNDECLARED_NAME = "undeclared_name"
    RENAMED_SYMBOL = "renamed_symbol"
    SIGNATURE_MISMATCH = "signature_mismatch"
    TYPE_ERROR = "type_error"
    SYNTAX_ERROR = "syntax_error"
    MERGE_CONFLICT = "merge_debris"
    WARNING_AS_ERROR = "warning_as_error"
    LANGUAGE_LEVEL = "language_level"
    TOOLCHAIN_CHANGE = "toolchain_change"
    LINK_ERROR = "link_error"
    BUILD_DESCRIPTION = "build_description"
    MISSING_DEPENDENCY = "missing_dependency"
    DEPENDENCY_UPGRADE = "dependency_upgrade"
    STALE_LOCKFILE = "stale_lockfile"
    MUTABILITY = "mutability"
    INACCESSIBLE_NAME = "inaccessible_name"
    NON_EXHAUSTIVE_MATCH = "non_exhaustive_match"
    OTHER = "other"


class Route(StrEnum):
    """Which of an episode's tokens give a gradient."""

    FULL = "full"
    LAST_STEP = "last_step"
    MASKED = "masked"


class ExitCause(StrEnum):
    """Why the episode ended."""

    SUBMITTED = "submitted"
    GAVE_UP = "gave_up"
    REFUSED = "refused"
    STEP_BUDGET = "step_budget"
    TOKEN_BUDGET = "token_budget"
    COST_BUDGET = "cost_budget"
    TIME_BUDGET = "time_budget"  # a rollout's own builds and commands used up the timeout
    SANDBOX_DAMAGED = "sandbox_damaged"  # by a rollout's own command
    REPETITION = "repetition"
    TOO_MANY_TOOL_CALLS = "too_many_tool_calls"
    MALFORMED_TOOL_CALLS = "malformed_tool_calls"
    SANDBOX_FAULT = "sandbox_fault"
    PROVIDER_FAULT = "provider_fault"
    CONTEXT_OVERFLOW = "context_overflow"
    SYSTEM_TIMEOUT = "system_timeout"
    CANCELLED = "cancelled"

    @property
    def route(self) -> Route:
        match self:
            case self.SUBMITTED | self.GAVE_UP | self.REFUSED | self.SANDBOX_DAMAGED:
                return Route.FULL
            case self.STEP_BUDGET | self.TOKEN_BUDGET | self.COST_BUDGET | self.TIME_BUDGET:
                return Route.FULL
            case self.REPETITION | self.TOO_MANY_TOOL_CALLS | self.MALFORMED_TOOL_CALLS:
                return Route.LAST_STEP
            case _:
                return Route.MASKED


# Build results


class DiagnosticKind(StrEnum):
    """The meaning of an error in any language. Shared code branches on this, never on a tool's wording."""

    UNRESOLVED_NAME = "unresolved_name"  # an identifier, a type or a member
    UNRESOLVED_IMPORT = "unresolved_import"  # a header, a module or a package
    INCOMPLETE_TYPE = "incomplete_type"
    DUPLICATE_DEFINITION = "duplicate_definition"
    SIGNATURE_MISMATCH = "signature_mismatch"
    TYPE_MISMATCH = "type_mismatch"
    MUTABILITY = "mutability"  # constness, ownership and borrowing
    INACCESSIBLE = "inaccessible"
    NON_EXHAUSTIVE = "non_exhaustive"
    UNUSED = "unused"  # a declaration
    UNUSED_RESULT = "unused_result"
    NO_EFFECT = "no_effect"  # a statement or a condition that is redundant or unreachable
    DEPRECATED = "deprecated"
    LINT = "lint"  # any other warning that is treated as an error
    SYNTAX = "syntax"
    MERGE_CONFLICT = "merge_conflict"
    LANGUAGE_LEVEL = "language_level"  # the code needs a newer language version
    OBSOLETE_FEATURE = "obsolete_feature"  # the code needs an older toolchain
    UNDEFINED_SYMBOL = "undefined_symbol"  # at link time
    DUPLICATE_SYMBOL = "duplicate_symbol"  # at link time
    LINK = "link"  # any other linker error
    MISSING_FILE = "missing_file"  # one that a build file names
    MISSING_DEPENDENCY = "missing_dependency"  # a library, a package or a program
    STALE_LOCKFILE = "stale_lockfile"
    BUILD_CONFIG = "build_config"  # any other error in a build file
    COMMAND_FAILED = "command_failed"  # a build tool reports a failed command, but not the cause


class SourceLocation(Record):
    """`file` is relative to the source root if it is inside. Lines and columns start at 1; 0 is unknown."""

    file: str = ""
    line: int = 0
    column: int = 0


class Note(SourceLocation):
    message: str


class FixIt(SourceLocation):
    """The compiler's proposal to put `text` in place of a half-open range. Columns count bytes."""

    end_line: int
    end_column: int
    text: str


class Diagnostic(SourceLocation):
    """One error."""

    tool: str  # "compiler", "linker", "shell", "other" or the name of a build tool
    kind: Annotated[DiagnosticKind | None, OMIT_IF_EMPTY] = None  # None if the parser does not recognize the message
    code: Annotated[str, OMIT_IF_EMPTY] = ""  # the tool's own identifier, such as "C2065"
    message: str  # with plain quotes, and without the flag
    warning_option: Annotated[str, Field(alias="flag")] = ""  # the warning behind the error, such as "unused-variable"
    symbol: str = ""  # the name, header, library, package or target that the message is about
    translation_unit: Annotated[str, Field(alias="unit")] = ""  # the file that was being compiled or linked
    notes: tuple[Note, ...] = ()
    fixits: tuple[FixIt, ...] = ()
    text: str = ""  # as the tool printed it
    fingerprint: str = ""


class Invocation(Record):
    """One run of a compiler, an archiver or a build tool."""

    argv: tuple[str, ...]
    directory: str  # absolute, in the sandbox
    status: int
    kind: Literal["compile", "link", "archive", "driver"]  # a compile that also links is a "link"
    inputs: tuple[str, ...] = ()  # sources, objects and archives, named as in `SourceLocation.file`
    output: str = ""
    stderr: str = ""  # warnings included


class Build(Record):
    status: Literal["ok", "tests_failed", "failed", "timed_out"]  # "tests_failed": it built, then its tests failed
    diagnostics: tuple[Diagnostic, ...] = ()
    invocations: tuple[Invocation, ...] = ()  # the latest for each output, without configuration's probes
    artifacts: tuple[str, ...] = ()  # executables and libraries that it made, named as in `SourceLocation.file`
    log: str = ""
    step: int | None = None  # the index in `Recipe.steps` of the step that failed
    seconds: float = 0
    termination_reason: str = ""  # why a build with status "timed_out" was stopped

    @property
    def ok(self) -> bool:
        return self.status in ("ok", "tests_failed")


# Recipes


class Step(Record):
    """Set-up runs once, before any patch. Format and lint ("check") steps and test steps are the job checks."""

    script: str
    name: str = ""
    phase: Literal["setup", "build", "check", "test"] = "build"
    shell: tuple[str, ...] = ("sh", "-e", "{0}")  # "{0}" is the script's path
    directory: str = "."  # relative to the source root, or absolute
    env: dict[str, str] = {}
    path: tuple[str, ...] = ()  # directories put before the sandbox's PATH
    continue_on_error: Annotated[bool, Field(alias="may_fail")] = False
    runs_tests: bool = False  # a build step that may go on to run tests, whose failure is no failure to build

    @property
    def title(self) -> str:
        return self.name or self.script.strip().partition("\n")[0]


class Environment(Record):
    kind: Literal["image", "toolchain", "host"]  # "toolchain" is this machine's own, copy-on-write
    image: str = ""  # for the other kinds, the stock image nearest to them
    root: str = "/src"  # the source directory in a container
    tools: tuple[str, ...] = ()  # packages that the CI runner has and the stock image lacks
    env: dict[str, str] = {}
    uid: Annotated[int | None, OMIT_IF_EMPTY] = None  # for "host": the unprivileged user that runs every command


class Recipe(Record):
    environment: Environment
    steps: tuple[Step, ...] = ()
    packages: tuple[str, ...] = ()
    origin: Literal["user", "workflow", "detected", "docs", "model"] = "user"
    offline: bool = False  # none of its steps may have the network
    notes: tuple[str, ...] = ()  # for the report, such as the skipped steps

    @property
    def commands(self) -> list[str]:
        return [step.script for step in self.steps if step.phase == "build"]


# Tasks and results


class Source(Record):
    """Identifies a source tree."""

    repository: str  # a URL without credentials, or a local path
    commit: str = ""  # empty without git
    merged_with: str = ""  # the base commit, when the tree is a pull request's merge
    uncommitted: Diff = b""
    base: str = ""  # the last good commit
    public: bool = False


class VersionChange(Record):
    """The versions of one dependency before and after the breaking change."""

    name: str
    old: str
    new: str
    file: str  # the manifest or lockfile
    is_direct: bool = True  # False if only a lockfile changed

    def __str__(self) -> str:
        return f"{self.name} {self.old} -> {self.new}"


class Task(Record):
    source: Source
    recipe: Recipe
    diagnostics: tuple[Diagnostic, ...] = ()
    breaking_diff: Diff = b""
    commit_messages: Annotated[str, Field(alias="intent")] = ""  # of the commits in the breaking diff
    hint: str = ""
    reference: Diff | None = None
    upgrades: Annotated[tuple[VersionChange, ...], OMIT_IF_EMPTY] = ()  # in the breaking diff
    release_notes: Annotated[str, OMIT_IF_EMPTY] = ""  # the body of the pull request that made `upgrades`


class Candidate(Record):
    patch: Diff
    recipe: Recipe
    author: Literal["fixer", "model", "user"]
    explanation: str = ""  # the cause in one sentence; the judge never reads it
    cause: BreakCause | None = None
    is_proven: Annotated[bool, OMIT_IF_EMPTY] = False  # only proven fixes made it
    generated_paths: Annotated[tuple[str, ...], OMIT_IF_EMPTY] = ()  # the files that a package manager wrote


class Severity(StrEnum):
    REJECT = "reject"  # the patch cannot be right
    WARNING = "doubt"  # a right patch can look the same, so the review decides


class Finding(SourceLocation):
    guard: str
    severity: Severity
    reason: str

    def __str__(self) -> str:
        location = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{location}: {self.reason}" if location else self.reason


class ApiChange(Record):
    change: str
    source: str  # the dependency's file that shows it, or "" if only the build's errors do


class Review(Record):
    accepted: bool | None  # None when the review failed
    reason: str
    model: str = ""
    blames_commit: Annotated[bool, OMIT_IF_EMPTY] = False  # the breaking commit, not the patch, fails a job check
    api_changes: Annotated[tuple[ApiChange, ...], OMIT_IF_EMPTY] = ()  # those that the patch migrates to
    behavior_to_check: Annotated[str, OMIT_IF_EMPTY] = ""  # what the upgrade may change that no build detects


class Verdict(Record):
    compiles: bool
    findings: tuple[Finding, ...] = ()
    review: Review | None = None  # None when no model was asked
    equals_reference: bool = False
    tests: Literal["passed", "failed", "not_run"] = "not_run"
    diagnostics: tuple[Diagnostic, ...] = ()  # of a clean rebuild that failed
    seconds: float = 0  # of the clean rebuild
    regressed_checks: Annotated[dict[str, str], OMIT_IF_EMPTY] = {}  # the output, by step title
    skipped_checks: Annotated[tuple[str, ...], OMIT_IF_EMPTY] = ()  # not run, or failing on the last green commit too
    checked_jobs: Annotated[tuple[str, ...], OMIT_IF_EMPTY] = ()  # other matrix jobs in which the patch builds
    failed_job: Annotated[str, OMIT_IF_EMPTY] = ""  # another matrix job that reported `diagnostics` for the patch

    @property
    def is_rejected_by_guard(self) -> bool:
        return any(finding.severity is Severity.REJECT for finding in self.findings)

    @property
    def is_unreviewed_regression(self) -> bool:
        return bool(self.regressed_checks) and self.review is None and not self.is_rejected_by_guard

    @property
    def reward(self) -> float | None:
        if not self.compiles:
            return 0.0
        if self.equals_reference:
            return 1.0
        if self.is_rejected_by_guard or (self.regressed_checks and not (self.review and self.review.blames_commit)):
            return 0.5
        if self.review is None or self.review.accepted is None:
            return None
        return 1.0 if self.review.accepted else 0.5

    @property
    def accepted(self) -> bool:
        """With no model, it builds and neither a guard nor a job check rejects it. A failed review never accepts."""
        return self.reward == 1 or (self.reward is None and self.review is None)

    @property
    def reasons(self) -> list[str]:
        regressions = [f"The check `{title}` fails with the patch." for title in self.regressed_checks]
        findings = [next(group) for _, group in groupby(self.findings, lambda finding: finding.reason)]
        return [*([self.review.reason] if self.review else []), *map(str, findings), *regressions]

    def is_publishable(self, candidate: Candidate) -> bool:
        """A proven fix needs no review, unless a guard warns about it or a job check regresses."""
        return self.reward == 1 or (candidate.is_proven and self.accepted and not self.findings)


class Result(Record):
    """How a repair or a build ended."""

    outcome: Outcome
    message: str
    break_cause: BreakCause | None = None
    exit_cause: ExitCause | None = None
    reward: float | None = None
    task: Task | None = None
    candidate: Candidate | None = None
    verdict: Verdict | None = None
    toolchain: str = ""  # a description of the build environment
    artifacts: tuple[str, ...] = ()
    trajectory: str | None = None
    seconds: float = 0
    model_calls: int = 0
    tokens: int = 0
    cost_usd: float | None = 0  # None when a model's price is unknown
    missing_packages: Annotated[tuple[str, ...], OMIT_IF_EMPTY] = ()  # the job must install these as well
    substitute: Annotated[str, OMIT_IF_EMPTY] = ""  # the tool that showed an error of Windows or macOS on Linux

    @property
    def is_draft(self) -> bool:
        """Whether the patch is accepted, but the breaking commit has a defect that makes a job check fail."""
        return self.outcome is Outcome.FIXED and bool(self.verdict and self.verdict.regressed_checks)

    @property
    def suggestion(self) -> bytes:
        """A patch that builds and that no check rejects, but that lacks a review or a build on CI's platform."""
        is_unverified = self.outcome in (Outcome.REJECTED, Outcome.NOT_REPRODUCED) and self.reward is None
        return self.candidate.patch if self.candidate and is_unverified else b""


# Conversations


class ToolSpec(Record):
    name: str
    description: str
    parameters: dict[str, Any]  # a JSON schema

    @property
    def definition(self) -> dict[str, Any]:
        """In the form that Chat Completions, chat templates and ATIF share."""
        return {"type": "function", "function": self.model_dump()}


class ToolCall(Record):
    id: str
    name: str
    arguments: dict[str, Any]
    malformed: str | None = None  # the raw arguments, when they were no JSON object


class Message(Record):
    role: Literal["system", "user", "assistant", "tool"]
    content: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    is_error: bool = False  # the tool call failed
    diagnostic_count: int | None = None  # of the build whose result this message reports
    native: Any = None  # the provider's own form of an assistant turn, which goes back to it unchanged


class Usage(Record):
    input_tokens: int = 0  # cached ones included
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = None


class Reply(Record):
    message: Message
    model: str
    usage: Usage = Usage()
    stop: Literal["done", "length", "refusal"] = "done"
    prompt_token_ids: tuple[int, ...] | None = None
    completion_token_ids: tuple[int, ...] | None = None
    logprobs: tuple[float, ...] | None = None
