"""One message as the mail server hands it over, and what we ask to have done with it."""

import logging
import re
from collections import Counter

from kilter.protocol.messages import (
    ActionFlags,
    ChangeHeader,
    Continue,
    InsertHeader,
    Message,
    Negotiate,
    ProtocolFlags,
    Quarantine,
    ReplyCode,
)

from spamnb import limits
from spamnb.errors import describe
from spamnb.items import Envelope
from spamnb.mail.stamp import HEADER
from spamnb.servers import aliases
from spamnb.servers.connection import Connection
from spamnb.servers.policy import Cause, Policy, Refusal
from spamnb.servers.service import Exchange, Service
from spamnb.servers.tagging import SPAMASSASSIN_NAMES, Finding
from spamnb.util.display import printable
from spamnb.verdict import GTUBE, TEST_SPAM

log = logging.getLogger(__name__)

_OUR_NAMES = re.compile(f"{HEADER}|{SPAMASSASSIN_NAMES}", re.IGNORECASE)
# Tells the delivery agent to have the message judged. Mail from signed-in users does not get it.
_PENDING = [(HEADER, "pending")]
_REJECTION = b"550 5.7.1 Rejected as spam\0"
# RFC 5322 allows a line 998 bytes.
_VALUE_BYTES = 900


class Mail:
    """The envelope, headers and body of one message, gathered as they arrive."""

    def __init__(self, connection: Connection, service: Service, agreed: Negotiate) -> None:
        self._connection, self._service = connection, service
        # With this flag, a header's value begins right after the colon, both ways.
        self._keeps_space = ProtocolFlags.HEADER_LEADING_SPACE in agreed.protocol_flags
        # A connection from before a reload may not have asked for this.
        self._may_quarantine = ActionFlags.QUARANTINE in agreed.action_flags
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
        if _OUR_NAMES.fullmatch(name.strip()):
            self._forged[name.strip().lower()] += 1
        self._keep(name.encode() + (b":" if self._keeps_space else b": ") + value + b"\r\n")

    def add_body(self, chunk: bytes) -> None:
        """Keep the next piece of the body."""
        self._keep(chunk if self._has_body else b"\r\n" + chunk)
        self._has_body = True

    async def conclude(self, exchange: Exchange, mail_server: str) -> list[Message]:
        """Have the message judged, and return the replies to the mail server of this name."""
        policy, raw, signed_in = self._service.policy, b"".join(self._pieces), self.macros.get("auth_authen", "")
        envelope = Envelope("", self.sender, tuple(self.recipients), signed_in, milter_of=mail_server)
        self._pieces.clear()
        exchange.queue_id = self.macros.get("i", "")
        removals = self._removals(policy)
        if signed_in:
            exchange.set_users([signed_in.lower()])
            await exchange.record_sent(raw, envelope)
            # An admin's first test is likely to come from their own mail app.
            if not policy.judge_authenticated and GTUBE.encode() not in raw:
                return [*removals, Continue()]
        mailboxes, are_known = self._mailboxes(policy)
        exchange.set_users(mailboxes)
        is_final = policy.observe or not policy.judge_at_delivery
        if not is_final and policy.reject_above is None and policy.quarantine_above is None:
            exchange.leave_for_delivery(raw)
            return [*removals, *self._insertions(_PENDING), Continue()]
        # A sender could fill the server's memory on purpose, so a message that was cut for that is still classified.
        if self._cut and self._cut.cause is Cause.TOO_LARGE:
            finding = exchange.leave_unjudged(raw, self._cut)
        else:
            finding = await exchange.judge(raw, 0, envelope, is_final=is_final)
        if are_known and _is_above(finding, policy.reject_above):
            exchange.count_stopped("rejected")
            return [ReplyCode(_REJECTION)]
        fields = [(HEADER, finding.header)] if policy.observe else finding.fields() if is_final else _PENDING
        edits = [*removals, *self._insertions(fields)]
        if are_known and self._may_quarantine and _is_above(finding, policy.quarantine_above):
            exchange.count_stopped("quarantined")
            edits.append(Quarantine(f"spamnb: {finding.outcome()}"[:_VALUE_BYTES]))
        elif not is_final:
            exchange.leave_for_delivery(raw)
        return [*edits, Continue()]

    def _mailboxes(self, policy: Policy) -> tuple[list[str], bool]:
        """Return the addresses that will get the message, and whether those behind any alias are among them."""
        recipients = [address.lower() for address in self.recipients]
        try:
            mailboxes = aliases.expand(aliases.read(policy.aliases), recipients) if policy.aliases else recipients
        except OSError as error:
            log.error("cannot read the aliases, so this message is not rejected or quarantined: %s", describe(error))
            return recipients, False
        # An entry such as :include:/path leads to users that we do not know.
        return mailboxes, not any(address.startswith("/") for address in mailboxes)

    def _removals(self, policy: Policy) -> list[Message]:
        forged = {name: count for name, count in self._forged.items() if name == HEADER.lower() or not policy.observe}
        # Last first, since Postfix numbers the rest anew after each removal.
        return [ChangeHeader(number, name, b"") for name, count in forged.items() for number in range(count, 0, -1)]

    def _insertions(self, fields: list[tuple[str, str]]) -> list[Message]:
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
    """Return whether the verdict is spam, and above this probability. A high probability alone is not enough."""
    if probability is None or finding.explanation is None or finding.label != "spam":
        return False
    verdict = finding.explanation.verdict
    return (1 if verdict.reason == TEST_SPAM else verdict.probability) > probability
