"""What a user has trained: its counts, ledger and calibration, how it scores, and its file."""
