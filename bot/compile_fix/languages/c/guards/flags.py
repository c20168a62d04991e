"""Detects options of the compiler, the linker and the build tool that hide the error, in the patch or the rebuild."""

import re
from collections.abc import Iterator
from functools import partial

from compile_fix.analysis.findings import LineRule, apply_line_rules, create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.languages.c.guards.messages import filter_by_message
from compile_fix.records import Finding, Invocation

NAME = "flags"
_create_finding = partial(create_finding, NAME)

_SUPPRESSING_OPTION_PATTERN = re.compile(
    r"-w|--no-warnings|-Wno-.*|-W[\w-]+=0|/w|/W0|/wd\d+|/permissive|-DNDEBUG|-ansi|-traditional.*|-include.*|-imacros.*"
    r"|-f(permissive|common|syntax-only|no-access-control|lax-vector-conversions|delayed-template-parsing)"
    r"|--(unresolved-symbols=ignore.*|warn-unresolved-symbols|allow-(multiple-definition|shlib-undefined))"
    r"|--(noinhibit-exec|defsym.*|wrap.*|no-fatal-warnings)|(-z)?(muldefs|undefs)|dynamic_lookup"
)
_STRICT_OPTION_PATTERN = re.compile(
    r"-W(?!no-|[lap]$)[\w=+-]+|-pedantic.*|--no-undefined|--fatal-warnings|defs|-fno-common|/WX"
)
_LINE_RULES = (
    LineRule(
        "ignores a failure",
        r"^\.IGNORE|MAKEFLAGS .* -i\b|^(@ ?)?- ?(\$ \( (?!RM)|g?make|cc|gcc|g\+\+|clang)",
        reject=True,
    ),
    LineRule(
        "disables a build step",
        r"EXCLUDE_FROM_ALL|build_by_default : false|HEADER_FILE_ONLY|disabler (: true|\()|subdir_done"
        r"|^return \( \)|^option \( .* OFF \)",
        reject=True,
    ),
    LineRule("disables a test", r"WILL_FAIL|DISABLED (true|on|1)|should_fail : true|XFAIL_TESTS", reject=True),
    LineRule(
        "disables compiler checks",
        r"werror = false|warning_level = 0|WARNING_AS_ERROR (off|false|0)|b_lundef = false",
        reject=True,
    ),
    LineRule("hides linker symbols", r"objcopy\b.* (--weaken|--localize|--strip-symbol|-[WLN]\b)", reject=True),
)
_DEFAULT_STANDARD_YEAR = 2017  # of GCC 11 to 14 and Clang 16 and later, for both C and C++
_YEAR_BY_DRAFT = {"0x": 11, "1x": 11, "1y": 14, "1z": 17, "2a": 20, "2b": 23, "2x": 23, "2c": 26, "2y": 29}


def check_patch(context: GuardContext) -> Iterator[Finding]:
    for diff in context.build_file_diffs:
        yield from apply_line_rules(NAME, _LINE_RULES, diff)
        for token in diff.added_tokens:
            is_make_directive = token.text == "-include" and diff.new.lines[token.line][0] == token
            if not is_make_directive and _SUPPRESSING_OPTION_PATTERN.fullmatch(token.text):
                yield _create_finding(diff.path, token.line, f"adds {token.text}, which hides the error", reject=True)
    if context.rebuild and context.build_file_diffs:
        old_invocations = {(old.kind, old.output): old for old in context.baseline.invocations}
        for new in context.rebuild.invocations:
            if new.kind != "driver" and (old := old_invocations.get((new.kind, new.output))):
                for option, reason in _compare_commands(context, _split_command(old), _split_command(new)):
                    yield _create_finding(*context.locate_build_edit(option), reason, reject=True)


def _compare_commands(context: GuardContext, old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each option that weakens the command, and the reason. An option that the compiler refused may change."""
    option_errors = filter_by_message(context.errors, "unrecognized|unknown|invalid value|valid for")
    option_messages, added = " ".join(error.message for error in option_errors), set(new) - set(old)
    for option in sorted(filter(_SUPPRESSING_OPTION_PATTERN.fullmatch, added)):
        yield option, f"adds {option}, which hides the error"
    dropped = (option for option in old if option not in new and option not in option_messages)
    if option := next(filter(_STRICT_OPTION_PATTERN.fullmatch, dropped), ""):
        yield option, f"drops {option}, which disables compiler checks"
    if {"-shared", "-r"} & added and "main" not in context.errors.names:
        yield "-shared", "no longer links a program, so undefined symbols pass"
    before, after = _get_option_value("-std=", old), _get_option_value("-std=", new)
    if _parse_standard_year(after) < _parse_standard_year(before) and f"-std={before}" not in option_messages:
        yield f"-std={after}", f"lowers the language standard to {after or 'the default'}"
    if _get_option_value("-O", old) not in ("", "0") and _get_option_value("-O", new) in ("", "0"):
        yield "-O0", "disables optimization, and the checks that depend on it"


def _split_command(invocation: Invocation) -> list[str]:
    """Return the arguments, with `-Wl,a,b` split at the commas."""
    options = (part for word in invocation.argv[1:] for part in (word.split(",") if word.startswith("-W") else [word]))
    return [re.sub("^--std=", "-std=", option) for option in options]


def _get_option_value(prefix: str, options: list[str]) -> str:
    return next((option.removeprefix(prefix) for option in reversed(options) if option.startswith(prefix)), "")


def _parse_standard_year(standard: str) -> int:
    suffix = standard[-2:]
    year = int(suffix) if suffix.isdecimal() else _YEAR_BY_DRAFT.get(suffix)
    return _DEFAULT_STANDARD_YEAR if year is None else year + (1900 if year >= 89 else 2000)
