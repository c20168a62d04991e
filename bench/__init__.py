"""Benchmarks. They import nothing from the product, so that it cannot grade itself."""
