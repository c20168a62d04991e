"""Stores a finished repair for the `publish` job and for later runs."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Annotated
from zipfile import BadZipFile

from pydantic import ValidationError

from compile_fix.errors import InvalidInputError
from compile_fix.github.client import GitHubClient, suppress_with_warning
from compile_fix.github.events import SkipEvent
from compile_fix.github.resources import Artifact
from compile_fix.records import OMIT_IF_EMPTY, Outcome, Record, Result
from compile_fix.trajectory.redaction import Redactor
from compile_fix.trajectory.store import replace_atomically

PATCH_PATH = "repair/fix.patch"
SUGGESTION_PATH = "repair/suggestion.patch"
RECORD_PATH = "repair/record"
_MAX_EARLIER_ATTEMPTS = 3
_MAX_ARTIFACT_BYTES = 16 * 2**20


class RepairRecord(Record):
    commit: str
    merged_with: str
    result: Result
    checked: tuple[str, ...] = ()  # names of the other matrix jobs in which the patch builds
    unchecked: tuple[str, ...] = ()
    key: Annotated[str, OMIT_IF_EMPTY] = ""  # `BuildFailure.key`
    notes: Annotated[tuple[str, ...], OMIT_IF_EMPTY] = ()

    @property
    def patch(self) -> bytes:
        """The patch if it was accepted, otherwise empty."""
        return self.result.candidate.patch if self.result.candidate and self.result.outcome is Outcome.FIXED else b""

    def replace_patch(self, patch: bytes) -> RepairRecord:
        candidate = self.result.candidate
        return self.replace(result=self.result.replace(candidate=candidate and candidate.replace(patch=patch)))


def save_record(repair: RepairRecord, store: Path, redactor: Redactor) -> None:
    """Write the patch or the suggestion unchanged to its own file, and the redacted record with its digest."""
    for path, patch in ((PATCH_PATH, repair.patch), (SUGGESTION_PATH, repair.result.suggestion)):
        if patch:
            with replace_atomically(store / path) as partial:
                partial.write_bytes(patch)
        else:
            (store / path).unlink(missing_ok=True)
    record = repair.replace_patch(_compute_digest(repair.patch or repair.result.suggestion))
    with replace_atomically(store / RECORD_PATH) as partial:
        partial.write_text(redactor.redact_record(record).model_dump_json(), encoding="utf-8")


def load_record(store: Path) -> RepairRecord:
    if not (store / RECORD_PATH).is_file():
        raise SkipEvent("The repair job stored nothing to publish. See its summary for the reason.")
    try:
        repair = RepairRecord.model_validate_json((store / RECORD_PATH).read_bytes())
        path, digest = (PATCH_PATH, repair.patch) if repair.patch else (SUGGESTION_PATH, repair.result.suggestion)
        patch = (store / path).read_bytes() if digest else b""
    except OSError, ValidationError:
        raise InvalidInputError("The store has no valid repair record. Download the repair job's artifact.") from None
    if digest not in (b"", _compute_digest(patch)):
        raise InvalidInputError(f"{path} is not the patch that the repair job verified.")
    return repair.replace_patch(patch)


def require_untried(client: GitHubClient, attempts: list[Artifact], commit: str) -> None:
    """Raise `SkipEvent` if an earlier attempt found no patch for `commit`.

    A commit often fails twice, in a push run and in a pull request run.
    """
    for artifact in attempts[:_MAX_EARLIER_ATTEMPTS]:
        with (
            suppress_with_warning("an earlier attempt"),
            suppress(InvalidInputError, BadZipFile, KeyError, ValidationError),
        ):
            with client.download_artifact(artifact.id, _MAX_ARTIFACT_BYTES).open(RECORD_PATH) as record:
                earlier = RepairRecord.model_validate_json(record.read(_MAX_ARTIFACT_BYTES))
            if earlier.commit == commit and earlier.result.outcome in (Outcome.UNFIXED, Outcome.REJECTED):
                raise SkipEvent("An earlier run found no patch for this commit. Re-run that one to retry.")


def _compute_digest(patch: bytes) -> bytes:
    return sha256(patch).hexdigest().encode()
