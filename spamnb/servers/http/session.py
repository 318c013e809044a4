"""A connection: requests and their replies, for as long as the client keeps it. h11 parses them."""

from http import HTTPStatus

import h11

from spamnb.servers.connection import TIMEOUTS_A_MESSAGE, Connection
from spamnb.servers.http import access, routes
from spamnb.servers.policy import Cause, Refusal
from spamnb.servers.service import Exchange, Service

_STATUSES = {
    Cause.MALFORMED: HTTPStatus.BAD_REQUEST,
    Cause.FORBIDDEN: HTTPStatus.FORBIDDEN,
    Cause.SLOW: HTTPStatus.REQUEST_TIMEOUT,
    Cause.TOO_LARGE: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    Cause.UNREADABLE: HTTPStatus.UNPROCESSABLE_ENTITY,
    Cause.FAILED: HTTPStatus.INTERNAL_SERVER_ERROR,
    Cause.BUSY: HTTPStatus.SERVICE_UNAVAILABLE,
    Cause.NO_MODEL: HTTPStatus.SERVICE_UNAVAILABLE,
}
# Evidence quotes mail, which a browser must never run or keep.
_SAFE_HEADERS = [("X-Content-Type-Options", "nosniff"), ("Cache-Control", "no-store")]


async def talk(service: Service, connection: Connection, refusal: Refusal | None) -> None:
    """Serve HTTP requests until the client leaves, or send the refusal if one is given."""
    session = _Session(service, connection)
    while await session.serve_one(refusal):
        refusal = None


class _Session:
    """The HTTP state of one connection."""

    def __init__(self, service: Service, connection: Connection) -> None:
        self._service, self._connection = service, connection
        self._parser = h11.Connection(h11.SERVER)
        self._wants_body = True

    async def serve_one(self, refusal: Refusal | None) -> bool:
        """Serve one request, and return whether another has begun."""
        exchange = Exchange(self._service, self._connection, "http")
        try:
            if refusal:
                raise refusal
            if (reply := await self._answer(exchange)) is None:
                return False
        except Refusal as error:
            exchange.refuse(error)
            await self._refuse(error)
            exchange.finish()
            await self._connection.linger()
            return False
        await self._send(HTTPStatus.OK, reply, [])
        exchange.finish()
        if self._parser.our_state is not h11.DONE:
            return False
        self._parser.start_next_cycle()
        self._wants_body = True
        return bool(self._parser.trailing_data[0]) or await self._connection.has_more(self._service.policy.timeout)

    async def _answer(self, exchange: Exchange) -> routes.Reply | None:
        async with self._connection.within(1):
            request = await self._next_event()
        if not isinstance(request, h11.Request):
            return None
        self._wants_body = request.method != b"HEAD"
        headers = {name.decode(): value.decode("latin-1") for name, value in request.headers}
        access.check(headers, self._service.policy.token, is_tcp=self._connection.is_tcp)
        call = routes.Call.parse(request.method.decode(), request.target.decode(), headers)
        exchange.verb, exchange.kind = call.path, call.kind
        exchange.set_users([call.user])
        if call.is_lesson():
            exchange.require_leave_to_teach()
        self._connection.check_size(int(headers.get("content-length", 0)))
        if self._parser.they_are_waiting_for_100_continue:
            await self._connection.send(self._parser.send(h11.InformationalResponse(status_code=100, headers=[])))
        pieces = []
        async with self._connection.within(TIMEOUTS_A_MESSAGE):
            while isinstance(event := await self._next_event(), h11.Data):
                self._connection.hold(len(event.data))
                pieces.append(event.data)
        return await routes.answer(call, b"".join(pieces), self._service, exchange)

    async def _next_event(self) -> object:
        try:
            while (event := self._parser.next_event()) is h11.NEED_DATA:
                self._parser.receive_data(await self._connection.read())
        except h11.RemoteProtocolError as error:
            text = "the request is cut short, has too long a header, or is not HTTP/1"
            raise access.HttpRefusal(Cause.MALFORMED, text, HTTPStatus(error.error_status_hint)) from None
        return event

    async def _refuse(self, refusal: Refusal) -> None:
        status, headers = _STATUSES[refusal.cause], [("Connection", "close")]
        if isinstance(refusal, access.HttpRefusal):
            status = refusal.status
            headers += [refusal.header] if refusal.header else []
        await self._send(status, routes.as_json({"error": str(refusal)}), headers)

    async def _send(self, status: HTTPStatus, reply: routes.Reply, extra: list[tuple[str, str]]) -> None:
        headers = [("Content-Type", reply.content_type), ("Content-Length", str(len(reply.body))), *_SAFE_HEADERS]
        head = self._parser.send(h11.Response(status_code=status, reason=status.phrase, headers=headers + extra))
        body = self._parser.send(h11.Data(reply.body)) if self._wants_body else b""
        await self._connection.send(head + body + self._parser.send(h11.EndOfMessage()))
