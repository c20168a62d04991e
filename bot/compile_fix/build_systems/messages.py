"""Message formats that several build tools share."""

import re
from collections.abc import Mapping, Sequence

from compile_fix.analysis.log import DirectoryChange, normalize_quotes
from compile_fix.analysis.messages import classify_message, find_symbol
from compile_fix.records import Diagnostic, DiagnosticKind

LOCATION = r"(?P<file>[^\s:][^:]{0,400}):(?P<line>\d{1,9})"
MISSING_DEPENDENCY = r"not found|not met|could not find|can't exec|undefined macro|required|no package"
MISSING_PACKAGE = r"(?:No p|P)ackage '(?P<symbol>[^']+)'(?:, required by '[^']*',)?(?: not)? found"  # pkg-config

_ENTERING = "Entering directory|Verzeichnis|on entre dans le répertoire"
_LEAVING = "Leaving directory|on quitte le répertoire"
DIRECTORY_TRIGGERS = tuple(f": {phrase}" for phrase in f"{_ENTERING}|{_LEAVING}".split("|"))


def classify_build_error(
    error: Diagnostic, kinds: Mapping[str, DiagnosticKind], symbol_patterns: Sequence[str] = (), context: str = ""
) -> Diagnostic:
    """Return `error` with its kind and symbol. The symbol may also come from the adjacent output in `context`."""
    patterns = (
        MISSING_PACKAGE,
        *symbol_patterns,
        r"Could not find (?!a |the |any )([\w+.-]*[\w+])",
        r"^(?!syntax error|missing separator)[^'\"]*(?<!\w)['\"]([^'\"]+)['\"]",
    )
    return error.replace(
        kind=classify_message(error.message, kinds) or DiagnosticKind.BUILD_CONFIG,
        symbol=find_symbol(f"{error.message} {normalize_quotes(context)}".strip(), patterns, re.IGNORECASE),
    )


def match_directory_change(program: str, text: str) -> DirectoryChange | None:
    """Parse GNU Make's `Entering directory` and `Leaving directory` messages as printed by `program`."""
    action = rf"(?:{_ENTERING}|(?P<leaving>{_LEAVING})) '(?P<path>.+)'(?P<verb> wird \w+)?$"
    if not (match := re.match(rf" *[\w-]*{program}(?:\[\d+\])?: {action}", normalize_quotes(text))):
        return None
    return DirectoryChange(match["path"].strip(), not (match["leaving"] or match["verb"] == " wird verlassen"))
