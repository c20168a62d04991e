"""Finds a patch. The solver cannot reach the judge except through the function that it is given."""
