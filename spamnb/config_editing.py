"""Changes the settings file, and keeps the user's comments and layout."""

from collections.abc import Iterator
from contextlib import contextmanager

import tomlkit

from spamnb.config import Config
from spamnb.util.files import locked, replacing


@contextmanager
def editing(config: Config) -> Iterator[tomlkit.TOMLDocument]:
    """Yield the settings as a document to change, and save it whole unless the block raises."""
    with locked(config.path):
        # Reading bytes keeps the file's line endings.
        document = tomlkit.parse(config.path.read_bytes().decode("utf-8-sig") if config.path.exists() else "")
        yield document
        with replacing(config.path) as stream:
            stream.write(tomlkit.dumps(document).encode())
