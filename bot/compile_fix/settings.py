"""The options and limits of a run, for the command line and the action."""

import os
from pathlib import Path
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr

from compile_fix.records import Record

Switch = Literal[
    "fixers",
    "detection",
    "packages",
    "file-navigator",
    "instruction-extractor",
    "links",
    "self-fix",
    "search",
    "discussion",
]
Api = Literal["anthropic", "responses", "chat", "bedrock", "vertex", "azure"]

_CLOUD_SECRET_NAMES = (
    *("AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"),
    *("AZURE_OPENAI_API_KEY", "AZURE_OPENAI_AD_TOKEN", "ANTHROPIC_FOUNDRY_API_KEY"),
)
MAX_LOG_BYTES = 256 * 2**20
MAX_TREE_BYTES = 2 * 2**30
MAX_TREE_FILES = 200_000
MAX_WORKFLOW_BYTES = 2**20
MAX_PATCH_FILES = 50
MAX_PATCH_LINES = 2_000


def _read_secret(name: str) -> SecretStr:
    return SecretStr(os.environ.get(name, "").strip())


def _get_default_store() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "compile-fix/store"


class Settings(Record):
    model: str | None = None
    base_url: str | None = None
    judge_model: str | None = None
    judge_base_url: str | None = None
    api: Api | None = None  # inferred from the model, the keys and the URL
    anthropic_api_key: SecretStr = Field(default_factory=lambda: _read_secret("ANTHROPIC_API_KEY"))
    openai_api_key: SecretStr = Field(default_factory=lambda: _read_secret("OPENAI_API_KEY"))
    github_token: SecretStr = Field(default_factory=lambda: _read_secret("GITHUB_TOKEN"))

    build: str | None = None
    image: str | None = None
    sandbox: Literal["auto", "docker", "host"] = "auto"
    store: Path = Field(default_factory=_get_default_store)

    protected_paths: tuple[str, ...] = ()  # globs that a patch may not change
    instructions: str = ""  # the project's rules, for the solver only

    max_steps: PositiveInt = 30
    max_tokens: PositiveInt = 500_000
    max_cost: NonNegativeFloat = 1.0
    timeout: PositiveFloat = 1800

    search: bool = False  # search the web even for a repository that is not known to be public
    without: frozenset[Switch] = frozenset()

    @property
    def secrets(self) -> list[str]:
        keys = (self.anthropic_api_key, self.openai_api_key, self.github_token, *map(_read_secret, _CLOUD_SECRET_NAMES))
        return [value for key in keys if (value := key.get_secret_value())]
