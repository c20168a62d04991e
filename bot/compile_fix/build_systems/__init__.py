"""One implementation of `protocols.BuildSystem` for each build tool. `registry.py` lists them."""
