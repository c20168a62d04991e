"""Runs the build's own compiler, with its flags, to answer a question about the source."""

import re
import shlex

from compile_fix.analysis.fix_context import FixContext
from compile_fix.languages.c import syntax
from compile_fix.records import Invocation
from compile_fix.sandbox.protocol import CommandResult


def run_probe(context: FixContext, invocation: Invocation, script: str) -> CommandResult:
    """Run `script` in the directory of `invocation`, with "$@" set to its compiler and flags."""
    command = shlex.join(get_compiler_command(invocation))
    return context.workspace.run_script(f"set -- {command}\n{script}", directory=invocation.directory)


def check_syntax(context: FixContext, invocation: Invocation, options: list[str]) -> CommandResult:
    """Compile the sources of `invocation` with the additional `options`, and write no object file."""
    sources = [f"{context.workspace.root}/{path}" for path in invocation.inputs if syntax.is_source(path)]
    return run_probe(context, invocation, f'"$@" -fsyntax-only {shlex.join([*options, *sources])}')


def get_compiler_command(invocation: Invocation) -> list[str]:
    """Return the compiler and its flags, without inputs, outputs or dependency files."""
    input_names = {path.rpartition("/")[2] for path in invocation.inputs}
    command, arguments = [invocation.argv[0]], iter(invocation.argv[1:])
    for argument in arguments:
        if argument in ("-o", "-MF", "-MT", "-MQ"):
            next(arguments, None)
        elif not re.match(r"-M|-Wp,-M|-o|-c$", argument) and re.sub(r"^[^-].*/", "", argument) not in input_names:
            command.append(argument)
    return command
