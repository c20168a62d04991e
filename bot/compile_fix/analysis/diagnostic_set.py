"""Queries on the errors of a build."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from compile_fix.analysis.grouping import group_by_key
from compile_fix.analysis.identifiers import get_unqualified_name
from compile_fix.analysis.masking import Focus
from compile_fix.records import Diagnostic, DiagnosticKind, Note

MISSING_NAME_KINDS = (DiagnosticKind.UNRESOLVED_NAME, DiagnosticKind.UNDEFINED_SYMBOL)
DUPLICATE_KINDS = (DiagnosticKind.DUPLICATE_DEFINITION, DiagnosticKind.DUPLICATE_SYMBOL)


@dataclass(frozen=True)
class DiagnosticSet:
    errors: tuple[Diagnostic, ...]
    is_use_site: Callable[[Note], bool] = lambda _: False  # whether a note's line shares the error, as in a macro's use
    _subsets: dict[object, DiagnosticSet] = field(default_factory=dict, init=False, compare=False, repr=False)

    def __iter__(self) -> Iterator[Diagnostic]:
        return iter(self.errors)

    def __bool__(self) -> bool:
        return bool(self.errors)

    @cached_property
    def names(self) -> set[str]:
        """The unqualified symbols of the errors."""
        return set(self._subsets_by_name)

    @cached_property
    def suggests_import(self) -> bool:
        """Whether the compiler suggests a new line, which for an unresolved name is an import."""
        return any(fixit.text.endswith("\n") for error in self for fixit in error.fixits)

    @cached_property
    def suggested_names(self) -> list[str]:
        return [fixit.text for error in self for fixit in error.fixits if fixit.text.isidentifier()]

    def filter_by_kind(self, *kinds: DiagnosticKind) -> DiagnosticSet:
        return self._filter_cached(kinds, lambda error: error.kind in kinds)

    def filter_by_file(self, path: str) -> DiagnosticSet:
        return self._filter_cached(("file", path), lambda error: error.file == path)

    def filter_by_lines(self, path: str, lines: Collection[int]) -> DiagnosticSet:
        indexes = {index for line in lines for index in self._indexes_by_location.get((path, line), ())}
        return self._create_subset(self.errors[index] for index in sorted(indexes))

    def filter_by_symbol(self, name: str) -> DiagnosticSet:
        return self._subsets_by_name.get(name) or self._create_subset(())

    def filter_errors(self, predicate: Callable[[Diagnostic], object]) -> DiagnosticSet:
        return self._create_subset(filter(predicate, self))

    def get_focus(self, path: str) -> Focus:
        return Focus(frozenset(self.names), frozenset(self.get_lines(path)))

    def get_lines(self, path: str) -> set[int]:
        return {line for file, line in self._indexes_by_location if file == path}

    @cached_property
    def _subsets_by_name(self) -> dict[str, DiagnosticSet]:
        named_errors = (error for error in self if error.symbol)
        errors_by_name = group_by_key(named_errors, lambda error: get_unqualified_name(error.symbol))
        return {name: self._create_subset(errors) for name, errors in errors_by_name.items()}

    @cached_property
    def _indexes_by_location(self) -> dict[tuple[str, int], list[int]]:
        indexes = defaultdict(list)
        for index, error in enumerate(self):
            for location in (error, *filter(self.is_use_site, error.notes)):
                indexes[location.file, location.line].append(index)
        return indexes

    def _filter_cached(self, key: object, predicate: Callable[[Diagnostic], bool]) -> DiagnosticSet:
        """Guards repeat a query for each hunk, which would take quadratic time."""
        if key not in self._subsets:
            self._subsets[key] = self.filter_errors(predicate)
        return self._subsets[key]

    def _create_subset(self, errors: Iterable[Diagnostic]) -> DiagnosticSet:
        return replace(self, errors=tuple(errors))
