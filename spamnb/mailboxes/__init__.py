"""Filters an IMAP account, and learns from what its owner moves."""
