"""The fixers for C and C++. Earlier fixers have priority for a diagnostic."""

from compile_fix.languages.c.fixers import (
    cpp17_removals,
    dependent_types,
    linkage,
    math_library,
    missing_includes,
    moved_headers,
    prototypes,
    removed_includes,
    semicolons,
    stale_sources,
    tentative_definitions,
    unlinked_code,
)
from compile_fix.protocols import Fixer

FIXERS: tuple[Fixer, ...] = (
    stale_sources,
    moved_headers,
    cpp17_removals,
    removed_includes,
    semicolons,
    dependent_types,
    missing_includes,
    prototypes,
    tentative_definitions,
    linkage,
    unlinked_code,
    math_library,
)
