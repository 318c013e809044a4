"""spamnb on the network: a spamd server, and an IMAP client."""
