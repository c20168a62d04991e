"""The part of ATIF-v1.8 that compile-fix writes. What ATIF has no field for goes in `extra.compile_fix`."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import ConfigDict, Field

from compile_fix import __version__
from compile_fix.records import OMIT_IF_EMPTY, Diff, Outcome, Record, Result, Task, Verdict

VERSION = 2  # of `extra.compile_fix`; incremented when an older release would misread a file

T = TypeVar("T")  # pydantic ignores field options in a `type` alias
Omitted = Annotated[T | None, Field(exclude_if=lambda value: value is None)]


def get_timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class DocumentPart(Record):
    model_config = ConfigDict(frozen=False, extra="ignore")


class Score(DocumentPart):
    value: float = Field(ge=0, le=1)
    reason: str
    scorer: str  # "evidence", or the model's name


class Label(DocumentPart):
    """Data that is added after the episode. Each label repeats the still valid fields of the previous one."""

    at: str = Field(default_factory=get_timestamp)
    merged: bool | None = None  # None while the pull request is open, or if there is none
    fixed_by: str = ""  # the commit by which a person repaired the build
    reference: Diff | None = None  # that commit, reduced to the repair
    verdict: Verdict | None = None  # of the stored patch, against the reference
    feedback: Annotated[str, OMIT_IF_EMPTY] = ""  # a person's hint about the patch that this episode revises


class Rollout(DocumentPart):
    """An episode's position in its group of rollouts."""

    group: str
    index: int
    size: int


class Facts(DocumentPart):
    version: int = VERSION
    started: str = Field(default_factory=get_timestamp)
    result: Result | None = None
    rollout: Rollout | None = None
    notes: dict[str, Any] = Field(default_factory=dict)
    labels: list[Label] = Field(default_factory=list)


class Extra(DocumentPart):
    compile_fix: Facts


class TurnFacts(DocumentPart):
    malformed: dict[str, str] = Field(default_factory=dict)  # raw arguments, by tool call
    scores: list[Score] = Field(default_factory=list)  # the last one counts
    failed_calls: Annotated[list[str], OMIT_IF_EMPTY] = Field(default_factory=list)  # their ids
    diagnostic_count: Omitted[int] = None  # of the build that this turn reports


class TurnExtra(DocumentPart):
    compile_fix: TurnFacts = Field(default_factory=TurnFacts)


class Call(DocumentPart):
    tool_call_id: str
    function_name: str
    arguments: dict[str, Any]

    @property
    def text(self) -> str:
        return f"{self.function_name} {json.dumps(self.arguments, ensure_ascii=False)}"


class Output(DocumentPart):
    source_call_id: Omitted[str] = None
    content: str


class Observation(DocumentPart):
    results: list[Output]


class Metrics(DocumentPart):
    prompt_tokens: int
    completion_tokens: int
    cached_tokens: int = 0
    cost_usd: float | None = None
    prompt_token_ids: Omitted[tuple[int, ...]] = None
    completion_token_ids: Omitted[tuple[int, ...]] = None
    logprobs: Omitted[tuple[float, ...]] = None


class Turn(DocumentPart):
    """An ATIF step: a prompt, or an action with its observation."""

    step_id: int = 1
    timestamp: str = Field(default_factory=get_timestamp)
    source: Literal["system", "user", "agent"]
    model_name: Omitted[str] = None
    message: str
    tool_calls: Omitted[list[Call]] = None
    observation: Omitted[Observation] = None
    metrics: Omitted[Metrics] = None
    llm_call_count: Omitted[int] = None  # 0 for a step that no model took
    extra: TurnExtra = Field(
        default_factory=TurnExtra, exclude_if=lambda extra: vars(extra.compile_fix) == vars(TurnFacts())
    )

    @property
    def by_model(self) -> bool:
        return bool(self.llm_call_count)

    @property
    def outputs(self) -> list[Output]:
        return self.observation.results if self.observation else []

    @property
    def score(self) -> Score | None:
        return self.facts.scores[-1] if self.facts.scores else None

    @property
    def facts(self) -> TurnFacts:
        return self.extra.compile_fix

    def add_output(self, output: Output) -> None:
        self.observation = Observation(results=[*self.outputs, output])


class AgentInfo(DocumentPart):
    name: str = "compile-fix"
    version: str = __version__
    model_name: Omitted[str] = None
    tool_definitions: Omitted[list[dict[str, Any]]] = None
    extra: dict[str, str] = Field(default_factory=dict)  # the role and the hash of its prompt


class Totals(DocumentPart):
    total_prompt_tokens: int
    total_completion_tokens: int
    total_cached_tokens: int
    total_cost_usd: float | None


class Conversation(DocumentPart):
    schema_version: Literal["ATIF-v1.8"] = "ATIF-v1.8"
    trajectory_id: str
    agent: AgentInfo = Field(default_factory=AgentInfo)
    steps: list[Turn] = Field(default_factory=list)


class Trajectory(Conversation):
    """An episode: the solver's conversation, with those of the other roles inside it."""

    subagent_trajectories: list[Conversation] = Field(default_factory=list)
    final_metrics: Omitted[Totals] = None
    extra: Extra

    @property
    def facts(self) -> Facts:
        return self.extra.compile_fix

    @property
    def result(self) -> Result:
        return self.facts.result or Result(outcome=Outcome.ERROR, message="The episode did not finish.")

    @property
    def label(self) -> Label:
        return self.facts.labels[-1] if self.facts.labels else Label()

    @property
    def reward(self) -> float | None:
        """The latest non-null reward: a label without a review does not erase an earlier reward."""
        later = (label.verdict.reward for label in reversed(self.facts.labels) if label.verdict)
        return next((reward for reward in later if reward is not None), self.result.reward)

    @property
    def labelled_task(self) -> Task | None:
        """The task, with the reference that a label found for it."""
        task, reference = self.result.task, self.label.reference
        return task.replace(reference=reference) if task and reference else task

    @property
    def model_turns(self) -> list[Turn]:
        return [turn for turn in self.steps if turn.by_model]

    @property
    def totals(self) -> Totals:
        calls = [turn.metrics for part in (self, *self.subagent_trajectories) for turn in part.steps if turn.metrics]
        costs = [call.cost_usd for call in calls]
        return Totals(
            total_prompt_tokens=sum(call.prompt_tokens for call in calls),
            total_completion_tokens=sum(call.completion_tokens for call in calls),
            total_cached_tokens=sum(call.cached_tokens for call in calls),
            total_cost_usd=None if None in costs else sum(filter(None, costs)),
        )
