"""A model in Redis, which several hosts share. docs/guides/scaling.md gives its layout."""
