"""The steps of `spamnb setup`."""
