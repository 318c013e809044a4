"""The model file: its formats, its journal of later updates, backups and repair."""
