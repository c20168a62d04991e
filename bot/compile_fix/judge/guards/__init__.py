"""Detects fake fixes without a model. The guards here serve every language; plugins add their own."""

from compile_fix import diagnostics
from compile_fix.analysis.fix_context import BuildWorkspace
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.judge.guards import (
    assertions,
    build_config,
    build_scope,
    captures,
    deleted_code,
    demoted_errors,
    revert,
    upgrade,
    wrong_identifier,
)
from compile_fix.protocols import Guard
from compile_fix.records import Build, Diagnostic, Finding, Severity
from compile_fix.registry import LANGUAGES, PLUGINS

SHARED_GUARDS: tuple[Guard, ...] = (
    captures,
    demoted_errors,
    build_config,
    build_scope,
    assertions,
    deleted_code,
    revert,
    upgrade,
    wrong_identifier,
)


def lint_patch(workspace: BuildWorkspace, baseline: Build, rebuild: Build) -> tuple[Diagnostic, ...]:
    """Return the extra warnings for the patched and the failing sources. `workspace` has just run `rebuild`."""
    paths = {*workspace.tree.changed_paths, *(error.translation_unit for error in baseline.diagnostics)}
    output = "".join(language.lint_sources(paths, rebuild, workspace) for language in LANGUAGES)
    return diagnostics.parse_log(output, root=workspace.root, warnings=True) if output else ()


def run_guards(context: GuardContext) -> tuple[Finding, ...]:
    """Return the findings of all guards, rejections first, with at most one for each guard and line."""
    guards = (*SHARED_GUARDS, *(guard for plugin in PLUGINS for guard in plugin.load_guards()))
    findings = []
    for guard in guards:
        context.deadline.raise_if_expired()
        for finding in guard.check_patch(context):
            context.deadline.raise_if_expired()
            findings.append(finding)
    finding_by_key: dict[tuple[str, str, int], Finding] = {}
    for finding in sorted(findings, key=lambda finding: finding.severity is not Severity.REJECT):
        finding_by_key.setdefault((finding.guard, finding.file, finding.line), finding)
    return tuple(finding_by_key.values())
