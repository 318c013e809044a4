"""The clients that `doctor` tests with: SMTP and LMTP senders, spamc, and a user's mail app."""

import imaplib
import shlex
import smtplib
import socket
from email.utils import formatdate, make_msgid
from pathlib import Path
from typing import Any, NamedTuple, Self

from spamnb.errors import SpamnbError

_TIMEOUT_SECONDS = 30
# IMAP4_stream has no timeout of its own.
_IMAP_SECONDS = 300
# Run by hand, Dovecot logs to standard error. Keep its errors, and drop its Info lines.
_WITHOUT_INFO = "{{ {} 2>&1 >&3 | grep -v ': Info: ' >&2; }} 3>&1"


class RejectedError(SpamnbError):
    """The mail server has refused a message as spam."""


class Probe(NamedTuple):
    """A test message, with the Message-ID by which it is found again."""

    message_id: str
    raw: bytes

    @classmethod
    def to(cls, address: str, header: str, text: str = "") -> Self:
        """Make a test message to this address, with one extra header line and any further text."""
        message_id = make_msgid(domain="spamnb.invalid")
        lines = [header, f"From: spamnb doctor <{address}>", f"To: {address}", f"Date: {formatdate()}"]
        lines += [f"Message-ID: {message_id}", "Auto-Submitted: auto-generated", "Subject: A test of the spam filter"]
        lines += ["", "This message can be deleted.", text, ""]
        return cls(message_id, "\r\n".join(lines).encode())


def send_by_smtp(server: tuple[str, int], address: str, probe: Probe) -> None:
    """Hand a test message to the mail server, as an outside sender would."""
    with smtplib.SMTP(*server, "localhost", _TIMEOUT_SECONDS) as client:
        _send(client, address, probe)


def send_by_lmtp(path: Path, address: str, probe: Probe) -> None:
    """Deliver a test message straight to Dovecot."""
    with smtplib.LMTP(str(path.absolute()), local_hostname="localhost", timeout=_TIMEOUT_SECONDS) as client:
        _send(client, address, probe)


def _send(client: smtplib.SMTP, address: str, probe: Probe) -> None:
    try:
        # The envelope sender is empty, so that a failure sends no bounce.
        client.sendmail("", [address], probe.raw)
    except smtplib.SMTPRecipientsRefused as error:
        raise _refusal(*error.recipients[address]) from None
    except smtplib.SMTPResponseException as error:
        raise _refusal(error.smtp_code, error.smtp_error) from None


def _refusal(code: int, text: bytes | str) -> SpamnbError:
    reply = text.decode(errors="replace") if isinstance(text, bytes) else text
    return (RejectedError if "Rejected as spam" in reply else SpamnbError)(f"the server answers '{code} {reply}'")


def ask_spamd(path: Path, verb: str, raw: bytes, *headers: str) -> str:
    """Send one request to a spamd socket, and return the reply. Raise SpamnbError if it is refused."""
    with socket.socket(socket.AF_UNIX) as client:
        client.settimeout(_TIMEOUT_SECONDS)
        client.connect(str(path))
        client.sendall(
            "\r\n".join([f"{verb} SPAMC/1.5", f"Content-length: {len(raw)}", *headers, "", ""]).encode() + raw
        )
        with client.makefile("rb") as stream:
            reply = stream.read().decode(errors="replace")
    status = reply.partition("\r\n")[0]
    if not status.endswith("EX_OK"):
        raise SpamnbError(f"the server answers {verb} with '{status}'")
    return reply


class Mailbox:
    """A user's folders, through Dovecot's own IMAP program, which root may run without their password."""

    def __init__(self, user: str) -> None:
        try:
            command = ["timeout", str(_IMAP_SECONDS), "doveadm", "exec", "imap", "-u", user]
            self._imap = imaplib.IMAP4_stream(_WITHOUT_INFO.format(shlex.join(command)))
        except imaplib.IMAP4.error:
            raise SpamnbError(f"Dovecot cannot open the mailbox of {user}") from None

    def holds(self, folder: str, probe: Probe) -> bool:
        """Return whether the test message is in the folder."""
        return bool(self._find(folder, probe))

    def fetch(self, folder: str, probe: Probe) -> bytes:
        """Return the test message as it was delivered."""
        raw: bytes = self._do("FETCH", self._find(folder, probe), "(BODY.PEEK[])")[0][1]
        return raw

    def move(self, folder: str, probe: Probe, target: str) -> None:
        """Move the test message to the `target` folder."""
        self._do("MOVE", self._find(folder, probe), f'"{target}"')

    def delete(self, folder: str, probe: Probe) -> None:
        """Delete the test message from the folder, if it is there."""
        if uids := self._find(folder, probe):
            self._do("STORE", uids, "+FLAGS", r"(\Deleted)")
            # Expunge by UID, so that other messages that the user has marked deleted stay.
            self._do("EXPUNGE", uids)

    def close(self) -> None:
        """Log out."""
        self._imap.logout()

    def _find(self, folder: str, probe: Probe) -> str:
        if self._imap.select(f'"{folder}"')[0] != "OK":
            return ""
        return ",".join(self._do("SEARCH", "HEADER", "Message-ID", f'"{probe.message_id}"')[0].decode().split())

    def _do(self, command: str, *words: str) -> list[Any]:
        status, data = self._imap.uid(command, *words)
        if status != "OK":
            raise SpamnbError(f"Dovecot refuses {command}: {data[0].decode(errors='replace')}")
        return data
