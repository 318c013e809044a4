"""Follows test messages through a mail server that was set up as docs/guides/mail-server.md says."""
