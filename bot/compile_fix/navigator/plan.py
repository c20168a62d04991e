"""The recipe format for model replies."""

import re
from collections.abc import Iterator

from pydantic import Field, field_validator

from compile_fix.agent.discussion import Proposal
from compile_fix.agent.tool import ArgumentText
from compile_fix.navigator.docs import UNSAFE_COMMAND_PATTERN
from compile_fix.records import Environment, Recipe, Step


class BuildPlan(Proposal):
    reason: str = ""
    packages: list[str] = Field(default_factory=list)
    commands: list[ArgumentText]  # empty if the model gives up

    @field_validator("packages")
    @classmethod
    def _validate_packages(cls, packages: list[str]) -> list[str]:
        if not all(re.fullmatch(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+]", name) for name in packages):
            raise ValueError("each item must be the name of an apt package")
        return packages

    @field_validator("commands")
    @classmethod
    def _validate_commands(cls, commands: list[str]) -> list[str]:
        if any(map(UNSAFE_COMMAND_PATTERN.search, commands)):
            raise ValueError("commands must not execute a download or send environment variables")
        return commands

    def list_segments(self) -> Iterator[str]:
        yield from (f"install {name}" for name in sorted(self.packages))
        yield from (" ".join(part.split()) for command in self.commands for part in re.split(r"&&|;|\n", command))

    def create_recipe(self, environment: Environment) -> Recipe:
        steps = (Step(script="\n".join(self.commands)),)
        return Recipe(environment=environment, steps=steps, packages=tuple(self.packages), origin="model")
