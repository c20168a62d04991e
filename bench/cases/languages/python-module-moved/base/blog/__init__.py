"""A static blog."""
