"""Formats a recipe as a Dockerfile."""

import json
import posixpath
import re
from shlex import join, quote

from compile_fix.navigator.detection import list_used_systems
from compile_fix.records import Recipe, Step

HEADER = "# Build with a clean copy of the source as the context: docker build -f Dockerfile SOURCE"


def format_dockerfile(recipe: Recipe) -> str:
    environment = recipe.environment
    lines = [HEADER]
    packages = [*environment.tools, *recipe.packages]
    if environment.kind != "image":
        lines.append("# The build used the host's toolchain. This is the closest stock image.")
        packages += [name for system in list_used_systems(*recipe.commands) for name in system.apt_packages]
    lines.append(f"FROM {environment.image}")
    if packages:
        install = f"apt-get install -y --no-install-recommends {join(dict.fromkeys(packages))}"
        lines.append(f"RUN apt-get update && DEBIAN_FRONTEND=noninteractive {install}")
    if any(re.search(r"\bsudo\b", step.script) for step in recipe.steps):
        lines.append("RUN command -v sudo || { apt-get update && apt-get install -y sudo; }")
    lines += [f"WORKDIR {environment.root}", "COPY . ."]
    lines += [_format_run_instruction(step, environment.env) for step in recipe.steps if step.phase != "test"]
    return "\n".join(lines) + "\n"


def _format_run_instruction(step: Step, env: dict[str, str]) -> str:
    """Use the JSON form unless the script is one plain line, so that no part of it is parsed as an instruction."""
    preamble = [f"cd {quote(step.directory)}"] if posixpath.normpath(step.directory) != "." else []
    preamble += [f"export {quote(f'{name}={value}')}" for name, value in (env | step.env).items()]
    preamble += [f'export PATH={quote(":".join(step.path))}:"$PATH"'] if step.path else []
    if step.shell == Step(script="").shell:
        script = "\n".join([*preamble, step.script])
    else:
        shell = join(part.replace("{0}", "/tmp/step") for part in step.shell)
        script = "\n".join([*preamble, f"printf %s {quote(step.script)} >/tmp/step", shell])
    if step.continue_on_error or step.runs_tests:
        script = f"sh -ec {quote(script)} || true"
    is_plain = not re.search(r"[\n\\;]|<<|^\s*[-\[]", script)
    return f"RUN {script if is_plain else json.dumps(['sh', '-ec', script])}"
