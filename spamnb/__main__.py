"""Runs the command as `python -m spamnb`."""

from spamnb.cli.launch import spamnb

if __name__ == "__main__":
    spamnb()
