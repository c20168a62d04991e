"""Formats the files of a patch with the project's own formatter, if the job checks their format."""

import glob
import posixpath
import re
import shlex
from collections.abc import Mapping

from compile_fix.analysis.dependencies import Formatter
from compile_fix.registry import FILE_TYPES, PLUGINS
from compile_fix.workspace import Workspace

_CHECK_OPTION = re.compile(r"(?<= )(--(check|diff|dry-run|list-different|verify-no-changes)|-n)(?![\w-])")


def format_changed_files(workspace: Workspace, regressed_checks: Mapping[str, str], *, offline: bool) -> bool:
    """Return whether a file changed. `regressed_checks` has the output of each failed check, by step title."""
    tree, original_edits = workspace.tree, dict(workspace.tree.edits)
    editable_paths = [path for path in tree.changed_paths if tree.exists(path) and not FILE_TYPES.is_managed(path)]
    for step in (step for step in workspace.recipe.steps if step.title in regressed_checks):
        text = f"{step.script}\n{regressed_checks[step.title]}"
        formatters = (item for plugin in PLUGINS for item in plugin.formatters if re.search(item.check_pattern, text))
        for formatter in formatters:
            if not (paths := [path for path in editable_paths if path.endswith(formatter.suffixes)]):
                continue
            with workspace.fork(offline=offline) as fork:
                fork.run_build()  # a build step may install the formatter
                command = f"{formatter.command} {shlex.join(posixpath.join(fork.root, path) for path in paths)}"
                fork.run_step(step.replace(script=_replace_check_options(step.script, formatter) or command))
                expression = " -o ".join(f"-path {shlex.quote(f'./{glob.escape(path)}')}" for path in paths)
                files = fork.read_files(".", ".", rf"\( {expression} \)")
            for path in paths:
                tree.write_bytes(path, files.get(f"./{path}") or tree.read_bytes(path))
            break
    return tree.edits != original_edits


def _replace_check_options(script: str, formatter: Formatter) -> str | None:
    """Make the job's own call of `formatter` write files, which keeps its version, directory and options."""
    call_pattern = rf"(?:{formatter.check_pattern})(?:\\\n|[^\n;|&])*"
    new_script = re.sub(call_pattern, lambda call: _CHECK_OPTION.sub(formatter.write_option, call[0]), script)
    return new_script if new_script != script else None
