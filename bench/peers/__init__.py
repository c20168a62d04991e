"""Other ways to repair a build, run and graded as the product is."""
