"""A model in Redis, which several hosts share. docs/scaling.md gives its layout."""
