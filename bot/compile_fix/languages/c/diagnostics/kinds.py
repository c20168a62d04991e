"""Maps compiler messages to `DiagnosticKind`."""

from compile_fix.analysis.messages import classify_message
from compile_fix.records import DiagnosticKind

# These take precedence over the warning option. They decide `compute_failure_key`, whose value is stored on GitHub,
# so a change in the messages that they match changes the identity of existing failures.
_PRIMARY_KINDS = {
    r"only available (?:with|from)|is a C(?:\+\+)?\d\d extension|only allowed in C99": DiagnosticKind.LANGUAGE_LEVEL,
    r"dynamic exception spec|defaults to 'int'|is a keyword with"
    r"|not (?:allow|support) (?:implicit|'regis)": DiagnosticKind.OBSOLETE_FEATURE,
    r"no such file|file not found|cannot open include": DiagnosticKind.UNRESOLVED_IMPORT,
    r"undeclared|not declared|not been declared|implicit(?:ly)? declar|unknown type name|does not name a"
    r"|no (?:member|type|template) named|is not a member of": DiagnosticKind.UNRESOLVED_NAME,
    r"incomplete type": DiagnosticKind.INCOMPLETE_TYPE,
}
_KINDS_BY_WARNING_OPTION = {
    r"^unused-(?:but-set-|const-|local-|private-)?(?:variable|function|parameter|label|typedef|field|lambda)": (
        DiagnosticKind.UNUSED
    ),
    r"^unused-result": DiagnosticKind.UNUSED_RESULT,
    r"^(?:type-limits|tautological|address$|unreachable|unused-value|self-|nonnull-compare|pointer-bool|duplicated)": (
        DiagnosticKind.NO_EFFECT
    ),
    r"^deprecated": DiagnosticKind.DEPRECATED,
    r"^switch(?:-enum)?$": DiagnosticKind.NON_EXHAUSTIVE,
}
_SECONDARY_KINDS = {
    r"too (?:few|many) arguments|conflicting types|no matching (?:member )?function|no declaration matches"
    r"|does not (?:override|match any)|abstract|follows non-static": DiagnosticKind.SIGNATURE_MISMATCH,
    r"^expected |syntax error|stray |missing terminating|unterminated|'typename'"
    r"|#e\w+ without": DiagnosticKind.SYNTAX,
    r"discards|drops 'const'|read-only|not marked const|const-qualified"
    r"|from 'const [^']*\*' to '(?!const)": DiagnosticKind.MUTABILITY,
    r"redefin|redeclar|duplicate|conflicting|already (?:has|been|defined|declared)|be overloaded"
    r"|ambiguating": DiagnosticKind.DUPLICATE_DEFINITION,
    r"conver[st]|incompatible|invalid (?:operands|use|cast)|deleted|without a cast"
    r"|no match for": DiagnosticKind.TYPE_MISMATCH,
    r"is (?:a )?(?:private|protected)|inaccessible": DiagnosticKind.INACCESSIBLE,
}


def classify_error(message: str, warning_option: str) -> DiagnosticKind | None:
    return (
        classify_message(message, _PRIMARY_KINDS)
        or classify_message(warning_option, _KINDS_BY_WARNING_OPTION)
        or classify_message(message, _SECONDARY_KINDS)
        or (DiagnosticKind.LINT if warning_option not in ("", "permissive") else None)
    )
