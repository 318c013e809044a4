"""The operations behind every protocol: classifying and learning. Each is counted and logged."""

import asyncio
import logging
import re
import socket
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from spamnb import limits
from spamnb.engine import Engine
from spamnb.items import NO_ENVELOPE, USER_NAME, Envelope, Label
from spamnb.mail.email import Email
from spamnb.servers import helpers, jobs
from spamnb.servers.connection import Connection
from spamnb.servers.counters import Counters
from spamnb.servers.log_fields import sender_and_id
from spamnb.servers.moves import Move
from spamnb.servers.policy import Cause, Policy, Refusal, refusal_for
from spamnb.servers.settings import SharedSettings
from spamnb.servers.tagging import Finding
from spamnb.util.display import printable

log = logging.getLogger(__name__)

_MOST_LOGGED_USERS = 20
_QUEUE_ID = re.compile(r"[A-Za-z0-9.-]{1,40}")
# A user's mail does not wait longer for a model that is being trained. The record is still made.
_RECORDING_SECONDS = 1


class Service:
    """The engine, settings and counters of one worker process."""

    def __init__(self, settings: SharedSettings, counters: Counters, queue: socket.socket) -> None:
        self._settings, self.counters, self._queue = settings, counters, queue
        # A thread of its own, so that waiting for a model's lock never delays scoring.
        self.writer = ThreadPoolExecutor(1)
        # Each worker has one costly message judged at a time. There is one more helper than workers, for other mail.
        self._costly_mail = asyncio.Lock()

    @property
    def policy(self) -> Policy:
        """The policy of the newest settings."""
        return self._settings.current()[0].policy

    @property
    def engine(self) -> Engine:
        """The engine of the newest settings."""
        return self._settings.current()[1]

    def user_name(self, written: str) -> str:
        """The user that a name belongs to. A model that could not be merged into that user's keeps its own name."""
        name = self.policy.user_name(written)
        return written if name != written and self.engine.site.has_own_file(written, name) else name

    async def judge(self, question: jobs.Question) -> Finding:
        """Judge a message. One that proves costly waits behind other costly mail only. Raises Refusal."""
        with _refusing():
            is_quick = jobs.looks_quick(question.raw, question.users)
            finding = jobs.judge(self.engine, question, jobs.WORKER_SECONDS) if is_quick else None
            finding = finding or await helpers.ask(self._queue, jobs.judge, question, jobs.FIRST_TRY_SECONDS)
            if finding is None:
                async with self._costly_mail:
                    finding = await helpers.ask(self._queue, jobs.judge, question)
        assert finding
        return finding

    async def learn(self, raw: bytes, kind: str, envelope: Envelope, lesson: Label | Move | None) -> jobs.Taught | None:
        """Learn a message in the writer's thread if that looks quick, or else in a helper. Raises Refusal."""
        request = raw, kind, envelope, lesson
        with _refusing():
            if jobs.looks_quick(raw):
                return await asyncio.wrap_future(self.writer.submit(_learn, self.engine, *request))
            return await helpers.ask(self._queue, _learn, *request)


def _learn(
    engine: Engine, raw: bytes, kind: str, envelope: Envelope, lesson: Label | Move | None
) -> jobs.Taught | None:
    with engine.health.saving_a_correction():
        taught = jobs.learn(engine, raw, kind, envelope, lesson)
    # A request that changes nothing does not show that the store takes writes again.
    if taught and taught.is_changed:
        engine.health.record.succeeded("correction")
    return taught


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
        self._users: list[str] = []
        self.verb = self.queue_id = self.outcome = ""
        self.kind = "mail"
        """How to read the message, as for --input."""

    @property
    def user(self) -> str:
        """The user that the request is for; '' if it is for none, or for several."""
        return self._users[0] if len(self._users) == 1 else ""

    def set_users(self, names: Iterable[str]) -> None:
        """Say whom the request is for, as the client wrote their names."""
        self._users = sorted(set(map(self._service.user_name, names)))

    async def judge(self, raw: bytes, top: int, envelope: Envelope = NO_ENVELOPE, *, is_final: bool = True) -> Finding:
        """Judge mail that is being delivered. If that fails, the message is passed on unjudged."""
        try:
            return await self.judge_or_refuse(raw, top, envelope, is_final=is_final)
        except Refusal as refusal:
            return self.leave_unjudged(raw, refusal)

    def leave_unjudged(self, raw: bytes, refusal: Refusal) -> Finding:
        """Count and log a message that gets no verdict."""
        self._raw = raw
        self._counters.add(("verdicts", self._protocol, "error"))
        self._counters.add(("errors", self._protocol, refusal.cause))
        self.outcome = f"error: {refusal}"
        return Finding.unjudged(refusal)

    async def judge_or_refuse(
        self, raw: bytes, top: int, envelope: Envelope = NO_ENVELOPE, *, is_final: bool = True
    ) -> Finding:
        """Judge a message, and count and log its verdict. Only a final one goes into the history. Raises Refusal."""
        self._raw, start = raw, time.monotonic()
        envelope = envelope._replace(user=self.user, via=self._protocol * is_final, source=self.queue_id)
        several = self._users if len(self._users) > 1 else ()
        finding = await self._service.judge(jobs.Question(raw, self.kind, envelope, top, several))
        self._counters.add_latency(self._protocol, time.monotonic() - start)
        self._counters.add(("verdicts", self._protocol, finding.label))
        self.outcome = finding.outcome()
        return finding

    def require_leave_to_teach(self) -> None:
        """Raise Refusal unless clients may teach the model."""
        if not self._service.policy.allow_tell:
            raise Refusal(Cause.FORBIDDEN, "learning needs --allow-tell")

    async def learn(self, raw: bytes, lesson: Label | Move | None) -> tuple[Label | None, bool]:
        """Return the label that the message was given, and whether that changed it. The lesson is then on disk."""
        self._raw = raw
        taught = await self._service.learn(raw, self.kind, Envelope(self.user, via=self._protocol), lesson)
        if taught is None:
            self.outcome = "the move teaches nothing"
            return None, False
        label, is_changed, reports, site_lessons = taught
        self._counters.add(("lessons", self._protocol, label or "unlearn"), is_changed)
        self._counters.add("reports", reports)
        self._counters.add("site lessons", site_lessons)
        self.outcome = ("" if is_changed else "already ") + (f"learned as {label}" if label else "unlearned")
        self.outcome += "; enough users have reported it, so copies now go to Junk for everyone" * site_lessons
        return label, is_changed

    def leave_for_delivery(self, raw: bytes) -> None:
        """Log a message that the milter passes on, to be judged when it is delivered."""
        self._raw = raw
        self.outcome += f"{'; ' * bool(self.outcome)}left to be judged at delivery"

    def count_stopped(self, action: str) -> None:
        """Count and log that the milter has had a spam 'rejected' or 'quarantined'."""
        self._counters.add(("refused", action))
        self.outcome += f"; {action}"

    async def record_sent(self, raw: bytes, envelope: Envelope) -> None:
        """Remember whom a signed-in user wrote to."""
        self._raw, self.outcome = raw, "sent by a signed-in user"
        engine, envelope = self._service.engine, envelope._replace(user=self.user)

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
            sender, message_id = sender_and_id(self._raw)
            log.info(
                "%s client=%s user=%s id=%s from=%s message-id=%s bytes=%d ms=%.1f %s",
                self.verb or self._protocol,
                self._connection.client,
                ",".join(filter(USER_NAME.fullmatch, self._users[:_MOST_LOGGED_USERS])) or "-",
                self.queue_id if _QUEUE_ID.fullmatch(self.queue_id) else message_id,
                sender,
                message_id,
                self._connection.held,
                1_000 * (time.monotonic() - self._started),
                printable(self.outcome),
            )
        self._connection.release()
