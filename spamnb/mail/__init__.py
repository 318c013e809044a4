"""Bytes to `Message`, and header edits in the original bytes."""
