"""Changes the settings file, and keeps the user's comments and layout."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress

import tomlkit

from spamnb.config import Config, key_of
from spamnb.errors import SpamnbError
from spamnb.lists import parse_entry
from spamnb.util.files import locked, replacing


@contextmanager
def editing(config: Config, *, needs_list: str = "") -> Iterator[tomlkit.TOMLDocument]:
    """Yield the settings as a document to change, and save it whole if it has changed, unless the block raises.

    If the document lacks the top-level key `needs_list`, it gains that as an empty list.
    """
    with locked(config.path):
        # Reading bytes keeps the file's line endings.
        text = config.path.read_bytes().decode("utf-8-sig") if config.path.exists() else ""
        document = tomlkit.parse(text)
        if needs_list and not _spellings(document, needs_list):
            # Further down, it could come between a comment and the table that the comment is about.
            document = tomlkit.parse(f"{needs_list} = []\n{text}")
        yield document
        edited = tomlkit.dumps(document)
        if text.count("\r\n") == text.count("\n") > 0:
            edited = edited.replace("\r\n", "\n").replace("\n", "\r\n")
        if edited != text:
            with replacing(config.path) as stream:
                stream.write(edited.encode())


def put_on_list(config: Config, entry: str, key: str) -> str:
    """Put an entry on the list 'allow' or 'block', and take it off the other. With the key '', take it off both.

    Returns the list that it was on before, or ''.
    """
    with editing(config, needs_list=key) as document:
        others = [other for other in ("allow", "block") if other != key and remove_entries(document, other, [entry])]
        was_there = bool(key) and not add_entry(document, key, entry)
    if others:
        return others[0]
    return key if was_there else ""


def add_entry(document: tomlkit.TOMLDocument, key: str, entry: str) -> bool:
    """Put an entry on the list 'allow' or 'block', which must exist. Returns False if it is there already."""
    # Of a key that is spelled in two ways, the last counts.
    listed = document[_spellings(document, key)[-1]]
    if entry in map(meaning, listed):
        return False
    listed.append(entry)
    return True


def remove_entries(document: tomlkit.TOMLDocument, key: str, entries: Collection[str]) -> set[str]:
    """Take entries off the list 'allow' or 'block', however they are written there. Returns those that were on it."""
    removed = set()
    for spelling in _spellings(document, key):
        listed = document[spelling]
        for place in reversed(range(len(listed))):
            if (entry := meaning(listed[place])) in entries:
                del listed[place]
                removed.add(entry)
    return removed


def meaning(written: str) -> str:
    """A list's entry in its plain form. One that makes no sense stays as it is, so that it can be removed."""
    with suppress(SpamnbError):
        return parse_entry(written)
    return str(written)


def _spellings(document: tomlkit.TOMLDocument, key: str) -> list[str]:
    return [written for written in document if key_of(written) == key]
