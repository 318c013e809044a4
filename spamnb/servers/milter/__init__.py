"""A filter that Postfix and Sendmail consult while they receive a message."""
