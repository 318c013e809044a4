"""The files beside a model: each mailbox's state and small records, and the history."""

import os
import re
import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import chain, count, zip_longest
from pathlib import Path

from spamnb.engine import Engine
from spamnb.errors import SpamnbError, refuse_if_newer
from spamnb.mailboxes import state_file
from spamnb.util import files

HISTORY = ".history.sqlite"
SUFFIX = rf"{re.escape(HISTORY)}|\.(?:{state_file.NAME})\.(?:sqlite|status\.json|digest\.json)"
# Many times what a sweep takes. A watch holds no lock between its sweeps.
WAIT_SECONDS = 60.0


def suffixes_of(engine: Engine) -> list[str]:
    """Return what each file beside the model adds to the model's name."""
    model = engine.admin.companion("")
    names = os.listdir(model.parent) if model.parent.is_dir() else []
    suffixes = (name.removeprefix(model.name) for name in names if name.startswith(model.name))
    return sorted(suffix for suffix in suffixes if re.fullmatch(SUFFIX, suffix))


def is_state(name: str) -> bool:
    """Return whether a file's name or suffix is that of a mailbox's state."""
    return name.endswith(".sqlite") and not name.endswith((HISTORY, ".reports.sqlite"))


@contextmanager
def between_sweeps(paths: Iterable[Path]) -> Iterator[None]:
    """Keep sweeps and training off the states among these files. Raises BusyError if one does not let go."""
    with ExitStack() as held:
        # In one order, so that two backups cannot wait for each other.
        for path in sorted({path for path in paths if is_state(path.name)}):
            try:
                held.enter_context(state_file.locked(path, WAIT_SECONDS))
            except state_file.BusyError:
                raise state_file.BusyError(
                    f"a sweep or training has kept {path} locked for {WAIT_SECONDS:g} seconds, so nothing was changed: "
                    "try again when it has ended"
                ) from None
        yield


def copy(path: Path, target: Path) -> None:
    """Copy a file as it was at one moment."""
    if path.suffix != ".sqlite":
        # These are only ever replaced whole.
        shutil.copyfile(path, target)
        return
    try:
        with closing(sqlite3.connect(path, timeout=WAIT_SECONDS)) as database:
            # Unlike a copy of the pages, this leaves out what was deleted, and gives up on a lock that never ends.
            database.execute("VACUUM INTO ?", [str(target)])
    except sqlite3.Error as error:
        remedy = "; if it is damaged, 'spamnb history --clear' deletes it" if path.name.endswith(HISTORY) else ""
        raise SpamnbError(f"cannot copy {path}: {error}{remedy}") from None


def verify(path: Path, engine: Engine) -> None:
    """Raise SpamnbError if a database is damaged, or too new for this release."""
    if path.suffix != ".sqlite":
        return
    try:
        with closing(sqlite3.connect(path)) as database:
            (verdict,), (version,) = (
                database.execute(f"PRAGMA {name}").fetchone() for name in ("quick_check", "user_version")
            )
    except sqlite3.Error as error:
        verdict, version = str(error), 0
    if verdict != "ok":
        raise SpamnbError(f"{path.name} is damaged ({verdict})")
    newest = state_file.VERSION if is_state(path.name) else engine.admin.copying.history_version
    refuse_if_newer(path.name, "format", version, newest)


def holds(path: Path, source: Path) -> bool | None:
    """Return whether a file has the same content as the source. None if there is no such file."""
    if not path.exists():
        return None
    if path.read_bytes() == source.read_bytes():
        return True
    if path.suffix != ".sqlite":
        return False
    try:
        with closing(sqlite3.connect(path)) as ours, closing(sqlite3.connect(source)) as theirs:
            return all(one == other for one, other in zip_longest(ours.iterdump(), theirs.iterdump()))
    except sqlite3.Error:
        # A damaged file differs, so it is named to the user and kept.
        return False


def put(source: Path, path: Path, model: Path) -> list[str]:
    """Put a copy of the source at a path, for the model's owner. Returns where any file that was there is kept.

    The caller holds the lock of a state.
    """
    with ExitStack() as held:
        if not is_state(path.name):
            held.enter_context(files.locked(path))
        kept = unused(Path(f"{path}.bak"))
        if was_there := path.exists():
            _copy_whole(path, kept, path)
        # SQLite would play an old journal into the new file.
        if (journal := Path(f"{path}-journal")).exists():
            journal.rename(f"{kept}-journal")
        _copy_whole(source, path, model)
    return [str(kept)] if was_there else []


def unused(path: Path) -> Path:
    """Return the path, with a number after it if a file has that name already."""
    return next(name for name in chain([path], (Path(f"{path}.{n}") for n in count(1))) if not name.exists())


def _copy_whole(source: Path, path: Path, like: Path) -> None:
    with open(source, "rb") as original, files.replacing(path, like=like) as stream:
        shutil.copyfileobj(original, stream)
