"""Dovecot's keywords. Each is a small letter in a file's name, defined by its folder's `dovecot-keywords`."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from string import ascii_lowercase

from spamnb.errors import LimitError
from spamnb.util import files

_FILE = "dovecot-keywords"
_LETTERS = ascii_lowercase.encode()
# Dovecot itself takes over a lock that has not changed for two minutes.
_STALE_SECONDS = 120
_RETRY_SECONDS = 0.05


def read(folder: str) -> dict[int, bytes]:
    """Return the keyword that each letter stands for in a folder."""
    try:
        lines = re.findall(rb"(?m)^(\d+) (\S+)", Path(folder, _FILE).read_bytes())
    except FileNotFoundError:
        return {}
    return {_LETTERS[int(number)]: keyword for number, keyword in lines if int(number) < len(_LETTERS)}


def translated(flags: bytes, source: str, target: str) -> bytes:
    """Translate a file's flags from the `source` folder to `target`, adding any keyword that the target lacks."""
    keywords = {letter: keyword for letter, keyword in read(source).items() if letter in flags}
    if not keywords:
        return flags
    if not {keyword.lower() for keyword in keywords.values()} <= _letters(target).keys():
        with _locked(target):
            _add(target, list(keywords.values()), like=Path(source, _FILE))
    letters = _letters(target)
    return bytes(sorted({letters[keywords[flag].lower()] if flag in keywords else flag for flag in flags}))


def _letters(folder: str) -> dict[bytes, int]:
    return {keyword.lower(): letter for letter, keyword in read(folder).items()}


def _add(folder: str, wanted: list[bytes], like: Path) -> None:
    keywords, known, path = read(folder), _letters(folder), Path(folder, _FILE)
    new = [keyword for keyword in wanted if keyword.lower() not in known]
    free = [letter for letter in _LETTERS if letter not in keywords]
    if len(new) > len(free):
        raise LimitError(f"{path} has no letter left for the message's keywords")
    keywords.update(zip(free, new, strict=False))
    before = path.stat().st_mtime if path.exists() else 0
    with files.replacing(path, like=like) as stream:
        stream.writelines(b"%d %s\n" % (_LETTERS.index(letter), keywords[letter]) for letter in sorted(keywords))
    # Dovecot reads the file again only if its time has changed by a whole second.
    later = max(time.time(), before + 1)
    os.utime(path, (later, later))


@contextmanager
def _locked(folder: str) -> Iterator[None]:
    lock = Path(folder, "dovecot-uidlist.lock")
    while True:
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError:
            with suppress(FileNotFoundError):
                if abs(time.time() - lock.stat().st_mtime) > _STALE_SECONDS:
                    lock.unlink()
            time.sleep(_RETRY_SECONDS)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)
