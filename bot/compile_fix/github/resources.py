"""The fields that are read from GitHub's objects. Webhooks and the REST API use the same schemas."""

from datetime import datetime

from pydantic import ConfigDict

from compile_fix.records import Record


class Resource(Record):
    model_config = ConfigDict(extra="ignore")


class User(Resource):
    login: str
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


class Repository(Resource):
    id: int
    private: bool = True
    default_branch: str = ""


class Run(Resource):
    id: int
    head_sha: str
    event: str
    head_branch: str | None = None
    conclusion: str | None = None
    path: str = ""
    workflow_id: int = 0
    run_attempt: int = 1
    run_number: int = 0
    html_url: str = ""
    actor: User | None = None
    head_repository: Repository | None = None

    @property
    def workflow_file(self) -> str:
        return self.path.partition("@")[0]

    def is_from(self, repository: Repository | None) -> bool:
        return bool(self.head_repository and repository and self.head_repository.id == repository.id)


class JobStep(Resource):
    name: str
    conclusion: str | None = None


class Job(Resource):
    id: int
    name: str
    conclusion: str | None = None
    labels: tuple[str, ...] = ()
    steps: tuple[JobStep, ...] = ()
    started_at: datetime | None = None
    completed_at: datetime | None = None

    @property
    def seconds(self) -> float:
        start, end = self.started_at, self.completed_at
        return max((end - start).total_seconds(), 0) if start and end else 0

    @property
    def reached_steps(self) -> list[str]:
        """The names of the steps up to and including the one that failed."""
        conclusions = [step.conclusion for step in self.steps]
        end = conclusions.index("failure") + 1 if "failure" in conclusions else 0
        return [step.name for step in self.steps[:end]]


class Branch(Resource):
    ref: str
    sha: str
    repo: Repository | None = None  # None once a fork is deleted


class PullRequest(Resource):
    number: int
    head: Branch
    base: Branch
    state: str = "open"
    draft: bool = False
    html_url: str = ""
    body: str | None = None
    user: User | None = None
    created_at: datetime | None = None
    merged_at: datetime | None = None

    @property
    def from_fork(self) -> bool:
        return not (self.head.repo and self.base.repo and self.head.repo.id == self.base.repo.id)


class Comment(Resource):
    id: int
    body: str = ""
    user: User | None = None
    path: str = ""  # of a review comment
    line: int | None = None


class ArtifactRun(Resource):
    id: int | None = None
    repository_id: int | None = None
    head_repository_id: int | None = None


class Artifact(Resource):
    id: int
    name: str
    expired: bool = False
    created_at: datetime | None = None
    workflow_run: ArtifactRun | None = None
