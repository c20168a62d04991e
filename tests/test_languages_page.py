"""docs/languages.md agrees with the registries. `python -m tests.test_languages_page` rewrites its tables."""

import re

from compile_fix.protocols import BuildSystem, Language
from compile_fix.registry import BUILD_SYSTEMS, LANGUAGES
from tests.support import ROOT

PAGE = ROOT / "docs/languages.md"


def format_names(names):
    return " ".join(f"`{name}`" for name in names)


def format_support(plugin, protocol, method_name):
    return "yes" * (getattr(type(plugin), method_name) is not getattr(protocol, method_name))


def describe_language(language):
    grammar = getattr(language, "grammar", None)
    shared_fixers = [
        "renames",
        *["missing_imports", "unused_imports", "moved_modules"] * bool(language.load_import_resolver()),
    ]
    return {
        "Language": language.display_name,
        "Files": format_names(language.source_suffixes),
        "Fixers": format_names([*shared_fixers, *(fixer.NAME for fixer in language.load_fixers())]),
        "Guards": "queries" if grammar else "its own",
        "Windows and macOS": format_support(language, Language, "list_substitutes"),
    }


def describe_build_system(system):
    return {
        "Build system": system.display_name,
        "Manifests": format_names(system.manifest_globs),
        "Detected": format_support(system, BuildSystem, "detect_build_steps"),
        "Own errors": "yes" * bool(system.log_triggers),
        "Fetch step": format_support(system, BuildSystem, "get_fetch_step"),
        "Lockfile update": format_support(system, BuildSystem, "get_lockfile_update_step"),
        "Fixers": format_names(fixer.NAME for fixer in system.load_fixers()),
    }


def format_table(rows):
    lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def generate_page():
    languages = [describe_language(language) for language in LANGUAGES if language.source_suffixes]
    tables = map(format_table, [languages, list(map(describe_build_system, BUILD_SYSTEMS))])
    return re.sub(r"(?m)(?:^\|.*\n)+", lambda match: next(tables, match[0]), PAGE.read_text())


def test_the_tables_are_current():
    assert PAGE.read_text() == generate_page(), "run `python -m tests.test_languages_page`"


if __name__ == "__main__":
    PAGE.write_text(generate_page())
