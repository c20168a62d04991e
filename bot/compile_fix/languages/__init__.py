"""One implementation of `protocols.Language` for each language. `registry.py` lists them."""
