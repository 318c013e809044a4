"""Measures a model's settings on mail that it has not seen."""
