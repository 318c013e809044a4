"""Servers that other programs hand mail to. Each protocol only translates for the engine."""
