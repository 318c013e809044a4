"""Each kind of mailbox, as its owner's mail app sees it."""

import os
import subprocess
from itertools import count
from pathlib import Path

from dovecot import JUNK
from imapclient import imap_utf7
from support import PHISH, program, records, spamnb, write

from spamnb.engine import Engine
from spamnb.mail.canonical import canonical, digest

SEEN, FLAGGED, DELETED = b"\\Seen", b"\\Flagged", b"\\Deleted"
UNSURE = b"Subject: zzqx\n\nqqzzv\n"
_USERS = (f"user{n}" for n in count())
_LETTERS = {FLAGGED: "F", SEEN: "S", DELETED: "T"}
_SERIAL = count()


def fresh(path, number=0):
    """A message that the model knows the likes of, but has not learned."""
    return path.read_bytes().replace(b"\nMessage-ID: <", b"\nMessage-ID: <%d." % number)


def with_fields(raw, **fields):
    """With these header fields in place of any of their names."""
    block, _, body = raw.partition(b"\n\n")
    named = {name.replace("_", "-").lower().encode(): value.encode() for name, value in fields.items()}
    kept = [line for line in block.replace(b"\n ", b" ").split(b"\n") if line.split(b":")[0].lower() not in named]
    return b"\n".join([*kept, *(name + b": " + value for name, value in named.items())]) + b"\n\n" + body


SENT = b"From: Ada <ada@example.org>\nTo: Bo <bo@example.net>\nMessage-ID: <1@example.org>\nSubject: Hi\n\nNews?\n"
REPLY = with_fields(PHISH.read_bytes(), From="bo@example.net", In_Reply_To="<1@example.org>")
FORGED = with_fields(REPLY, From="ada@example.org")


def with_last_field(raw, field):
    return raw.replace(b"\n\n", b"\n" + field + b"\n\n", 1)


def events(kind):
    return [row for row in records("history") if row["event"] == kind]


def learned(model, *messages):
    entries = Engine.open(model).entries([digest(canonical(raw)) for raw in messages])
    return [entry and " ".join(entry) for entry in entries]


class Owner:
    def fill(self, folder, messages, *flags):
        for raw in messages:
            self.add(folder, raw, *flags)

    def texts(self, folder):
        return [raw for raw, flags in self.held(folder) if DELETED not in flags]

    def sweep(self, *flags, **options):
        return self.spamnb("sweep", *flags, **options).out

    def spamnb(self, command, *flags, port=None, **options):
        return spamnb(*self.words(command, port), *flags, **options)


class ImapOwner(Owner):
    def __init__(self, server, user=None):
        self.server, self.user = server, user or next(_USERS)
        self.client = server.client(self.user)
        self.maildir = server.folder / "mail" / self.user / "Maildir"

    def words(self, command, port=None):
        account = ["--host", "127.0.0.1", "--user", self.user, "--port", str(port or self.server.port), "--no-tls"]
        return ["imap", command, *account]

    def create(self, folder):
        self.client.create_folder(folder)

    def rename(self, folder, name):
        self.client.rename_folder(folder, name)

    def recreate_junk(self):
        # The server makes it when it is first used.
        self.client.select_folder(JUNK)

    def add(self, folder, raw, *flags, when=None):
        self.client.append(folder, raw, flags, when)

    def held(self, folder):
        """(message, flags) for each message, in order."""
        self.client.select_folder(folder, readonly=True)
        fetched = self.client.fetch(self.client.search("ALL"), ["BODY.PEEK[]", "FLAGS"]).values()
        return sorted((m[b"BODY[]"].replace(b"\r\n", b"\n"), sorted(set(m[b"FLAGS"]) - {b"\\Recent"})) for m in fetched)

    def mark(self, raw, folder, flag):
        self.client.add_flags(self._uids(raw, folder), [flag])

    def delete(self, raw, folder):
        self.mark(raw, folder, DELETED)
        self.client.expunge()

    def drag(self, raw, source, target):
        self.client.copy(self._uids(raw, source), target)
        self.delete(raw, source)

    def renumber(self, folder):
        self.doveadm(folder, "--uid-validity", "12345")

    def doveadm(self, folder, *flags):
        doveadm = [program("doveadm"), "-c", self.server.folder / "dovecot.conf", "mailbox", "update", "-u", self.user]
        subprocess.run([*doveadm, *flags, folder], check=True)
        self.client = self.server.client(self.user)

    def _uids(self, raw, folder):
        self.client.select_folder(folder)
        fetched = self.client.fetch(self.client.search("UNDELETED"), ["BODY.PEEK[]"])
        uids = [uid for uid, m in fetched.items() if m[b"BODY[]"].replace(b"\r\n", b"\n") == raw]
        assert uids
        return uids


class DovecotMaildirOwner(ImapOwner):
    """Uses IMAP, while spamnb works on the files of the running server."""

    def __init__(self, server):
        super().__init__(server)
        self.client.select_folder(JUNK)

    def words(self, command, port=None):
        return ["maildir", command, self.maildir]


class MaildirOwner(Owner):
    """Of folders side by side, or of a Maildir++."""

    def __init__(self, root, *, side_by_side=True, junk=JUNK):
        self.maildir, self._side_by_side = Path(root), side_by_side
        self.create("INBOX")
        self.create(junk)

    def words(self, command, port=None):
        return ["maildir", command, self.maildir]

    def path(self, folder):
        if self._side_by_side:
            return self.maildir / folder
        return self.maildir / ("" if folder == "INBOX" else f".{imap_utf7.encode(folder).decode()}")

    def create(self, folder):
        for place in ("cur", "new", "tmp"):
            (self.path(folder) / place).mkdir(parents=True, exist_ok=True)

    def rename(self, folder, name):
        self.path(folder).rename(self.path(name))

    def recreate_junk(self):
        self.create(JUNK)

    def add(self, folder, raw, *flags, when=None):
        name = f"1700000000.P{next(_SERIAL):06}.host"
        path = write(self.path(folder) / "tmp" / name, raw)
        if when:
            os.utime(path, (when.timestamp(),) * 2)
        return self._place(path, folder, flags)

    def held(self, folder):
        return sorted((path.read_bytes(), self._flags(path)) for path in self.files(folder))

    def mark(self, raw, folder, flag):
        path = self._find(raw, folder)
        self._place(path, folder, [*self._flags(path), flag])

    def delete(self, raw, folder):
        self._find(raw, folder).unlink()

    def drag(self, raw, source, target):
        path = self._find(raw, source)
        self._place(path, target, self._flags(path))

    def files(self, folder):
        return [path for place in ("new", "cur") for path in (self.path(folder) / place).iterdir()]

    def _find(self, raw, folder):
        return next(path for path in self.files(folder) if path.read_bytes() == raw)

    def _place(self, path, folder, flags):
        letters = self._letters(self.path(folder), [flag for flag in flags if flag not in _LETTERS])
        name = path.name.partition(":")[0]
        if path.parent.parent != self.path(folder):
            name = name.partition(",U=")[0]
        place = f"cur/{name}:2,{''.join(sorted(letters[flag] for flag in flags))}" if flags else f"new/{name}"
        return path.rename(self.path(folder) / place)

    def _flags(self, path):
        letters = path.name.partition(":2,")[2]
        return sorted(flag for flag, letter in self._letters(path.parent.parent).items() if letter in letters)

    def _letters(self, folder, wanted=()):
        file = folder / "dovecot-keywords"
        keywords = file.read_bytes().split()[1::2] if file.exists() else []
        if new := [keyword for keyword in wanted if keyword not in keywords]:
            keywords += new
            file.write_bytes(b"".join(b"%d %s\n" % pair for pair in enumerate(keywords)))
        return _LETTERS | {keyword: chr(ord("a") + number) for number, keyword in enumerate(keywords)}
