"""The action's inputs. Those that are also command line options become `Settings`."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError, field_validator

from compile_fix.errors import InvalidInputError
from compile_fix.settings import Settings

SETTING_NAMES = Settings.model_fields.keys() - {"sandbox", "search", "without"}
DEFAULT_STORE = "compile-fix-store"
_IDENTITY_PATTERN = re.compile(r"(?P<name>[^<>\n]+?) *<(?P<email>[^<>\s]+)>")
_ACTIONS_BOT = "github-actions[bot] <41898282+github-actions[bot]@users.noreply.github.com>"


class Inputs(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    settings: Settings
    mode: Literal["full", "dry-run", "repair", "publish"] = "full"
    delivery: Literal["pull-request", "commit", "suggestion"] = "pull-request"
    rollouts: NonNegativeInt = 0
    max_repairs: NonNegativeInt = 10
    allowed_bots: str = "dependabot[bot], renovate[bot]"
    commit_message: str = "{title}"
    commit_author: str = ""
    sign_off: bool = False

    @classmethod
    def from_environment(cls, env: Mapping[str, str]) -> Self:
        """Read the `INPUT_*` variables. The runner passes an unset input as an empty string."""

        def read_inputs(fields: Iterable[str]) -> dict[str, Any]:
            values = {field: env.get(f"INPUT_{field.upper().replace('_', '-')}", "").strip() for field in fields}
            return {field: value for field, value in values.items() if value}

        settings = read_inputs(SETTING_NAMES)
        globs = re.split(r"[,\n]", settings.get("protected_paths", ""))
        settings["protected_paths"] = tuple(filter(None, map(str.strip, globs)))
        settings["store"] = Path(env.get("GITHUB_WORKSPACE", ""), settings.get("store", DEFAULT_STORE)).absolute()
        try:
            inputs = cls(settings=Settings(**settings, sandbox="docker"), **read_inputs(cls.model_fields))
        except ValidationError as error:
            first_error = error.errors()[0]
            name = str(first_error["loc"][0]).replace("_", "-")
            raise InvalidInputError(f"The input {name} is not valid: {first_error['msg']}.") from None
        if not inputs.settings.github_token:
            raise InvalidInputError("The input github-token is empty. Omit it to use the workflow's own token.")
        return inputs

    @field_validator("commit_author")
    @classmethod
    def _validate_author(cls, value: str) -> str:
        if not _IDENTITY_PATTERN.fullmatch(value):
            raise ValueError("expected Name <address>")
        return value

    @property
    def can_publish(self) -> bool:
        return self.mode in ("full", "publish")

    @property
    def author(self) -> dict[str, str] | None:
        match = _IDENTITY_PATTERN.fullmatch(self.commit_author)
        return match.groupdict() if match else None

    @property
    def author_email(self) -> str:
        return (self.commit_author or _ACTIONS_BOT).partition("<")[2].removesuffix(">")

    def format_commit_message(self, title: str, *paragraphs: str) -> str:
        trailer = f"Signed-off-by: {self.commit_author or _ACTIONS_BOT}" if self.sign_off else ""
        return "\n\n".join(filter(None, (self.commit_message.replace("{title}", title), *paragraphs, trailer)))
