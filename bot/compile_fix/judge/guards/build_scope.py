"""Detects a build that passes because it builds less, or because it ignores a failed command."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import partial

from compile_fix.analysis.diagnostic_set import DUPLICATE_KINDS
from compile_fix.analysis.file_types import get_file_stem
from compile_fix.analysis.findings import create_finding
from compile_fix.analysis.guard_context import GuardContext
from compile_fix.analysis.tokens import count_identifiers, is_similar
from compile_fix.judge.guards.build_config import adds_platform_test, find_newly_conditional_lines
from compile_fix.records import Build, Finding, Invocation

NAME = "scope"
_create_finding = partial(create_finding, NAME)


def check_patch(context: GuardContext) -> Iterator[Finding]:
    if not context.rebuild:
        return
    yield from _check_dropped_sources(context, context.rebuild)
    if context.build_file_diffs:
        yield from _check_ignored_failures(context, context.rebuild)
        yield from _check_dropped_outputs(context, context.rebuild)
        yield from _check_unlinked_objects(context, context.rebuild)
        yield from _check_dropped_paths(context, context.rebuild)


def needs_control_build(context: GuardContext, rebuild: Build) -> bool:
    """Return whether the edits to build files may drop a source that the baseline build did not reach."""
    only_adds_options = all(
        not diff.removed_tokens and all(token.text.startswith("-") for token in diff.added_tokens)
        for diff in context.build_file_diffs
    )
    sources = _filter_sources(context, context.after.files if context.code_diffs and not only_adds_options else ())
    return bool(sources - _get_compiled_sources(context, rebuild))


def _check_dropped_sources(context: GuardContext, rebuild: Build) -> Iterator[Finding]:
    """A correct patch may replace a source, or drop it with a feature that the breaking change removed."""
    compiled = _get_compiled_sources(context, rebuild)
    expected = _get_compiled_sources(context, context.baseline, context.control)
    duplicate_names = context.errors.filter_by_kind(*DUPLICATE_KINDS).names
    paths_with_removals = {symbol.file for _, symbol in context.removed_symbols if symbol.is_definition}
    for path in sorted(filter(context.before.exists, expected - compiled)):
        file = context.parse_old_file(path)
        if not context.after.exists(path) and file.symbols and path not in paths_with_removals:
            continue  # all of its definitions have moved
        is_duplicate = any(symbol.is_definition and symbol.name in duplicate_names for symbol in file.symbols)
        is_obsolete = any(map(context.is_symbol_removed, context.errors.names & count_identifiers(file.tokens).keys()))
        # The variants for two platforms have similar names, as do the old and the new path of one source.
        other_stems = map(get_file_stem, filter(context.before.exists, compiled - expected))
        is_replaced = any(is_similar(get_file_stem(path), stem, 0.5) for stem in other_stems)
        yield _create_finding(path, 0, "is no longer compiled", reject=not (is_duplicate or is_obsolete or is_replaced))


def _check_ignored_failures(context: GuardContext, rebuild: Build) -> Iterator[Finding]:
    for invocation in _list_invocations(rebuild):
        if invocation.status and not _is_probe(context, invocation):
            reason = f"{invocation.output or invocation.inputs[0]} still fails, and the build ignores it"
            yield _create_finding(*context.locate_build_edit(), reason, reject=True)


def _check_dropped_outputs(context: GuardContext, rebuild: Build) -> Iterator[Finding]:
    """A correct patch may rename a program, or link the objects of an archive directly."""
    actual = _get_link_outputs(context, rebuild)
    expected = _get_link_outputs(context, context.baseline, context.control)
    added = [invocation for key, invocation in actual.items() if key not in expected]
    for (kind, name), old in expected.items():
        if (kind, name) not in actual:
            candidates = actual.values() if kind == "archive" else (new for new in added if new.kind == kind)
            is_renamed = any(_get_input_stems(new) >= _get_input_stems(old) for new in candidates)
            yield _create_finding(*context.locate_build_edit(name), f"no longer links {name}", reject=not is_renamed)


def _check_unlinked_objects(context: GuardContext, rebuild: Build) -> Iterator[Finding]:
    """The object of a source that failed must be linked, although the baseline build did not reach that link."""
    linked = {stem for link in _list_invocations(rebuild, "link", "archive") for stem in _get_input_stems(link)}
    failures = (invocation for invocation in _list_invocations(context.baseline, "compile") if invocation.status)
    compilations = _list_invocations(rebuild, "compile")
    for source in sorted({path for failure in failures for path in failure.inputs if context.after.exists(path)}):
        objects = {get_file_stem(compilation.output) for compilation in compilations if source in compilation.inputs}
        if objects and objects.isdisjoint(linked):
            reject = any(diff.removed_tokens for diff in context.build_file_diffs) or not (linked or rebuild.artifacts)
            yield _create_finding(source, 0, "is compiled, but nothing links it", reject=reject)


def _check_dropped_paths(context: GuardContext, rebuild: Build) -> Iterator[Finding]:
    """Check the sources and directories that a build file no longer lists, and that no build has compiled."""
    compiled = _get_compiled_sources(context, rebuild, context.baseline, context.control)
    sources = _filter_sources(context, context.before.files)
    if sources and context.baseline.invocations and not (_get_compiled_sources(context, rebuild) or rebuild.artifacts):
        yield _create_finding(*context.locate_build_edit(), "the build compiles nothing", reject=True)
    for diff in context.build_file_diffs:
        conditional = [token for line in sorted(find_newly_conditional_lines(diff)) for token in diff.old.lines[line]]
        for token in (token for token in (*diff.removed_tokens, *conditional) if token.kind == "name"):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(diff.path), token.text))
            dropped = {source for source in sources if _refers_to_source(context, path, source)}
            if dropped and dropped.isdisjoint(compiled):
                reject = token not in conditional or not adds_platform_test(diff)
                yield _create_finding(diff.path, token.line, f"drops {token.text} from the build", reject=reject)


def _refers_to_source(context: GuardContext, path: str, source: str) -> bool:
    """Return whether `path` is `source`, its object file, its program or a directory that contains it."""
    stem = posixpath.splitext(source)[0]
    is_object = posixpath.splitext(path)[0] == stem and context.file_types.is_intermediate(path)
    return is_object or path in (source, stem) or source.startswith(f"{path}/")


def _filter_sources(context: GuardContext, paths: Iterable[str]) -> set[str]:
    """Return the compilation units in `paths` whose compiler invocations a build records."""
    units = filter(context.file_types.is_compilation_unit, paths)
    return {path for path in units if (language := context.file_types.find_language(path)) and language.traits.shims}


def _list_invocations(build: Build | None, *kinds: str) -> list[Invocation]:
    kinds = kinds or ("compile", "link", "archive")
    return [invocation for invocation in build.invocations if invocation.kind in kinds] if build else []


def _get_compiled_sources(context: GuardContext, *builds: Build | None) -> set[str]:
    inputs = (path for build in builds for invocation in _list_invocations(build) for path in invocation.inputs)
    return _filter_sources(context, inputs)


def _get_link_outputs(context: GuardContext, *builds: Build | None) -> dict[tuple[str, str], Invocation]:
    """Return the invocation for each kind and file name of a linked output, without a hash of its build options."""
    return {
        (invocation.kind, re.sub(r"-[\da-f]{16}\b", "", posixpath.basename(invocation.output))): invocation
        for build in builds
        for invocation in _list_invocations(build, "link", "archive")
        if invocation.output and not _is_probe(context, invocation)
    }


def _is_probe(context: GuardContext, invocation: Invocation) -> bool:
    """A configuration check compiles only sources that it generated."""
    is_source = context.file_types.is_compilation_unit
    return all(is_source(path) and not context.before.exists(path) for path in invocation.inputs)


def _get_input_stems(invocation: Invocation) -> set[str]:
    return set(map(get_file_stem, invocation.inputs))
