"""Renders the templates in prompts/: one for each role, with an optional `system` block."""

from functools import cache
from hashlib import sha256
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2 import Template

_PROMPT_DIRECTORY = files("compile_fix") / "prompts"


def _read_template(name: str) -> str:
    return (_PROMPT_DIRECTORY / name).read_text(encoding="utf-8")


@cache
def _load_template(role: str) -> Template:
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    loader = FunctionLoader(_read_template)
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.get_template(f"{role}.md")


def render_system_prompt(role: str) -> str:
    """Return the `system` block. It takes no values, so no repository text can enter a system message."""
    template = _load_template(role)
    block = template.blocks.get("system")
    return "".join(block(template.new_context())).strip() if block else ""


def render_prompt(role: str, /, **values: object) -> str:
    """Render the template without its `system` block."""
    template = _load_template(role)
    context = template.new_context(values)
    context.blocks["system"] = [lambda _: iter(())]
    return "".join(template.root_render_func(context)).strip()


def compute_prompt_hash(role: str) -> str:
    return sha256(_read_template(f"{role}.md").encode()).hexdigest()[:16]
