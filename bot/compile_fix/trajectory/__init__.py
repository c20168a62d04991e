"""Episodes, as ATIF documents in a store."""
