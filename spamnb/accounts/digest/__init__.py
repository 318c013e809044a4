"""The digest: a mail that lists what was junked and what is unsure since the last one was delivered."""
