"""Masks secrets in text and records."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

MASK = "[REDACTED]"
MIN_SECRET_CHARACTERS = 8  # a placeholder such as "EMPTY" is no secret, and masking it would damage source code

# Each pattern starts with a literal, which lets the engine skip through text that has none of them.
TOKEN_PATTERNS = (
    r"gh[opsur]_(?:\d+_)?e[\w-]{10,}\.[\w-]{10,}\.[\w-]+",  # ghs_APPID_JWT
    r"gh[opsur]_[A-Za-z0-9]{30,}",
    r"github_pat_\w{30,}",
    r"glpat-[\w-]{20,}",
    r"sk-(?<![a-zA-Z0-9_-]sk-)[\w-]{20,}",
    r"hf_[A-Za-z0-9]{30,}",
    r"npm_[A-Za-z0-9]{30,}",
    r"pypi-Ag[\w-]{50,}",
    r"xox[abeprs]-[\w-]{20,}",
    r"A[KS]IA[A-Z0-9]{16}\b",
    r"AIza[\w-]{35}",
    r"eyJ(?<![\w-]eyJ)[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,}",
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\w\s+/=:,-]{40,8000}?-----END [A-Z ]*PRIVATE KEY-----",
)
# The passwords of usage texts and format strings.
_PLACEHOLDER = (
    r"(?i:<?\[?(?:my|your)?[_-]?(?:pass(?:w(?:or)?d)?|pwd?|secret|token)\]?>?\]?|x+|\*+|%s|\$\w+|[$]?\{[\w.]*\}|<\w+>)"
)
# The first group of each pattern is kept.
PREFIXED_PATTERNS = (
    rf"(://)(?![^\s/:@]*:{_PLACEHOLDER}@)(?:[^\s/:@'\"]*:[^\s/@'\"]+|[\w-]{{20,}})(?=@)",
    r"(uthorization: (?i:bearer|basic|token) )[\w.+/=-]{16,}",
    r"(UTHORIZATION: (?i:bearer|basic|token) )[\w.+/=-]{16,}",
)


class Redactor:
    """Masks the secrets that it is given, common kinds of token, and credentials in URLs."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        long_secrets = (secret for secret in secrets if len(secret) >= MIN_SECRET_CHARACTERS)
        self._secrets = sorted(long_secrets, key=len, reverse=True)

    def redact_known_secrets(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def redact_text(self, text: str, *, is_diff: bool = False) -> str:
        text = self.redact_known_secrets(text)
        for pattern in TOKEN_PATTERNS:
            text = re.sub(pattern, _mask_lines if is_diff else MASK, text)
        for pattern in PREFIXED_PATTERNS:
            text = re.sub(pattern, rf"\1{MASK}", text)
        return text

    def redact_data(self, value: Any) -> Any:
        match value:
            case str():  # JSON cannot encode a lone surrogate
                return self.redact_text(value.encode(errors="replace").decode())
            case bytes():
                return self.redact_text(value.decode("latin-1"), is_diff=True).encode("latin-1")
            case dict():
                return {self.redact_data(key): self.redact_data(item) for key, item in value.items()}
            case list() | tuple():
                return [self.redact_data(item) for item in value]
            case _:
                return value

    def redact_record[R: BaseModel](self, record: R) -> R:
        return record.model_validate(self.redact_data(record.model_dump()))


def _mask_lines(match: re.Match[str]) -> str:
    """Keep the line count and each line's prefix, so that the diff around `match` stays valid."""
    return MASK + "".join(f"\n{line[:1]}{MASK}" for line in match[0].split("\n")[1:])
