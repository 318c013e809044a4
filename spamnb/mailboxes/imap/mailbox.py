"""A mailbox on an IMAP server. Folders are opened read-only, except to move a message."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from spamnb import limits
from spamnb.errors import SpamnbError
from spamnb.mailboxes.imap.idle import idle
from spamnb.mailboxes.mailbox import (
    INBOX,
    Contents,
    Fetched,
    Folder,
    Mailbox,
    Unfetched,
    likeliest_junk_first,
    role_by_name,
)
from spamnb.mailboxes.retry import PAUSES_SECONDS, is_temporary, with_retries
from spamnb.sources.names import Role
from spamnb.util import parallel

# Servers limit the length of a command.
_UIDS_A_COMMAND = 500
# imaplib refuses a line of over 1 MB, and a UID takes up to 11 bytes of a SEARCH's reply.
_UIDS_A_REPLY = 50_000
_SPECIAL_USES: dict[bytes, Role] = {
    rb"\junk": "junk",
    rb"\trash": "trash",
    rb"\drafts": "drafts",
    rb"\sent": "sent",
    rb"\archive": "archive",
}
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

    def folders(self) -> dict[str, Role | None]:
        marked: dict[str, Role | None] = {INBOX: "inbox"}
        named: dict[str, Role | None] = {}
        for flags, separator, name in with_retries(self._client.list_folders):
            flags = {flag.lower() for flag in flags}
            if name.upper() == INBOX or flags & {rb"\noselect", rb"\nonexistent"}:
                continue
            if uses := [role for use, role in _SPECIAL_USES.items() if use in flags]:
                marked[name] = uses[0]
            else:
                named[name] = role_by_name(name.split(separator.decode()) if separator else [name])
        return marked | {name: named[name] for name in sorted(named, key=likeliest_junk_first)}

    def signature(self, name: str, *, with_keywords: bool) -> bytes:
        if with_keywords:
            return b""
        status = with_retries(
            lambda: self._client.folder_status(name, ["UIDVALIDITY", "UIDNEXT", "MESSAGES", "UNSEEN"])
        )
        return repr(sorted(status.items())).encode()

    def open(self, name: str, *, to_move: bool = False) -> Folder:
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
        not_junk = set()
        # A server that keeps no keywords may refuse to search for one.
        if b"$notjunk" in self._keywords:
            not_junk = self._search_all("KEYWORD", "$NotJunk", "UNKEYWORD", "$Junk")
        return Contents(present, unread & present, not_junk & present)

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

    def wait_for_change(self, inbox: Folder, seconds: float) -> None:
        """Wait until the inbox differs from `inbox`, or for `seconds` at most."""
        if self.open(INBOX) != inbox:
            return
        end = time.monotonic() + seconds
        if not (self._client.has_capability("IDLE") and idle(self._client.socket(), seconds, self._messages)):
            time.sleep(max(end - time.monotonic(), 0))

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
            found = with_retries(lambda: self._client.fetch(uids, items), self._fetch_pauses)
        except IMAPClientAbortError:
            raise
        except IMAPClientError as error:
            self._fetch_pauses = ()
            if len(uids) > 1:
                halves = uids[: len(uids) // 2], uids[len(uids) // 2 :]
                return self._fetch(halves[0], items, needed, refused) | self._fetch(halves[1], items, needed, refused)
            with_retries(self._client.noop)
            if self._search("UID", uids[0]):
                refused.append(Unfetched(uids[0], f"the server would not give it ({error})"))
            return {}
        return {uid: response for uid, response in found.items() if response.get(needed)}
