"""Fixers for every language. They use only `ParsedFile`, `Symbol` and `DiagnosticKind`."""
