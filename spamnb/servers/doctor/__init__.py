"""Follows test messages through a mail server that was set up as docs/mail-server.md says."""
