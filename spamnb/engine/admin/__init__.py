"""Looking after a model: describing, checking, replacing, merging and pruning it."""
