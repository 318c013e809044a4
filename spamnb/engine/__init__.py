"""Classifies and learns for a user. Every command, server and mailbox goes through here to a model."""
