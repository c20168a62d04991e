"""Reuses Cargo's compiled crates.

Cargo identifies a registry crate by its version and flags, but a local crate by modification times. So those times are
set from the content: a file is newer than the cache exactly if it may differ from what the unpatched build compiled.
"""

import posixpath
import shlex

from compile_fix.build_traits import CacheTraits, SourceChanges

# Final outputs are omitted, so that only a target that is still built has one. The files that the build itself wrote
# are listed, because a later sandbox starts with their original content.
_LIST_SCRIPT = r"""
profiles=$(find "$PWD" -name node_modules -prune -o -name .cargo-lock -print | sed 's|/[^/]*$||')
[ -n "$profiles" ] || exit 0
mkdir -p "$tools/cache/cargo"
find . -name target -prune -o -type f -newer "$tools/shim" -print0 >"$tools/cache/cargo/written"
echo "$tools/cache/cargo"
for name in .fingerprint deps build; do echo "$profiles" | sed "s|\$|/$name|"; done
"""
# The delays exceed the resolution of the filesystem's clock.
_RESET_SCRIPT = """sleep 0.02
touch "$tools/cache/time"
find "$@" -exec touch -h -r "$tools/cache/time" {} +
sleep 0.02
xargs -0r touch -c <"$tools/cache/cargo/written"
"""


def _create_invalidation_script(changes: SourceChanges) -> str:
    """Local build scripts and macros can read undeclared files, so they run again if such a file may have changed."""
    declarations = changes.tree.search_lines(r"^\s*build\s*=\s*[\"']", globs=("*Cargo.toml",))
    names = {"build.rs", *(posixpath.basename(match.text.replace("'", '"').split('"')[1]) for match in declarations)}
    tests = " -o ".join(f"-name {shlex.quote(name)}" for name in (names if changes.modifies_only(".rs") else ["*.rs"]))
    is_dependency = "-path '*/target/*/build' -o -path ./vendor"
    return (
        f"{_RESET_SCRIPT}find . \\( {is_dependency} \\) -prune -o \\( {tests} \\) -exec touch -c {{}} +\n"
        f"touch -c -- . {shlex.join(changes.tree.edits)}"
    )


CACHE = CacheTraits(
    _LIST_SCRIPT,
    lambda changes: not any("/vendor/" in f"/{path}" for path in changes.tree.edits),
    _create_invalidation_script,
)
