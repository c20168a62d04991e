"""Turns a failed build into a verified patch, and into training data."""

__version__ = "0.1.0"
