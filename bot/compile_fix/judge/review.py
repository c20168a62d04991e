"""A model's review of a patch. The reviewer never sees the solver's reasoning."""

import re
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from pydantic import BaseModel

from compile_fix import log
from compile_fix.agent import Agent, Session
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.dependencies.source import DependencySource
from compile_fix.errors import AgentStoppedError, InfrastructureError
from compile_fix.judge import review_prompt
from compile_fix.judge.job_checks import CheckReport
from compile_fix.records import ApiChange, ExitCause, Finding, Review

MAX_REVIEWS = 2
MAX_ATTEMPTS = 2


class ReviewAnswer(BaseModel):
    reason: str
    accept: bool


class RegressionAnswer(ReviewAnswer):
    commit_at_fault: bool = False


class MigrationAnswer(ReviewAnswer):
    api_changes: list[ApiChange] = []
    check: str = ""


class FullAnswer(RegressionAnswer, MigrationAnswer):
    pass


class Reviewer:
    """Limits a repair to `MAX_REVIEWS`, and shows each review the earlier ones, so that retries gain nothing."""

    def __init__(self, session: Session, dependencies: DependencySource) -> None:
        self._session, self._dependencies = session, dependencies
        self._reviews: list[tuple[bytes, Review]] = []
        self._prefetched: tuple[dict[str, str], Future[Review]] | None = None

    @property
    def is_exhausted(self) -> bool:
        return len(self._reviews) >= MAX_REVIEWS

    def review_patch(
        self, context: GuardContext, warnings: Sequence[Finding], checks: CheckReport, build_notes: Sequence[str]
    ) -> Review:
        patch = context.after.create_patch()
        if review := self._review_by_patch.get(patch):
            return review
        if self.is_exhausted:
            return Review(accepted=None, reason=f"The limit of {MAX_REVIEWS} reviews for one repair was reached.")
        sections = self._create_sections(context, warnings, checks, build_notes)
        if self._prefetched and self._prefetched[0] == sections:
            review = self._prefetched[1].result()
        else:
            review = self._request_review(sections, has_regressions=bool(checks.regressions))
        self._reviews.append((patch, review))
        self._prefetched = None
        return review

    def prefetch_review(self, context: GuardContext, warnings: Sequence[Finding], checks: CheckReport) -> None:
        """Send the request for the expected results in the background. It counts only if the actual one is equal."""
        if not (self.is_exhausted or context.after.create_patch() in self._review_by_patch):
            sections = self._create_sections(context, warnings, checks, ())
            future = ThreadPoolExecutor().submit(self._request_review, sections, has_regressions=False)
            self._prefetched = sections, future

    @property
    def _review_by_patch(self) -> dict[bytes, Review]:
        return {patch: review for patch, review in self._reviews if review.accepted is not None}

    def _create_sections(
        self, context: GuardContext, warnings: Sequence[Finding], checks: CheckReport, build_notes: Sequence[str]
    ) -> dict[str, str]:
        build_result = review_prompt.describe_build(context, str(checks), build_notes)
        return review_prompt.create_sections(context, warnings, build_result, self._review_by_patch, self._dependencies)

    def _request_review(self, sections: dict[str, str], *, has_regressions: bool) -> Review:
        model = self._session.judge_model
        assert model is not None
        answer_types = (MigrationAnswer, FullAnswer) if "upgrades" in sections else (ReviewAnswer, RegressionAnswer)
        for _ in range(MAX_ATTEMPTS):
            log.info("reviewing", model=model.name)
            agent = Agent(self._session, "review", model=model)
            delimiter = review_prompt.compute_delimiter(sections)
            prompt = agent.render_prompt(sections=sections, delimiter=delimiter, has_regressions=has_regressions)
            try:
                answer = agent.request_answer(prompt, answer_types[has_regressions])
            except (InfrastructureError, AgentStoppedError) as error:
                if error.exit_cause is ExitCause.CANCELLED:
                    raise
                reason = f"The review failed. {error}"
            else:
                return _create_review(FullAnswer(**dict(answer)), model.name, sections.get("dependencies", ""))
        return Review(accepted=None, reason=reason, model=model.name)


def _create_review(answer: FullAnswer, model_name: str, excerpts: str) -> Review:
    """A source is kept only if it is a file of the dependencies' `excerpts`."""
    paths = re.findall(r"(?m)^== @deps/(.+)", excerpts)
    changes = (item.replace(source=next((p for p in paths if p in item.source), "")) for item in answer.api_changes)
    return Review(
        accepted=answer.accept,
        reason=answer.reason,
        model=model_name,
        blames_commit=answer.commit_at_fault,
        api_changes=tuple(changes),
        behavior_to_check=answer.check,
    )
