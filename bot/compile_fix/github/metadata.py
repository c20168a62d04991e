"""The state that the bot stores on a pull request, as an HTML comment."""

import re
import zlib
from base64 import b64decode, b64encode
from typing import Self

from pydantic import ValidationError

from compile_fix.github.resources import Resource

MAX_ENCODED_PATCH_CHARACTERS = 16_000  # GitHub limits a body to 65,536 characters
_MAX_PATCH_BYTES = 2**20


class RepairMetadata(Resource):
    """The latest repair on a pull request. Existing pull requests fix the field names."""

    key: str = ""  # `BuildFailure.key`
    workflow_id: int = 0
    merge: bool = False  # the failure was in a pull request's merge, which a green push run does not build
    fix: str = ""  # the bot's latest commit on this pull request's branch

    run: int = 0  # the failed run
    commit: str = ""  # the failed commit
    pull: int = 0  # the pull request of `commit`
    last_green: str = ""
    encoded_patch: str = ""  # applies to `commit`
    is_accepted: bool = False  # otherwise the patch is an unreviewed suggestion
    command: int = 0  # the id of the comment that was last acted on

    # Totals over the first repair and its follow-ups.
    first_episode: str = ""
    commit_count: int = 0
    retry_count: int = 0
    model_calls: int = 0
    tokens: int = 0
    cost_usd: float = 0

    def __str__(self) -> str:
        """`>` is escaped, so that no value can end the HTML comment."""
        return f"<!-- compile-fix {self.model_dump_json(exclude_defaults=True).replace('>', r'\u003e')} -->"

    @classmethod
    def parse_body(cls, body: str | None) -> Self:
        """Use the last occurrence, since a log that is quoted earlier in `body` can contain a forged one."""
        try:
            return cls.model_validate_json(re.findall(r"<!-- compile-fix (\{.*?\}) -->", body or "")[-1])
        except IndexError, ValidationError:
            return cls()

    @property
    def patch(self) -> bytes:
        try:
            return zlib.decompressobj().decompress(b64decode(self.encoded_patch), _MAX_PATCH_BYTES)
        except ValueError, zlib.error:
            return b""

    def replace_patch(self, patch: bytes, *, is_accepted: bool) -> RepairMetadata:
        """A `patch` that is too large for a comment is dropped."""
        encoded = b64encode(zlib.compress(patch)).decode()
        fits = bool(patch) and len(patch) <= _MAX_PATCH_BYTES and len(encoded) <= MAX_ENCODED_PATCH_CHARACTERS
        return self.replace(encoded_patch=encoded if fits else "", is_accepted=is_accepted)
