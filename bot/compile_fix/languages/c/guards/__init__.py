"""The guards that know C, C++, the preprocessor or the options of their build tools."""

from compile_fix.languages.c.guards import (
    casts,
    conditions,
    declarations,
    defects,
    definitions,
    flags,
    suppression,
    values,
)
from compile_fix.protocols import Guard

GUARDS: tuple[Guard, ...] = (flags, suppression, casts, conditions, definitions, declarations, values, defects)
