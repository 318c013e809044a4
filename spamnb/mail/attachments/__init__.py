"""Readers of attached files, a file a format. They run only in the helper process, and never run or fetch anything."""
