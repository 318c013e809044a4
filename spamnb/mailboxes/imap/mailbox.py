"""A mailbox on an IMAP server. Folders are opened read-only, except to move a message."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from spamnb import limits
from spamnb.errors import SpamnbError
from spamnb.mailboxes import junk_keywords
from spamnb.mailboxes.imap.idle import idle
from spamnb.mailboxes.mailbox import INBOX, Contents, Fetched, Folder, FolderError, Mailbox, Unfetched
from spamnb.mailboxes.retry import PAUSES_SECONDS, is_temporary, with_retries
from spamnb.sources.kinds import SPECIAL_USES, Kind, Listed, is_gmails, kinds_of, likeliest_junk_first
from spamnb.util import parallel

# Servers limit the length of a command.
_UIDS_A_COMMAND = 500
# imaplib refuses a line of over 1 MB, and a UID takes up to 11 bytes of a SEARCH's reply.
_UIDS_A_REPLY = 50_000
_SPECIAL_USES = {mark.encode(): kind for mark, kind in SPECIAL_USES.items()}
_Responses = dict[int, dict[bytes, Any]]


class ImapMailbox(Mailbox):
    """A `Mailbox` over a signed-in IMAP client."""

    kind = "imap"

    def __init__(self, client: IMAPClient) -> None:
        self._client = client
        self._client.normalise_times = False
        self._messages = 0
        self._keywords: set[bytes] = set()
        self._fetch_pauses: Sequence[float] = ()
        self._names: set[str] = set()
        self._separator = "/"

    def folders(self) -> dict[str, Kind | None]:
        listed = {INBOX: Listed((INBOX,), "inbox")}
        for flags, separator, name in with_retries(self._client.list_folders):
            flags = {flag.lower() for flag in flags}
            if name.upper() == INBOX:
                self._separator = separator.decode() if separator else "/"
            elif not flags & {rb"\noselect", rb"\nonexistent"}:
                listed[name] = self._listed(name, separator, flags)
        self._names = {name.casefold() for name in listed}
        order = sorted(listed, key=lambda name: (False,) if listed[name].marked else (True, likeliest_junk_first(name)))
        return kinds_of({name: listed[name] for name in order})

    def create(self, name: str) -> None:
        try:
            with _refusal_as_error(f"the server would not create the folder {name}"):
                with_retries(lambda: self._client.create_folder(name))
        except FolderError as error:
            raise SpamnbError(f"{error}; create it in your mail app, or name another") from None
        # Many mail apps show only the folders that are subscribed to. Some servers have no subscriptions.
        with suppress(FolderError), _refusal_as_error(""):
            self._client.subscribe_folder(name)

    def spelling(self, name: str) -> str:
        if name.casefold() in self._names:
            return name
        # Some servers keep all of a user's folders under a prefix, such as 'INBOX.'.
        name = name.replace("/", self._separator)
        prefix = next((prefix for prefix, is_personal in self._namespaces.items() if is_personal), "")
        is_whole = name.casefold() in self._names or name.casefold().startswith(prefix.casefold())
        return name if is_whole else prefix + name

    def signature(self, name: str, *, with_keywords: bool) -> bytes:
        if with_keywords:
            return b""
        items = ["UIDVALIDITY", "UIDNEXT", "MESSAGES", "UNSEEN"]
        if self._client.has_capability("CONDSTORE"):
            items.append("HIGHESTMODSEQ")
        with _refusal_as_error(f"the server would not open the folder {name}"):
            status = with_retries(lambda: self._client.folder_status(name, items))
        return repr(sorted(status.items())).encode()

    def open(self, name: str, *, to_move: bool = False) -> Folder:
        with _refusal_as_error(f"the server would not open the folder {name}"):
            status = with_retries(lambda: self._client.select_folder(name, readonly=not to_move))
        self._messages = status.get(b"EXISTS", 0)
        self._keywords = {flag.lower() for flag in status.get(b"FLAGS", ())}
        next_uid = status.get(b"UIDNEXT") or max(self._search_all("ALL"), default=0) + 1
        return Folder(name, status[b"UIDVALIDITY"], next_uid)

    def status(self, name: str) -> Folder:
        status = with_retries(lambda: self._client.folder_status(name, ["UIDVALIDITY", "UIDNEXT"]))
        return Folder(name, status[b"UIDVALIDITY"], status[b"UIDNEXT"])

    def contents(self) -> Contents:
        present, unread = self._search_all("UNDELETED"), self._search_all("UNDELETED", "UNSEEN")
        keywords: dict[int, int] = {}
        for keyword, bit in junk_keywords.BITS.items():
            # A server that keeps no keywords may refuse to search for one.
            if keyword.lower().encode() in self._keywords:
                keywords |= {uid: keywords.get(uid, 0) | bit for uid in self._search_all("KEYWORD", keyword)}
        return Contents(present, unread & present, keywords)

    def fetch(self, uids: Iterable[int], *, header_only: bool = False) -> Iterator[Fetched | Unfetched]:
        part = "HEADER" if header_only else ""
        waiting = iter(sorted(uids, reverse=True))
        refused: list[Unfetched] = []
        # A message that is refused for ever must not cost every sweep the whole wait.
        self._fetch_pauses = PAUSES_SECONDS[:2]
        while some := list(islice(waiting, _UIDS_A_COMMAND)):
            responses = self._fetch(some, ["RFC822.SIZE", "INTERNALDATE"], b"RFC822.SIZE", refused)
            sizes = {uid: 0 if header_only else responses[uid][b"RFC822.SIZE"] for uid in some if uid in responses}
            for uid in [uid for uid, size in sizes.items() if size > limits.MESSAGE_BYTES]:
                del sizes[uid]
                yield Unfetched(uid, limits.MESSAGE_TOO_LARGE, is_final=True)
            key = f"BODY[{part}]".encode()
            for batch in parallel.batched(sizes, sizes.__getitem__):
                # PEEK leaves a message unread.
                bodies = self._fetch(batch, [f"BODY.PEEK[{part}]"], key, refused)
                for uid in filter(bodies.__contains__, batch):
                    yield Fetched(
                        uid, bodies[uid][key][: limits.MESSAGE_BYTES], str(responses[uid].get(b"INTERNALDATE"))
                    )
        yield from refused

    def move(self, uid: int, target: str) -> bool:
        if not self._search("UID", uid):
            return False
        try:
            if self._client.has_capability("MOVE"):
                with_retries(lambda: self._client.move([uid], target))
            else:
                with_retries(lambda: self._client.copy([uid], target))
                self.finish_move(uid, target)
        except IMAPClientError as error:
            if isinstance(error, IMAPClientAbortError) or is_temporary(error):
                raise
            with_retries(self._client.noop)
            if self._search("UID", uid):
                raise SpamnbError(f"the server would not move a message to {target}: {error}") from None
            return False
        return True

    def finish_move(self, uid: int, target: str) -> bool:
        with_retries(lambda: self._client.delete_messages([uid], silent=True))
        # A plain EXPUNGE would also take whatever the owner has marked deleted.
        if self._client.has_capability("UIDPLUS"):
            with_retries(lambda: self._client.uid_expunge([uid]))
        return True

    def deliver(self, raw: bytes) -> None:
        with _refusal_as_error("the server would not take a message for the inbox"):
            with_retries(lambda: self._client.append(INBOX, raw))

    def wait_for_change(self, inbox: Folder, seconds: float) -> None:
        """Wait until the inbox differs from `inbox`, or for `seconds` at most."""
        if self.open(INBOX) != inbox:
            return
        end = time.monotonic() + seconds
        if not (self._client.has_capability("IDLE") and idle(self._client.socket(), seconds, self._messages)):
            time.sleep(max(end - time.monotonic(), 0))

    @cached_property
    def _namespaces(self) -> dict[str, bool]:
        """Whether the folders under each prefix are the user's own (RFC 2342). Empty if the server does not say."""
        if self._client.has_capability("NAMESPACE"):
            with suppress(FolderError), _refusal_as_error(""):
                personal, others, shared = (group or () for group in with_retries(self._client.namespace))
                return {prefix: False for prefix, _ in (*others, *shared)} | {prefix: True for prefix, _ in personal}
        return {}

    def _listed(self, name: str, separator: bytes | None, flags: set[bytes]) -> Listed:
        between = separator.decode() if separator else ""
        levels = tuple(name.split(between)) if between else (name,)
        prefixes = [prefix for prefix in self._namespaces if (name + between).startswith(prefix)]
        if prefixes and not self._namespaces[max(prefixes, key=len)]:
            return Listed(levels, "shared")
        marked = next((kind for use, kind in _SPECIAL_USES.items() if use in flags), None)
        # Elsewhere than at Gmail, each message of this folder is in a real one too, which may be Junk or Trash.
        if marked == "all mail" and not (is_gmails(levels) or self._client.has_capability("X-GM-EXT-1")):
            marked = "view"
        return Listed(levels, marked, is_personal=bool(prefixes))

    def _search(self, *criteria: str | int) -> set[int]:
        return set(with_retries(lambda: self._client.search(list(criteria))))

    def _search_all(self, *criteria: str) -> set[int]:
        if self._messages <= _UIDS_A_REPLY:
            return self._search(*criteria)
        # Sequence numbers shift as messages go, so they are used only to choose where to cut the range of UIDs.
        places = ",".join(map(str, range(_UIDS_A_REPLY, self._messages, _UIDS_A_REPLY)))
        cuts = sorted(self._search(places))
        ranges = [f"{first}:{last}" for first, last in zip([1, *cuts], [*cuts, "*"], strict=True)]
        return {uid for uids in ranges for uid in self._search("UID", uids, *criteria)}

    def _fetch(self, uids: list[int], items: list[str], needed: bytes, refused: list[Unfetched]) -> _Responses:
        """Fetch these UIDs.

        A server fails the whole command for one damaged or missing message, so a failed command is retried in halves.
        """
        try:
            found = with_retries(lambda: self._client.fetch(uids, items), self._fetch_pauses, is_quiet=True)
        except IMAPClientAbortError:
            raise
        except IMAPClientError as error:
            self._fetch_pauses = ()
            if len(uids) > 1:
                halves = uids[: len(uids) // 2], uids[len(uids) // 2 :]
                return self._fetch(halves[0], items, needed, refused) | self._fetch(halves[1], items, needed, refused)
            with_retries(self._client.noop)
            if self._search("UID", uids[0]):
                refused.append(Unfetched(uids[0], f"the server refused to send this message ({error})"))
            return {}
        return {uid: response for uid, response in found.items() if response.get(needed)}


@contextmanager
def _refusal_as_error(what: str) -> Iterator[None]:
    """Raise FolderError if the server refuses a command for good, and leaves the connection usable."""
    try:
        yield
    except IMAPClientError as error:
        if isinstance(error, IMAPClientAbortError) or is_temporary(error):
            raise
        raise FolderError(f"{what} ({error})") from None
