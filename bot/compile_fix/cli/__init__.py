"""The command line. Commands import what they need when they run, so that `--help` is instant."""

import typer

from compile_fix.cli import boundary, repair, setup, training


def main() -> None:
    app = typer.Typer(
        help="Turns a failed build into a verified patch, and into training data.",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )
    for module in (repair, setup, training):
        for command in module.COMMANDS:
            app.command(command.__name__.removeprefix("run_"))(command)
    boundary.run_app(app)
