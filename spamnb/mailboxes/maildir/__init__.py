"""A mailbox in a Maildir on this machine."""
