"""Paths to messages: folders, mailboxes, archives and tables. Nothing here opens a file for writing."""
