"""A connection, which lasts as long as the mail server's own SMTP session.

We never answer with a failure. Where we cannot go on we hang up, and the mail server's default action applies.
"""

import asyncio

from kilter.protocol.messages import (
    Body,
    Continue,
    EndOfMessage,
    EnvelopeFrom,
    EnvelopeRecipient,
    Header,
    Macro,
    Message,
    Negotiate,
    Progress,
    ProtocolFlags,
)

from spamnb.servers.connection import TIMEOUTS_A_MESSAGE, Connection
from spamnb.servers.milter import packets
from spamnb.servers.milter.mail import Mail
from spamnb.servers.policy import Cause, Refusal
from spamnb.servers.service import Exchange, Service

# The mail server is silent while its own client pauses or uploads. If that ended the connection, a slow
# sender would be spared a verdict. By default this makes two hours, as in Sendmail's libmilter.
_TIMEOUTS_BETWEEN_COMMANDS = 240
# The commands' letters.
_HEADER, _END_OF_HEADERS, _BODY, _END = "L", "N", "B", "E"
_ABORT, _QUIT, _NEXT_CLIENT = "A", "Q", "K"
_CONTENT = _HEADER + _END_OF_HEADERS + _BODY + _END
# These wait for "continue": connect, HELO, MAIL, RCPT, DATA and an unknown SMTP command.
_ALWAYS_ANSWERED = "CHMRTU" + _END_OF_HEADERS
_CONTINUE, _PROGRESS = packets.packed([Continue()]), packets.packed([Progress()])
# Sendmail waits 10 s for a reply, and starts that wait again at each report of progress.
_PROGRESS_SECONDS = 3


async def talk(service: Service, connection: Connection, refusal: Refusal | None) -> None:
    """Serve one connection from a mail server, or hang up if there is a refusal."""
    try:
        if refusal:
            raise refusal
        async with connection.within(1):
            _, offer = await packets.read(connection)
        if not isinstance(offer, Negotiate):
            raise Refusal(Cause.MALFORMED, "the first command must negotiate")
        agreed = packets.agree(offer, quarantines=service.policy.quarantine_above is not None)
        await connection.send(packets.packed([agreed]))
        await _Session(service, connection, agreed).run()
    except Refusal as error:
        exchange = Exchange(service, connection, "milter")
        exchange.refuse(error)
        exchange.finish()


class _Session:
    """The commands of one connection, after the negotiation."""

    def __init__(self, service: Service, connection: Connection, agreed: Negotiate) -> None:
        self._service, self._connection, self._agreed = service, connection, agreed
        flags = agreed.protocol_flags
        self._answered = _ALWAYS_ANSWERED
        if ProtocolFlags.NR_HEADER not in flags:
            self._answered += _HEADER
        if ProtocolFlags.NR_BODY not in flags:
            self._answered += _BODY
        self._mail = self._new_mail()
        self._mail_server = ""

    async def run(self) -> None:
        while await self._connection.has_more(_TIMEOUTS_BETWEEN_COMMANDS * self._service.policy.timeout):
            async with self._connection.within(1):
                command = await self._next()
            if command in _CONTENT:
                command = await self._filter(command)
            if command == _QUIT:
                return
            if command in (_END, _ABORT, _NEXT_CLIENT):
                self._mail = self._new_mail()

    async def _filter(self, command: str) -> str:
        """The content comes all at once, from the queue file."""
        exchange = Exchange(self._service, self._connection, "milter")
        async with self._connection.within(TIMEOUTS_A_MESSAGE):
            while command not in (_END, _ABORT, _QUIT, _NEXT_CLIENT):
                command = await self._next()
        if command == _END:
            answer = asyncio.ensure_future(self._mail.conclude(exchange, self._mail_server))
            try:
                while (await asyncio.wait([answer], timeout=_PROGRESS_SECONDS))[1]:
                    await self._connection.send(_PROGRESS)
            finally:
                await asyncio.wait([answer])
            await self._connection.send(packets.packed(answer.result()))
            exchange.finish()
        return command

    async def _next(self) -> str:
        command, message = await packets.read(self._connection)
        self._take(message)
        if command in self._answered:
            await self._connection.send(_CONTINUE)
        return command

    def _take(self, message: Message | None) -> None:
        match message:
            case Header():
                self._mail.add_header(message.name, bytes(message.value))
            case Body() | EndOfMessage():
                self._mail.add_body(bytes(message.content))
            case Macro():
                named = {name.strip("{}"): value for name, value in message.macros.items()}
                self._mail.macros |= {name: named[name] for name in ("i", "auth_authen") if name in named}
                # The server's name comes once, when its client connects, and holds for every message after.
                self._mail_server = named.get("j", self._mail_server)
            case EnvelopeFrom():
                self._mail.sender = _address(message.sender)
            case EnvelopeRecipient():
                self._mail.add_recipient(_address(message.recipient))
            case Negotiate():
                raise Refusal(Cause.MALFORMED, "a second negotiation")

    def _new_mail(self) -> Mail:
        self._connection.release()
        return Mail(self._connection, self._service, self._agreed)


def _address(written: bytes | memoryview) -> str:
    return bytes(written).decode(errors="replace").strip().removeprefix("<").removesuffix(">")
