"""A connection: one request and its reply."""

import zlib

from spamnb.servers.connection import CHUNK_BYTES, TIMEOUTS_A_MESSAGE, Connection
from spamnb.servers.policy import Cause, Refusal
from spamnb.servers.service import Exchange, Service
from spamnb.servers.spamd import answers
from spamnb.servers.spamd.protocol import MOST_HEADERS, PONG, Request, refusing

_LINE_BYTES = 8_192


async def talk(service: Service, connection: Connection, refusal: Refusal | None) -> None:
    """Serve one spamd request, or send the refusal if one is given."""
    exchange = Exchange(service, connection, "spamd")
    try:
        if refusal:
            raise refusal
        reply = await _answer(service, connection, exchange)
    except Refusal as error:
        refusal, reply = error, refusing(error)
        exchange.refuse(error)
    await connection.send(reply)
    # The client waits for the end of the stream, and should not wait for the log.
    connection.end_output()
    exchange.finish()
    if refusal:
        await connection.linger()


async def _answer(service: Service, connection: Connection, exchange: Exchange) -> bytes:
    async with connection.within(1):
        request = await _read_head(connection)
    if request is None or request.verb in ("PING", "SKIP"):
        return PONG if request and request.verb == "PING" else b""
    exchange.verb = request.verb
    exchange.set_users([request.headers.get("user", "")])
    if request.verb == "TELL":
        exchange.require_leave_to_teach()
    try:
        async with connection.within(TIMEOUTS_A_MESSAGE):
            raw = await _read_message(connection, request, service.policy.max_bytes)
    except zlib.error:
        raise Refusal(Cause.MALFORMED, "the compressed message is damaged") from None
    if request.verb == "TELL":
        label, is_changed = await exchange.learn(raw, request.lesson())
        # As in spamd, a reply without this header means that the model did not change.
        return request.reply([f"{'DidSet' if label else 'DidRemove'}: local"] * is_changed)
    finding = await exchange.judge(raw, answers.evidence_wanted(request))
    return answers.answer(request, raw, finding, service.policy.fingerprint)


async def _read_head(connection: Connection) -> Request | None:
    if not (first := await connection.read_line(_LINE_BYTES)):
        return None
    request = Request.begin(first)
    if request.verb in ("PING", "SKIP") or request.version <= (1, 0):
        return request
    for _ in range(MOST_HEADERS):
        line = await connection.read_line(_LINE_BYTES)
        if line in (b"\r\n", b"\n"):
            return request
        request.add_header(line)
    raise Refusal(Cause.MALFORMED, "too many headers")


async def _read_message(connection: Connection, request: Request, max_bytes: int) -> bytes:
    length, inflater = request.content_length(), request.inflater()
    connection.check_size(length or 0)
    left = max_bytes + 1 if length is None else length
    pieces = []
    while left and (chunk := await connection.read(min(left, CHUNK_BYTES))):
        left -= len(chunk)
        pieces.append(inflater.decompress(chunk, max_bytes + 1 - connection.held) if inflater else chunk)
        connection.hold(len(pieces[-1]))
    if (left and length is not None) or (inflater and not inflater.eof):
        raise Refusal(Cause.MALFORMED, "the message was cut short")
    return b"".join(pieces)
