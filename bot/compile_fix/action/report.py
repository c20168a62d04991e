"""The action's findings, rendered as a pull request, a comment or a job summary."""

from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from compile_fix import diagnostics
from compile_fix.action.handoff import RepairRecord
from compile_fix.analysis.identifiers import get_last_component
from compile_fix.errors import InfrastructureError
from compile_fix.github import markdown
from compile_fix.github.triage import BuildFailure
from compile_fix.records import BreakCause, Diagnostic, Outcome
from compile_fix.registry import FILE_TYPES
from compile_fix.source import patches
from compile_fix.trajectory.redaction import Redactor

if TYPE_CHECKING:
    from compile_fix.action.setup import SetupReport

MAX_DIFF_BYTES = 30_000  # GitHub limits a body to 65,536 characters
MAX_SHOWN_ERRORS = 3


@dataclass
class ActionReport:
    redactor: Redactor
    outcome: Outcome = Outcome.SKIPPED
    message: str = ""
    exit_status: int = InfrastructureError.exit_status  # used if the outcome is an error
    notes: list[str] = field(default_factory=list)
    run_url: str = ""
    failure: BuildFailure | None = None
    repair: RepairRecord | None = None
    patch: bytes = b""
    suggestion: bytes = b""  # a patch that lacks a review, or a build on CI's platform
    can_apply: bool = False  # `/compile-fix apply` would commit the patch or the suggestion
    is_follow_up: bool = False
    setup: SetupReport | None = None
    branch: str = ""
    pull_url: str = ""
    compare_url: str = ""

    def set_outcome(self, outcome: Outcome, message: str) -> None:
        self.outcome, self.message = outcome, message

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        """CI's errors or, if none was recognized in its log, those of the sandbox."""
        task = self.repair and self.repair.result.task
        return (self.failure.diagnostics if self.failure else ()) or (task.diagnostics if task else ())

    @property
    def break_cause(self) -> BreakCause:
        cause = self.repair and self.repair.result.break_cause
        return cause or (diagnostics.infer_break_cause(self.errors) if self.errors else BreakCause.OTHER)

    @property
    def cause(self) -> str:
        """`break_cause` in the terms of the failing language."""
        if self.break_cause is not BreakCause.MISSING_INCLUDE:
            return self.break_cause.replace("_", " ")
        language = FILE_TYPES.find_language(self.errors[0].file) if self.errors else None
        return f"missing {language.import_term if language else 'import'}"

    @property
    def explanation(self) -> str:
        candidate = self.repair and (self.patch or self.suggestion) and self.repair.result.candidate
        return self.redactor.redact_data(candidate.explanation) if candidate else ""

    @property
    def title(self) -> str:
        task = self.repair and self.repair.result.task
        if task and task.upgrades and self.break_cause is BreakCause.DEPENDENCY_UPGRADE:
            text = f"{self.explanation} {self.error_text}".lower()  # a grouped update has unrelated upgrades too
            upgrade = max(task.upgrades, key=lambda item: get_last_component(item.name).lower() in text)
            return markdown.sanitize_line(f"Migrate to {upgrade.name} {upgrade.new.lstrip('^~=>')}", 100)
        changed = sorted(PurePosixPath(path).name for path in patches.list_changed_paths(self.patch))
        cause = "the build" if self.break_cause is BreakCause.OTHER else self.cause
        location = " and ".join(changed) if len(changed) <= 2 else f"{len(changed)} files"
        return markdown.sanitize_line(self.redactor.redact_data(f"Fix {cause} in {location}"), 100)

    @property
    def error_text(self) -> str:
        return "\n".join(error.text or diagnostics.format_headline(error) for error in self.errors[:MAX_SHOWN_ERRORS])

    @property
    def diff(self) -> str:
        """The patch or the suggestion as text, or "" if it exceeds `MAX_DIFF_BYTES`."""
        patch = self.patch or self.suggestion
        return patch.decode(errors="replace") if len(patch) <= MAX_DIFF_BYTES else ""

    def render_template(self, template_name: str) -> str:
        """Render a template. Every value is redacted and escaped, unless a filter has already done so."""

        def escape_value(value: object) -> str:
            return value if isinstance(value, Markup) else markdown.escape_text(self.redactor.redact_data(str(value)))

        environment = Environment(
            loader=PackageLoader(__package__),
            undefined=StrictUndefined,
            finalize=escape_value,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        formatters = markdown.format_code_span, markdown.format_code_block, markdown.format_output_block
        for formatter in (*formatters, markdown.format_link):
            environment.filters[formatter.__name__] = lambda text, *arguments, formatter=formatter: Markup(
                formatter(self.redactor.redact_data(text), *arguments)
            )
        template = environment.get_template(f"{template_name}.md")
        return template.render(report=self, max_shown_errors=MAX_SHOWN_ERRORS).strip()
