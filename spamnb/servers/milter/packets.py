"""Commands and replies on the wire. kilter.protocol lays out their fields."""

import struct
from collections.abc import Iterable

from kilter.protocol.buffer import SimpleBuffer
from kilter.protocol.messages import ActionFlags, ChangeHeader, Header, Macro, Message, Negotiate, ProtocolFlags

from spamnb.servers.connection import Connection
from spamnb.servers.policy import Cause, Refusal

# The protocol's largest packet is 1 MB. Postfix sends a header whole, and by default cuts it at 100 kB.
_PACKET_BYTES = 1 << 20
_REPLY_BYTES = 2_048
_HEAD = struct.Struct("!LB")
_NEWEST_VERSION = 6
_HEADER_ACTIONS = ActionFlags.ADD_HEADERS | ActionFlags.CHANGE_HEADERS
# MAIL and RCPT keep their replies: without, Postfix would leave half a packet unsent while its client pauses.
_WANTED = (
    ProtocolFlags.NO_CONNECT
    | ProtocolFlags.NO_HELO
    | ProtocolFlags.NO_UNKNOWN
    | ProtocolFlags.NO_DATA
    | ProtocolFlags.NO_END_OF_HEADERS
    | ProtocolFlags.NR_HEADER
    | ProtocolFlags.NR_BODY
    | ProtocolFlags.HEADER_LEADING_SPACE
)
# The library takes only ASCII in names and macros, where a sender can put any byte.
_AS_ASCII = bytes(range(128)) + b"?" * 128
# Negotiation, macros, MAIL, RCPT, a header, the body and its end. The other commands' fields are of no use here.
_PARSED = b"ODMRLBE"
_UNPARSED = b"CHTUNAQK"


async def read(connection: Connection) -> tuple[str, Message | None]:
    """The command's letter, and its fields unless we have no use for them."""
    head = await connection.read_exactly(_HEAD.size)
    size, command = _HEAD.unpack(head)
    if command not in _PARSED + _UNPARSED or not size:
        raise Refusal(Cause.MALFORMED, "not a milter command")
    if size > _PACKET_BYTES:
        raise Refusal(Cause.TOO_LARGE, "a packet is over 1 MB")
    data = await connection.read_exactly(size - 1)
    if command in _UNPARSED:
        return chr(command), None
    if command == Macro.ident:
        data = data.translate(_AS_ASCII)
    elif command == Header.ident:
        name, end, value = data.partition(b"\0")
        data = name.translate(_AS_ASCII) + end + value
    buffer = SimpleBuffer(len(head) + len(data))
    buffer[:] = head + data
    try:
        message, _ = Message.unpack(buffer)
    except (ValueError, AssertionError, StopIteration, struct.error):
        raise Refusal(Cause.MALFORMED, f"a damaged '{chr(command)}' command") from None
    return chr(command), message


def packed(messages: Iterable[Message]) -> bytes:
    """The bytes that send these replies to the mail server."""
    return b"".join(map(_packed, messages))


def _packed(message: Message) -> bytes:
    # A header's name is the sender's choice, and may be of any length.
    buffer = SimpleBuffer(_REPLY_BYTES + (len(message.name) if isinstance(message, ChangeHeader) else 0))
    message.pack(buffer)
    return bytes(buffer[:])


def agree(offer: Negotiate, *, quarantines: bool) -> Negotiate:
    """Our answer to the mail server's offer: the steps and actions that we want."""
    actions = _HEADER_ACTIONS | (ActionFlags.QUARANTINE if quarantines else ActionFlags.NONE)
    if actions not in offer.action_flags:
        raise Refusal(Cause.MALFORMED, "the mail server does not let a milter change headers, or quarantine")
    return Negotiate(min(offer.version, _NEWEST_VERSION), actions, offer.protocol_flags & _WANTED)
