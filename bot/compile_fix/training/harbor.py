"""Writes a task as a Harbor task directory, with the judge as its verifier and the reference as its solution."""

import json
import re
import shutil
import tarfile
from collections.abc import Iterator
from functools import partial
from importlib import metadata, resources
from pathlib import Path

from compile_fix import diagnostics
from compile_fix.dependencies.versions import infer_task_cause
from compile_fix.records import Recipe, Source, Step, Task
from compile_fix.source.tree import BaseTree
from compile_fix.training.harbor_verifier import BUILD_VARIABLES_PATH
from compile_fix.training.task_source import restore_masked_lines
from compile_fix.training.tasks import PROMPT_CHARACTERS, detect_language
from compile_fix.workspace.prepared_image import create_install_step

_JUDGE_VARIABLES = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "COMPILE_FIX_JUDGE_MODEL", "COMPILE_FIX_JUDGE_BASE_URL")
_TEST_SCRIPT = "#!/bin/sh\nPYTHONPATH=/tests exec /opt/judge/bin/python3 -P -m compile_fix.training.harbor_verifier\n"
_SOLVE_SCRIPT = '#!/bin/sh\nexec git apply --whitespace=nowarn "$(dirname "$0")/reference.patch"\n'


def get_exclusion_reason(task: Task) -> str | None:
    """The verifier builds a copy of the source in a temporary directory."""
    location = re.compile(rf"(?<![\w./]){re.escape(task.recipe.environment.root)}\b|GITHUB_WORKSPACE")
    if any(location.search(f"{step.directory} {step.script}") for step in task.recipe.steps):
        return "task whose steps name the source directory"
    return None if task.reference else "task without a reference"


def write_harbor_task(task: Task, split: str, source: BaseTree, directory: Path, python_image: str) -> None:
    """The agent's image holds only the broken source. The verifier runs in a separate container."""
    recipe, reference = task.recipe, restore_masked_lines(task.reference or b"", source.directory)
    verifier_task = task.replace(source=Source(repository="/tests/source"), reference=reference)
    files = {
        "task.toml": _render_config(task, split),
        "instruction.md": _render_instruction(task),
        "environment/Dockerfile": "\n".join(_render_agent_image(recipe)) + "\n",
        "solution/solve.sh": _SOLVE_SCRIPT,
        "tests/Dockerfile": "\n".join(_render_verifier_image(recipe, python_image)) + "\n",
        "tests/requirements.txt": "".join(_list_requirements()),
        "tests/task.json": verifier_task.model_dump_json(),
        "tests/test.sh": _TEST_SCRIPT,
    }
    for name, text in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(text, encoding="utf-8", errors="replace")
        (directory / name).chmod(0o755 if name.endswith(".sh") else 0o644)
    (directory / "solution/reference.patch").write_bytes(reference)
    shutil.copyfile(source.archive, archive := directory / "environment/source.tar")
    if source.history:
        with tarfile.open(archive, "a") as combined, tarfile.open(source.history) as history:
            for member in history:
                combined.addfile(member, history.extractfile(member) if member.isfile() else None)
    shutil.copyfile(archive, directory / "tests/source.tar")
    package = str(resources.files("compile_fix"))
    shutil.copytree(package, directory / "tests/compile_fix", ignore=shutil.ignore_patterns("__pycache__"))


def _render_config(task: Task, split: str) -> str:
    quote_string = partial(json.dumps, ensure_ascii=False)
    labels = {"language": detect_language(task), "break_cause": infer_task_cause(task), "split": split}
    lines = [
        'schema_version = "1.4"',
        f"artifacts = [{quote_string(task.recipe.environment.root)}]",
        "\n[metadata]",
        *(f"{name} = {quote_string(value)}" for name, value in labels.items()),
        "\n[agent]\ntimeout_sec = 1800",
        "\n[environment]\nbuild_timeout_sec = 1800",
        '\n[verifier]\ntimeout_sec = 3600\nenvironment_mode = "separate"',
        "\n[verifier.env]",
        *(f'{name} = "${{{name}:-}}"' for name in _JUDGE_VARIABLES),
    ]
    return "\n".join(lines) + "\n"


def _render_instruction(task: Task) -> str:
    steps = (step for step in task.recipe.steps if step.phase == "build")
    commands = [step.script if step.directory == "." else f"# in {step.directory}\n{step.script}" for step in steps]
    sections = {
        "The build": "\n".join(commands),
        "Its errors": diagnostics.format_diagnostics(task.diagnostics, PROMPT_CHARACTERS),
        "The change that broke it": task.breaking_diff.decode(errors="replace")[: 4 * PROMPT_CHARACTERS],
    }
    introduction = (
        f"The project in {task.recipe.environment.root} does not build. Edit its source so that it builds and does "
        "what its author intended. A patch that silences, stubs, deletes or reverts code is rejected.\n"
    )
    blocks = (f"\n{title}:\n\n{re.sub('(?m)^', '    ', text.rstrip())}\n" for title, text in sections.items() if text)
    return introduction + "".join(blocks)


def _render_toolchain(recipe: Recipe) -> Iterator[str]:
    yield f"FROM {recipe.environment.image}"
    yield "USER 0"
    yield "ENV DEBIAN_FRONTEND=noninteractive"
    if packages := [*recipe.environment.tools, *recipe.packages]:
        yield f"RUN {json.dumps(['sh', '-c', create_install_step(packages).script])}"
    yield f"RUN {json.dumps(['sh', '-c', 'command -v git || { ' + create_install_step(['git']).script + '; }'])}"
    yield f"WORKDIR {recipe.environment.root}"


def _render_agent_image(recipe: Recipe) -> Iterator[str]:
    yield from _render_toolchain(recipe)
    for name, value in recipe.environment.env.items():
        yield f"ENV {name}={json.dumps(value, ensure_ascii=False).replace('$', r'\$')}"
    yield "ADD source.tar ."
    yield from _render_setup(recipe)


def _render_setup(recipe: Recipe) -> Iterator[str]:
    steps = (step.replace(env=recipe.environment.env | step.env) for step in recipe.steps if step.phase == "setup")
    return (f"RUN {json.dumps(_create_step_command(step))}" for step in steps)


def _create_step_command(step: Step) -> list[str]:
    """Pass the step's text as arguments, so that no shell but its own interprets it."""
    launcher = 'printf %s "$0" >/tmp/step && cd "$1" && PATH=$2$PATH && shift 2 && "$@"'
    shell = [part.replace("{0}", "/tmp/step") for part in step.shell]
    return [
        *("env", *(f"{name}={value}" for name, value in step.env.items())),
        *("sh", "-c", launcher + (" || true" if step.continue_on_error else "")),
        *(step.script, step.directory, "".join(f"{directory}:" for directory in step.path), *shell),
    ]


def _render_verifier_image(recipe: Recipe, python_image: str) -> Iterator[str]:
    """The layers before the task's own files are the same for all tasks of one image."""
    yield f"FROM {python_image} AS judge"
    yield "COPY requirements.txt /tmp/"
    yield "RUN python3 -m pip install --quiet --no-cache-dir --requirement /tmp/requirements.txt"
    yield from _render_toolchain(recipe)
    yield "COPY --from=judge /usr/local /opt/judge"
    yield "COPY compile_fix /tests/compile_fix"
    # The verifier repeats set-up without privileges, so the system packages are installed here.
    yield "ADD source.tar ."
    yield from _render_setup(recipe)
    yield "RUN find . -mindepth 1 -delete && mkdir /opt/installed && ln -s /bin/true /opt/installed/apt-get"
    yield f"RUN chmod o+x /root && PATH=/opt/installed:$PATH env -u HOME -u PWD -0 >{BUILD_VARIABLES_PATH}"
    # Toolchain images put world-writable directories on PATH, where a build could replace a program that root runs.
    yield "ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    yield "ADD source.tar /tests/source"
    yield "COPY test.sh task.json /tests/"


def _list_requirements() -> Iterator[str]:
    """Pin the direct dependencies to the versions that are installed here."""
    for requirement in metadata.requires("compile-fix") or ():
        if ";" not in requirement:
            name = re.split(r"[^\w.-]", requirement)[0]
            yield f"{name}=={metadata.version(name)}\n"
