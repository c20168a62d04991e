"""Discovers a repository's build recipe, and builds it."""
