"""What every protocol translates into: judging and learning, each counted and logged."""

import asyncio
import logging
import re
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from spamnb import limits
from spamnb.engine import Engine
from spamnb.items import USER_NAME, Envelope, Label
from spamnb.mail.email import Email
from spamnb.servers import helpers, jobs
from spamnb.servers.connection import CHUNK_BYTES, Connection
from spamnb.servers.counters import Counters
from spamnb.servers.policy import Cause, Policy, Refusal, refusal_for
from spamnb.servers.tagging import Finding
from spamnb.util.display import printable

log = logging.getLogger(__name__)

# Neither can hold a space or a control character, so neither can forge a field of the log.
_MESSAGE_ID = re.compile(rb"(?im)^message-id:\s{0,9}(<[!-;=?-~]{1,200}>)")
_QUEUE_ID = re.compile(r"[A-Za-z0-9.-]{1,40}")
# A user's mail does not wait longer for a model that is being trained. The record is still made.
_RECORDING_SECONDS = 1


class Service:
    """What one worker process judges and learns with."""

    def __init__(self, engine: Engine, policy: Policy, counters: Counters, queue: socket.socket) -> None:
        self.engine, self.policy, self.counters, self._queue = engine, policy, counters, queue
        # A thread of its own, so that waiting for a model's lock never delays scoring.
        self.writer = ThreadPoolExecutor(1)
        # Each worker has one costly message judged at a time. There is one more helper than workers, for other mail.
        self._costly_mail = asyncio.Lock()

    async def judge(self, raw: bytes, kind: str, envelope: Envelope, top: int) -> Finding:
        """Judge a message. One that proves costly waits behind other costly mail only. Raises Refusal."""
        request = raw, kind, envelope, top
        with _refusing():
            finding = jobs.try_to_judge(self.engine, *request, jobs.WORKER_SECONDS) if jobs.looks_quick(raw) else None
            finding = finding or await helpers.ask(self._queue, jobs.try_to_judge, *request, jobs.FIRST_TRY_SECONDS)
            if finding:
                return finding
            async with self._costly_mail:
                return await helpers.ask(self._queue, jobs.judge, *request)

    async def learn(self, raw: bytes, kind: str, envelope: Envelope, label: Label | None) -> bool:
        """Learn a message in the writer's thread if that looks quick, or else in a helper. Raises Refusal."""
        with _refusing():
            if jobs.looks_quick(raw):
                return await asyncio.wrap_future(
                    self.writer.submit(jobs.learn, self.engine, raw, kind, envelope, label)
                )
            return await helpers.ask(self._queue, jobs.learn, raw, kind, envelope, label)


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise refusal_for(error) from None


class Exchange:
    """One request, from its first byte to its line in the log."""

    def __init__(self, service: Service, connection: Connection, protocol: str) -> None:
        self._service, self._counters = service, service.counters
        self._connection, self._protocol = connection, protocol
        self._started = time.monotonic()
        self._raw = b""
        self.verb = self.user = self.queue_id = self.outcome = ""
        self.kind = "mail"
        """How to read the message, as for --input."""

    async def judge(self, raw: bytes, envelope: Envelope, top: int) -> Finding:
        """Judge mail that is being delivered. If that fails, the message is passed on unjudged."""
        try:
            return await self.judge_or_refuse(raw, envelope, top)
        except Refusal as refusal:
            return self.leave_unjudged(refusal)

    def leave_unjudged(self, refusal: Refusal) -> Finding:
        """Count and log a message that gets no verdict."""
        self._counters.add(("verdicts", self._protocol, "error"))
        self._counters.add(("errors", self._protocol, refusal.cause))
        self.outcome = f"error: {refusal}"
        return Finding.unjudged(refusal)

    async def judge_or_refuse(self, raw: bytes, envelope: Envelope, top: int) -> Finding:
        """Judge a message, and count and log its verdict. Raises Refusal."""
        self._raw, start = raw, time.monotonic()
        envelope = envelope._replace(via=self._protocol, source=self.queue_id)
        finding = await self._service.judge(raw, self.kind, envelope, top)
        self._counters.add_latency(self._protocol, time.monotonic() - start)
        self._counters.add(("verdicts", self._protocol, finding.label))
        self.outcome = finding.outcome()
        return finding

    def require_leave_to_teach(self) -> None:
        """Raise Refusal unless clients may teach the model."""
        if not self._service.policy.allow_tell:
            raise Refusal(Cause.FORBIDDEN, "learning needs --allow-tell")

    async def learn(self, raw: bytes, label: Label | None) -> bool:
        """Whether the message's label changed. The lesson is then on disk."""
        self._raw = raw
        changed = await self._service.learn(raw, self.kind, Envelope(self.user, via=self._protocol), label)
        self._counters.add(("lessons", self._protocol, label or "unlearn"), changed)
        self.outcome = ("" if changed else "already ") + (f"learned as {label}" if label else "unlearned")
        return changed

    async def record_sent(self, raw: bytes, envelope: Envelope) -> None:
        """Remember whom a signed-in user wrote to."""
        self._raw, self.outcome = raw, "sent by a signed-in user"
        engine = self._service.engine

        def record(head: bytes) -> None:
            try:
                engine.record_sent([Email(head, envelope)], user=envelope.user)
            except Exception as error:
                log.error("correspondents were not recorded: %s", printable(str(refusal_for(error))))

        recording = asyncio.wrap_future(self._service.writer.submit(record, raw[: limits.HEADER_BYTES]))
        await asyncio.wait([recording], timeout=_RECORDING_SECONDS)

    def refuse(self, refusal: Refusal) -> None:
        """Count and log a request that is turned away."""
        self._counters.add(("errors", self._protocol, refusal.cause))
        self.outcome = f"refused: {refusal}"

    def finish(self) -> None:
        """Write the request's line in the log, and release its memory."""
        if self.outcome:
            log.info(
                "%s client=%s user=%s id=%s bytes=%d ms=%.1f %s",
                self.verb or self._protocol,
                self._connection.client,
                self.user if USER_NAME.fullmatch(self.user) else "-",
                self._identifier(),
                self._connection.held,
                1_000 * (time.monotonic() - self._started),
                printable(self.outcome),
            )
        self._connection.release()

    def _identifier(self) -> str:
        if _QUEUE_ID.fullmatch(self.queue_id):
            return self.queue_id
        found = _MESSAGE_ID.search(self._raw, 0, CHUNK_BYTES)
        return found[1].decode() if found else "-"
