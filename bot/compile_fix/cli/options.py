"""The options that several commands share. Each is named after its setting, and None means the default."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

if TYPE_CHECKING:
    from compile_fix.settings import Settings

type Command = Callable[..., None]


def create_option(value_type: Any, metavar: str, help: str) -> Any:
    return Annotated[value_type | None, Option(metavar=metavar, help=help, show_default=False)]


Json = Annotated[bool, Option("--json", help="Print one JSON object on standard output.")]

_TOOLS = "fixers, detection, packages, file-navigator, instruction-extractor, links, self-fix, search or discussion"
STORE = {"store": create_option(Path, "DIR", "Where trajectories are kept. Default: ~/.local/share/compile-fix/store.")}
BUILD = {"build": create_option(str, "CMD", "The build command. Default: detected.")}
SANDBOX = STORE | {
    "image": create_option(str, "IMG", "The image to build in. Default: this machine's own toolchain."),
    "sandbox": create_option(str, "auto|docker|host", "host runs everything unconfined on this machine."),
    "timeout": create_option(float, "SECONDS", "For the whole run. Default: 1800."),
}
MODEL = {
    "model": create_option(str, "NAME", "The solver's model, or none. Default: chosen by the API key."),
    "base_url": create_option(str, "URL", "A Chat Completions server."),
    "api": create_option(str, "API", "anthropic, responses, chat, bedrock, vertex or azure. Default: inferred."),
}
JUDGE = {
    "judge_model": create_option(str, "NAME", "The reviewer's model."),
    "judge_base_url": create_option(str, "URL", "The reviewer's server."),
}
BUDGET = {
    "max_steps": create_option(int, "N", "Model calls. Default: 30."),
    "max_tokens": create_option(int, "N", "Default: 500000."),
    "max_cost": create_option(float, "USD", "Default: 1."),
}
TOOLS = {
    "search": Annotated[
        bool | None, Option("--search", help="Search the web for the error even if the source may be private.")
    ],
    "without": create_option(list[str], "TOOL", f"Switch off {_TOOLS}. Repeatable."),
}


def add_settings(options: dict[str, Any]) -> Callable[[Command], Command]:
    """Return a decorator that replaces a command's first parameter, `settings`, by `options`."""

    def decorate_command(command: Command) -> Command:
        def run_command(**arguments: Any) -> None:
            command(_parse_settings({name: arguments.pop(name) for name in options}), **arguments)

        _, *parameters = inspect.signature(command, annotation_format=Format.FORWARDREF).parameters.values()
        for name, hint in options.items():
            parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint))
        run_command.__name__, run_command.__doc__ = command.__name__, command.__doc__
        run_command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        return run_command

    return decorate_command


def _parse_settings(values: dict[str, Any]) -> Settings:
    from pydantic import ValidationError

    from compile_fix.errors import InvalidInputError
    from compile_fix.settings import Settings

    try:
        return Settings.model_validate({name: value for name, value in values.items() if value is not None})
    except ValidationError as error:
        problem = error.errors()[0]
        raise InvalidInputError(f"--{str(problem['loc'][0]).replace('_', '-')}: {problem['msg']}.") from None
