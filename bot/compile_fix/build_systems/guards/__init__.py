"""The guards for manifests and tool settings. A repository can mix build systems, so they apply to every patch."""

from compile_fix.build_systems.guards import overrides, strictness
from compile_fix.protocols import Guard

GUARDS: tuple[Guard, ...] = (strictness, overrides)
