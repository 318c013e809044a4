"""Copies a message to standard output through an edit that is allowed to fail."""

import os
from collections.abc import Callable
from typing import IO

from spamnb import limits

Edit = Callable[[bytes], bytes]


def pass_through(source: IO[bytes], edit: Edit, on_failure: Edit) -> Exception | None:
    """Write the whole message, edited. Returns what made `edit` fail; a failed read or write is raised."""
    # One byte past the limit makes `edit` refuse the message, and the rest is only copied.
    chunk = source.read(limits.MESSAGE_BYTES + 1)
    failure = None
    try:
        chunk = edit(chunk)
    except Exception as error:
        failure = error
        chunk = on_failure(chunk)
    os.set_blocking(1, True)
    with open(1, "wb", closefd=False) as target:
        target.write(chunk)
        while chunk := source.read(limits.MB):
            target.write(chunk)
    return failure
