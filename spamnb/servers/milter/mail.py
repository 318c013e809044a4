"""One message as the mail server hands it over, and what we ask to have done with it."""

import re
from collections import Counter

from kilter.protocol.messages import ChangeHeader, Continue, InsertHeader, Message, Quarantine, ReplyCode

from spamnb import limits
from spamnb.items import Envelope
from spamnb.mail.stamp import HEADER
from spamnb.servers.connection import Connection
from spamnb.servers.policy import Cause, Policy, Refusal, user_name
from spamnb.servers.service import Exchange
from spamnb.servers.tagging import SPAMASSASSIN_NAMES, Finding
from spamnb.util.display import printable

_OUR_NAMES = re.compile(f"{HEADER}|{SPAMASSASSIN_NAMES}", re.IGNORECASE)
_OWN_NAME = re.compile(HEADER, re.IGNORECASE)
_REJECTION = b"550 5.7.1 Rejected as spam\0"
# RFC 5322 allows a line 998 bytes.
_VALUE_BYTES = 900


class Mail:
    """The envelope, headers and body of one message, gathered as they arrive."""

    def __init__(self, connection: Connection, policy: Policy, *, keeps_space: bool) -> None:
        """With `keeps_space`, a header's value begins right after the colon, both ways."""
        self._connection, self._policy, self._keeps_space = connection, policy, keeps_space
        self.macros: dict[str, str] = {}
        self.sender = ""
        self.recipients: list[str] = []
        self._pieces: list[bytes] = []
        self._forged: Counter[str] = Counter()
        self._header_bytes = 0
        self._has_body = False
        self._cut: Refusal | None = None

    def add_recipient(self, address: str) -> None:
        """Note a recipient from the envelope."""
        self._count_towards_header(len(address))
        self.recipients.append(address)

    def add_header(self, name: str, value: bytes) -> None:
        """Keep a header, and note it for removal if it is a forged verdict."""
        self._count_towards_header(len(name) + len(value))
        if (_OWN_NAME if self._policy.observe else _OUR_NAMES).fullmatch(name.strip()):
            self._forged[name.strip().lower()] += 1
        self._keep(name.encode() + (b":" if self._keeps_space else b": ") + value + b"\r\n")

    def add_body(self, chunk: bytes) -> None:
        """Keep the next piece of the body."""
        self._keep(chunk if self._has_body else b"\r\n" + chunk)
        self._has_body = True

    async def conclude(self, exchange: Exchange, mail_server: str) -> list[Message]:
        """Have the message judged, and return the replies to the mail server of this name."""
        envelope, raw = self._envelope(mail_server), b"".join(self._pieces)
        self._pieces.clear()
        exchange.user, exchange.queue_id = envelope.user, self.macros.get("i", "")
        # Last first, since Postfix numbers the rest anew after each removal.
        removals = [ChangeHeader(n, name, b"") for name, count in self._forged.items() for n in range(count, 0, -1)]
        if envelope.authenticated_as:
            own = user_name(envelope.authenticated_as, local_part=self._policy.local_part_users)
            await exchange.record_sent(raw, envelope._replace(user=own))
            if not self._policy.judge_authenticated:
                exchange.user = own
                return [*removals, Continue()]
        # Senders could crowd the server on purpose, so what fitted in then is still judged.
        if self._cut and self._cut.cause is Cause.TOO_LARGE:
            finding = exchange.leave_unjudged(self._cut)
        else:
            finding = await exchange.judge(raw, envelope, top=0)
        if _is_above(finding, self._policy.reject_above):
            exchange.outcome += "; rejected"
            return [ReplyCode(_REJECTION)]
        edits = [*removals, *self._insertions(finding)]
        if _is_above(finding, self._policy.quarantine_above):
            exchange.outcome += "; quarantined"
            edits.append(Quarantine(f"spamnb: {finding.outcome()}"[:_VALUE_BYTES]))
        return [*edits, Continue()]

    def _envelope(self, mail_server: str) -> Envelope:
        users = {user_name(address, local_part=self._policy.local_part_users) for address in self.recipients}
        user = users.pop() if len(users) == 1 else ""
        signed_in = self.macros.get("auth_authen", "")
        return Envelope(user, self.sender, tuple(self.recipients), signed_in, milter_of=mail_server)

    def _insertions(self, finding: Finding) -> list[Message]:
        fields = [(HEADER, finding.header)] if self._policy.observe else finding.fields()
        space = b" " if self._keeps_space else b""
        return [InsertHeader(0, name, space + printable(text).encode()[:_VALUE_BYTES]) for name, text in fields[::-1]]

    def _keep(self, piece: bytes) -> None:
        if self._cut is None:
            try:
                self._connection.hold(len(piece))
                self._pieces.append(piece)
            except Refusal as refusal:
                self._cut = refusal

    def _count_towards_header(self, size: int) -> None:
        """Forged names and recipients are noted even in a message that is too large to keep."""
        self._header_bytes += size + len(": \r\n")
        if self._header_bytes > limits.MESSAGE_BYTES:
            raise Refusal(Cause.TOO_LARGE, limits.MESSAGE_TOO_LARGE)


def _is_above(finding: Finding, probability: float | None) -> bool:
    """Never of a message that is kept from being spam, as a correspondent's is."""
    if probability is None or finding.explanation is None or finding.label != "spam":
        return False
    return finding.explanation.verdict.probability > probability
