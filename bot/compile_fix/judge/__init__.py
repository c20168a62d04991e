"""Decides whether a patch is a fix: validity, a clean rebuild, guards, tests and a model's review."""
