"""A server for the protocol of SpamAssassin's spamd."""
