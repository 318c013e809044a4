"""Writes the settings, the models and all that goes with them into one file, and puts them back."""
