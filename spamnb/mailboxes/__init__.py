"""Filters a mailbox, over IMAP or in a Maildir, and learns from what its owner does."""
