"""A catalog and a basket."""
