"""Helpers that know nothing of spam: arrays, text for people, safe file writes and worker processes."""
