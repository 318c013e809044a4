"""The one reader behind every command: any path in, messages out."""

import io
import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import IO

from spamnb import limits
from spamnb.errors import LimitError, SourceError, describe
from spamnb.items import Item, Label, Skip
from spamnb.mail.bare_text import read_as
from spamnb.sources import containers, dovecot, formats, mbox, names, pipes, stored, takeout
from spamnb.sources.containers import Entry, Missed
from spamnb.sources.dovecot import StorageError
from spamnb.sources.request import STDIN, UNLABELLED, Source, TableOptions
from spamnb.sources.streams import Budget, metered, open_standard_input, read_message, resumed

_HEAD_BYTES = 1 << 16
_COMPRESSED_SUFFIX = re.compile(r"\.(?:gz|bz2|xz|zst)$")
_EMLX_LENGTH = re.compile(rb"(\d{1,9}) *\r?\n")
_SPREADSHEETS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_TABLES = (".csv", ".tsv", ".tab", ".json", ".jsonl", ".ndjson", ".parquet")


def read(
    sources: Sequence[Source], options: TableOptions, *, labelled: bool, warn: Callable[[str], None] = lambda text: None
) -> Iterator[Item | Skip]:
    """Every message of the sources, in order, and a Skip for whatever is left out.

    If `labelled`, each message has its source's label, or else its row's or its ham/ or spam/ folder's.
    """
    if labelled and len(sources) > 1:
        _check_tables(sources, options)
    for source in sources:
        reader = _Reader(source.label, options, labelled, warn)
        if source.path == STDIN:
            yield from reader.guarded(STDIN, reader.standard_input(warn))
        elif os.path.isdir(source.path):
            elsewhere = {os.path.realpath(other.path) for other in sources if other.label != source.label}
            for entry in containers.walk(source.path, (), elsewhere, set()):
                yield from reader.entry(entry, None, 0)
        else:
            is_one = containers.holds_maildir_messages(os.path.dirname(source.path))
            yield from reader.entry(Entry(source.path, (), partial(containers.open_file, source.path), is_one), None, 0)


def _check_tables(sources: Sequence[Source], options: TableOptions) -> None:
    """Raise SourceError if a named table cannot be read, so that the run stops before the others are learned."""
    for source in sources:
        if _COMPRESSED_SUFFIX.sub("", source.path.lower()).endswith(_TABLES) and os.path.isfile(source.path):
            first = next(read([source], options, labelled=True), None)
            if isinstance(first, Skip) and first.is_error and first.source == source.path:
                raise SourceError(f"{first.source}: {first.reason}")


class _Reader:
    """Reads one source, and unpacks whatever archives, mailboxes and tables it holds."""

    def __init__(self, label: Label | None, options: TableOptions, labelled: bool, tell: Callable[[str], None]) -> None:
        self._label, self._options, self._labelled, self._tell = label, options, labelled, tell

    def standard_input(self, warn: Callable[[str], None]) -> Iterator[Item | Skip]:
        """Read standard input as one message unless the user says otherwise, since mail can look like a table."""
        if self._options.many or self._options.describes_a_table() or (self._labelled and self._label is None):
            yield from self._opened(Entry(STDIN, (), open_standard_input), None, 0)
            return
        with open_standard_input() as stream:
            raw = read_message(b"", stream)
        # What people type is text, whatever bytes it begins with.
        if self._options.input != "text":
            raw = read_message(*stored.unpacked(io.BytesIO(raw)))
        if misreading := pipes.misreading(raw):
            # Wrong training does lasting harm, so it is refused. Text still gets a verdict, with a warning.
            if self._options.input == "auto" and (self._labelled or containers.is_archive(raw)):
                as_one = f"{'learn' if self._labelled else 'read'} it as one message with --input mail or --input text"
                raise SourceError(f"standard input looks like {misreading}, or {as_one}")
            warn(f"warning: standard input was read as one message, but it looks like {misreading}")
        yield self._message(STDIN, raw, self._label)

    def entry(self, entry: Entry | Skip, budget: Budget | None, depth: int) -> Iterator[Item | Skip]:
        """Read one file, which is nested in `depth` archives."""
        if isinstance(entry, Skip):
            return iter([entry])
        return self.guarded(entry.source, self._opened(entry, budget, depth), budget)

    def guarded(self, source: str, items: Iterator[Item | Skip], budget: Budget | None = None) -> Iterator[Item | Skip]:
        """Yield the items, and turn an error in reading them into a Skip."""
        try:
            yield from items
        except Exception as error:  # Each decompressor and archive reader raises its own exception types.
            if budget:
                # Once the budget is spent, the whole archive stops with one error.
                budget.spend(0)
            is_missed = isinstance(error, StorageError) or (isinstance(error, OSError) and error.errno)
            yield (Missed if is_missed else Skip)(source, _cause(error), True)

    def _opened(self, entry: Entry, budget: Budget | None, depth: int) -> Iterator[Item | Skip]:
        label = self._label or (names.label_of(entry.path) if self._labelled else None)
        if label == "ham" and (found := names.why_not_ham(entry.path[:-1])):
            yield Skip(entry.source, found[1])
            return
        if label == "spam" and names.label_of(entry.path) == "ham":
            yield Skip(entry.source, names.NOT_SPAM)
            return
        if label and entry.is_one_message and entry.path and names.is_trashed(entry.path[-1]):
            yield Skip(entry.source, "marked deleted")
            return
        with entry.open() as stream:
            yield from self._content(entry, stream, label, budget, depth)

    def _content(
        self, entry: Entry, stream: IO[bytes], label: Label | None, budget: Budget | None, depth: int
    ) -> Iterator[Item | Skip]:
        head = stream.read(_HEAD_BYTES)
        dovecot.refuse_unreadable(head)
        name = _COMPRESSED_SUFFIX.sub("", entry.source.lower())
        if name.endswith(_SPREADSHEETS) and not entry.is_one_message:
            raise SourceError("it is a spreadsheet: save it as CSV")
        decompress = containers.decompressor(head)
        if decompress or containers.is_zip(head) or containers.is_tar(head):
            if depth == limits.ARCHIVE_DEPTH:
                raise LimitError(stored.TOO_DEEP)
            budget = budget or Budget(os.fstat(stream.fileno()).st_size)
            if decompress:
                inner = metered(decompress(resumed(head, stream)), budget)
                yield from self._content(entry, inner, label, budget, depth + 1)
                return
            members = containers.zip_members if containers.is_zip(head) else containers.tar_members
            for member in members(entry, head, stream, budget):
                yield from self.entry(member, budget, depth + 1)
        elif entry.is_one_message or name.endswith(".eml") or _is_msg(entry, name, head):
            if stored.is_binary(head) and not containers.is_outlook_message(head):
                raise SourceError(stored.NOT_MAIL)
            yield self._message(entry.source, read_message(head, stream), label)
        elif name.endswith(".emlx") and (length := _EMLX_LENGTH.match(head)):
            raw = read_message(head, stream)[length.end() :][: int(length[1])]
            yield self._message(entry.source, raw, label)
        elif mbox.is_mbox(head):
            yield from _charged(self._mailbox(entry, mbox.split(head, stream), label), budget)
        elif kind := self._table_kind(entry, name, head):
            from spamnb.sources import table

            rows = table.read(
                entry.source, kind, head, stream, self._options, label, labelled=self._labelled, tell=self._tell
            )
            yield from _charged(rows, budget)
        elif stored.is_binary(head):
            reason = "it is binary data, not mail, text or a known archive. UTF-16 text needs a byte order mark"
            yield Skip(entry.source, names.STRAY) if entry.path else Skip(entry.source, reason, True)
        else:
            yield self._message(entry.source, read_message(head, stream), label)

    def _table_kind(self, entry: Entry, name: str, head: bytes) -> str | None:
        if entry.source == STDIN:
            # A pipe has no name to go by.
            is_table = self._options.many or self._options.describes_a_table() or pipes.has_table_header(head)
            return formats.table_kind("", head, is_table=is_table and not pipes.MAIL_START.match(head))
        return formats.table_kind(name, head, is_table=not entry.path and self._options.describes_a_table())

    def _mailbox(self, entry: Entry, messages: Iterator[bytes | None], label: Label | None) -> Iterator[Item | Skip]:
        if label == "ham" and (found := names.why_not_ham(entry.path)):
            yield Skip(entry.source, found[1])
            return
        numbered = enumerate(messages, 1)
        current = next(numbered, None)
        while current:
            (number, raw), current = current, next(numbered, None)
            source = f"{entry.source}#{number}" if current or number > 1 else entry.source
            if raw is None:
                yield Skip(source, limits.MESSAGE_TOO_LARGE, True)
            elif mbox.is_deleted(raw):
                yield Skip(source, "marked deleted")
            elif label == "ham" and (skip := takeout.left_out_of_ham(entry.source, source, raw)):
                yield skip
            else:
                yield self._message(source, raw.removeprefix(b"\xef\xbb\xbf").lstrip(b"\r\n"), label)

    def _message(self, source: str, raw: bytes, label: Label | None) -> Item | Skip:
        if self._labelled and label is None:
            return Skip(source, UNLABELLED)
        if containers.is_outlook_message(raw):
            from spamnb.sources import outlook

            raw = outlook.as_mail(raw)
        return Item(source, read_as(raw, self._options.input), label)


def _is_msg(entry: Entry, name: str, head: bytes) -> bool:
    """Return whether a file is an Outlook message. One that is found in a folder must also be named .msg."""
    return containers.is_outlook_message(head) and (name.endswith(".msg") or not entry.path)


def _charged(items: Iterator[Item | Skip], budget: Budget | None) -> Iterator[Item | Skip]:
    for item in items:
        if budget:
            budget.spend(limits.MESSAGE_OVERHEAD_BYTES)
        yield item


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return str(error) if isinstance(error, LimitError | SourceError) else f"it is damaged ({describe(error)})"
