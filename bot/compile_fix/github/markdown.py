"""Escapes logs, source and model output, so that GitHub renders them as plain text."""

import re
from urllib.parse import quote

_WORD_JOINER = "\u2060"  # invisible; stops GitHub from recognizing a mention, a reference or a link
_ACTIVE_TEXT_PATTERN = re.compile(
    r"""@(?=\w)                             # a mention
    | (?:\#|GH-)(?=\d)                    # a reference, which a keyword before it would close
    | :(?=//) | \bwww(?=\.)                 # a link
    | \[(?=skip\ |no\ ci|ci\ skip|actions\ skip)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_ESCAPED_ADDRESS_PATTERN = re.compile(rf"(?<=[\w\]]@){_WORD_JOINER}(?=[\w-]+\.\w)")
_MARKUP_PATTERN = re.compile(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])|^[#+\-=/]")
_CODE_SPAN_PATTERN = re.compile(r"(?<!`)(`++)(.+?)(?<!`)\1(?!`)")
_SLASH_COMMAND_PATTERN = re.compile(r"^(\s*)/(?=[\w-]+(?:\s|$))", re.MULTILINE)
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def sanitize_line(text: str, max_characters: int = 600) -> str:
    """Return `text` as one line with no mentions, references or links, for a title or a commit message."""
    return _ACTIVE_TEXT_PATTERN.sub(rf"\g<0>{_WORD_JOINER}", _truncate_text(" ".join(text.split()), max_characters))


def escape_text(text: str) -> str:
    """Return `text` as one line of Markdown in which only code spans are interpreted."""
    parts = _CODE_SPAN_PATTERN.split(sanitize_line(text))
    del parts[1::3]  # the delimiters
    return "".join(format_code_span(part) if index % 2 else _escape_markup(part) for index, part in enumerate(parts))


def format_code_span(text: str) -> str:
    """The result is also valid in a table cell. An email address stays unchanged, so that it can be copied."""
    text = _ESCAPED_ADDRESS_PATTERN.sub("", sanitize_line(text, 200)).replace("|", "\\|")
    delimiter = _get_delimiter(text, 1)
    padding = " " if "`" in text or text.endswith("\\") or not text else ""
    return f"{delimiter}{padding}{text}{padding}{delimiter}"


def format_code_block(text: str, language: str = "") -> str:
    """Return a fenced code block whose content is exactly `text`."""
    delimiter = _get_delimiter(text, 3)
    ending = "\n" if text and not text.endswith("\n") else ""
    return f"{delimiter}{language}\n{text}{ending}{delimiter}"


def format_output_block(text: str, max_characters: int = 6_000) -> str:
    """Return a code block with slash commands disabled, since other bots execute them even there."""
    text = _SLASH_COMMAND_PATTERN.sub(rf"\1{_WORD_JOINER}/", _truncate_text(text, max_characters))
    return format_code_block(text, "text")


def format_link(url: str, label: str) -> str:
    return f"[{escape_text(label)}]({quote(url, safe=':/?&=%+')})" if url else escape_text(label)


def _escape_markup(text: str) -> str:
    return _MARKUP_PATTERN.sub(r"\\\g<0>", text).translate(_ENTITIES)


def _get_delimiter(text: str, min_length: int) -> str:
    return "`" * max([min_length, *(len(run) + 1 for run in re.findall("`+", text))])


def _truncate_text(text: str, max_characters: int) -> str:
    return text if len(text) <= max_characters else text[: max_characters - 1] + "…"
