"""Converts verdicts and errors to results with an outcome, an exit cause and a message."""

from collections.abc import Iterable, Sequence

from compile_fix.deadline import cancellation_event
from compile_fix.diagnostics import format_headline
from compile_fix.errors import CompileFixError, InvalidInputError
from compile_fix.records import Build, Candidate, ExitCause, Outcome, Result, Verdict
from compile_fix.workspace.packages import format_install_command

MAX_LOG_EXCERPT_CHARACTERS = 300


def apply_verdict(result: Result, candidate: Candidate, verdict: Verdict, *, is_accepted: bool) -> Result:
    reasons = " ".join(verdict.reasons)
    if is_accepted:
        outcome = Outcome.FIXED
        message = f"{candidate.explanation} The patch builds from clean. {_describe_acceptance(candidate, verdict)}"
    elif not verdict.compiles:
        outcome = Outcome.UNFIXED
        message = reasons or " ".join(["The patch does not build.", *map(format_headline, verdict.diagnostics[:1])])
    elif verdict.reward is None:
        outcome, advice = Outcome.REJECTED, "" if verdict.review else "Set a model's API key to have it reviewed."
        message = f"The patch builds, but it needs a review that it did not get. {reasons} {advice}".replace("  ", " ")
    else:
        outcome, message = Outcome.REJECTED, f"The patch builds, but was rejected. {reasons}"
    return result.replace(
        outcome=outcome,
        message=message.strip(),
        exit_cause=ExitCause.SUBMITTED,
        reward=verdict.reward,
        candidate=candidate,
        verdict=verdict,
        break_cause=candidate.cause or result.break_cause,
    )


def _describe_acceptance(candidate: Candidate, verdict: Verdict) -> str:
    if verdict.regressed_checks:
        return f"It passed the review, but the commit itself fails {_format_titles(verdict.regressed_checks)}."
    basis = "The fix is proven, so no model reviewed it." if candidate.is_proven else "No model reviewed it."
    skipped = f" Not checked: {_format_titles(verdict.skipped_checks)}." if verdict.skipped_checks else ""
    return ("It passed the review." if verdict.reward == 1 else basis) + skipped


def _format_titles(titles: Iterable[str]) -> str:
    return ", ".join(f"`{title}`" for title in titles)


def apply_missing_packages(result: Result, packages: Sequence[str]) -> Result:
    if not packages:
        return result
    command = format_install_command(packages)
    advice = f"The build lacks a dependency, which no patch can supply. Add this before it: {command}"
    return result.replace(message=f"{result.message} {advice}".strip(), missing_packages=tuple(packages))


def apply_error(result: Result, error: CompileFixError) -> Result:
    """Invalid input has no exit cause, because no episode ran."""
    result = result.replace(outcome=Outcome.ERROR, reward=None)
    if cancellation_event.is_set():  # the signal may have reached a child process first
        return result.replace(message="The run was cancelled.", exit_cause=ExitCause.CANCELLED)
    default_cause = None if isinstance(error, InvalidInputError) else ExitCause.SANDBOX_FAULT
    return result.replace(message=str(error), exit_cause=error.exit_cause or default_cause)


def describe_first_error(build: Build) -> str:
    """Return the first error of `build` as a sentence, or the end of its log if no error was recognized."""
    if build.diagnostics:
        headline = format_headline(build.diagnostics[0])
        return headline if headline.endswith((".", "?")) else f"{headline}."
    last_lines = " / ".join(line.strip() for line in build.log.strip().splitlines()[-3:] if line.strip())
    if not last_lines:
        return "The build fails with no output."
    return f"The build fails, and its output ends with `{last_lines[-MAX_LOG_EXCERPT_CHARACTERS:]}`."
