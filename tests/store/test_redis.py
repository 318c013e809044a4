"""What the Redis store must do beyond the suite for every store."""

import signal
import socket
import threading
from contextlib import contextmanager, suppress

import numpy as np
import pytest
import redis_server
from support import HAM, PHISH, SPAM, mail

from spamnb.engine import Engine, choose
from spamnb.errors import DamagedModelError, ModelError, UnreachableError
from spamnb.items import Envelope, Item
from spamnb.mail.email import Email
from spamnb.store import sample
from spamnb.store.export import export_lines
from spamnb.store.locations import open_store
from spamnb.store.model import Model
from spamnb.store.redis import snapshot as snapshots
from spamnb.store.redis.address import Address

MAIL = [Item("", path.read_bytes(), label) for pair in zip(HAM, SPAM, strict=False) for path, label in
        zip(pair, ("ham", "spam"), strict=True)][:60]  # fmt: skip
RAW = PHISH.read_bytes()


@pytest.fixture
def server():
    with redis_server.running() as running:
        yield running


def taught(url, items=MAIL, **options):
    engine = Engine.open(url, **options)
    engine.learn_many(items, origin="training")
    return engine


def trained(items):
    engine = Engine.in_memory(choose())
    engine.learn_many(items, origin="training")
    return engine._store.snapshot()


def lines(snapshot, *kinds):
    return [line for line in export_lines(snapshot) if line.startswith(kinds or "")]


class Relay:
    """Stands between spamnb and Redis, to count round trips or to lose the reply to a transaction."""

    def __init__(self, listener, port):
        self.url = f"redis://127.0.0.1:{listener.getsockname()[1]}?timeout=60"
        self.trips, self.loses_a_reply = 0, False
        self._listener, self._port, self._is_asked, self._is_committing = listener, port, False, False

    def serve(self):
        with suppress(OSError):
            while client := self._listener.accept()[0]:
                upstream = socket.create_connection(("127.0.0.1", self._port))
                for ends in ((client, upstream, True), (upstream, client, False)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, target, is_request):
        with source, suppress(OSError):
            while data := source.recv(1 << 20):
                if is_request:
                    self._is_committing = data.endswith(b"EXEC\r\n")
                elif self.loses_a_reply and self._is_committing:
                    # The replies that say QUEUED may come before the step is taken.
                    if b"*" not in data:
                        continue
                    self.loses_a_reply = False
                    break
                self.trips += is_request and not self._is_asked
                self._is_asked = is_request
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)


@contextmanager
def relayed(server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        relay = Relay(listener, server.port)
        threading.Thread(target=relay.serve, daemon=True).start()
        yield relay
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("user", ["", "nobody", "ada"])
def test_a_verdict_takes_two_round_trips_and_is_the_files(server, tmp_path, user):
    letter = mail("shall we have lunch at noon?")
    sent = b"From: bo@example.net\nTo: ada@example.org\n\nhello\n"
    with relayed(server) as relay:
        engines = taught(relay.url, users=relay.url), taught(tmp_path / "model", users=tmp_path)
        for engine in engines:
            engine.learn(Email(RAW, Envelope("ada")), "ham")
            engine.record_sent([Email(sent, Envelope(user="ada"))], user="ada")
            engine.record_sent([Email(sent)])
        for raw in (letter, RAW):
            relay.trips = 0
            on_redis, on_file = (engine.explain(Email(raw, Envelope(user=user))) for engine in engines)
            assert (relay.trips, on_redis) == (2, on_file)
    assert server.client.exists("spamnb:user:ada:ledger", "spamnb:user:ada:correspondents") == 2


def test_a_retry_after_a_lost_reply_counts_once(server):
    with relayed(server) as relay:
        engine = taught(relay.url, MAIL[1:])
        relay.loses_a_reply = True
        with pytest.raises(UnreachableError, match="safe to repeat"):
            engine.learn(MAIL[0].raw, "ham")
        assert not Engine.open(server.url).learn(MAIL[0].raw, "ham")
    assert lines(open_store(server.url).snapshot(), "feature") == lines(trained(MAIL), "feature")


def test_an_export_is_of_one_moment_while_others_learn_and_unlearn(server, monkeypatch):
    writer = taught(server.url, MAIL[:40])
    before, reader = lines(writer._store.snapshot()), open_store(server.url).snapshot()
    lessons = [*MAIL[40:], *(item._replace(label=label) for item in MAIL[:10] for label in ("spam", None))]
    pages = reader._pages

    def interrupted(table):
        for page in pages(table):
            yield page
            if lessons:
                writer.learn_many([lessons.pop(0)], maintain=False)

    monkeypatch.setattr(snapshots, "FIELDS_AT_ONCE", 200)
    monkeypatch.setattr(reader, "_pages", interrupted)
    assert lines(reader) == before and not lessons
    keys = writer._store.snapshot().counts().keys
    assert all(map(np.array_equal, reader.look_up(keys), trained(MAIL[:40]).look_up(keys)))


def test_a_reader_that_fell_too_far_behind_says_so(server):
    engine = taught(server.url, MAIL[1:])
    stale = engine._store.snapshot()
    engine.learn(MAIL[0].raw, "ham")
    undo_keys = server.client.keys("spamnb:undo:*")
    assert undo_keys and all(0 < server.client.ttl(key) <= 600 for key in undo_keys)
    server.client.delete(*undo_keys)
    with pytest.raises(ModelError, match="changed too much"):
        lines(stale)


def test_a_snapshot_never_mixes_two_models(server):
    store, (first, second, third) = open_store(server.url), (trained(MAIL[at : at + 20]) for at in (0, 20, 40))
    assert store.admin.replace(lambda: first) == []
    old, keys = store.snapshot(), first.counts().keys
    assert store.admin.replace(lambda: second) == [f"{server.name}?prefix=spamnb:bak"]
    assert all(map(np.array_equal, old.look_up(keys), first.look_up(keys))) and lines(old) == lines(first)
    backups = store.admin.replace(lambda: third)
    assert [lines(open_store(name).snapshot()) for name in backups] == [lines(second), lines(first)]
    with pytest.raises(ModelError, match="was replaced"):
        old.look_up(keys)
    # This backup holds nothing that the next one lacks.
    store.admin.replace(lambda: third)
    assert len(store.admin.replace(lambda: third)) == 1 and not server.client.keys("spamnb:new:*")


def test_a_writer_that_lost_its_turn_overwrites_no_lesson(server):
    engine = taught(server.url, MAIL[1:])

    def overtaken():
        server.client.delete("spamnb:lock")
        Engine.open(server.url).learn(MAIL[0].raw, "ham")
        return trained(MAIL[:4])

    with pytest.raises(ModelError, match="not replaced"):
        engine._store.admin.replace(overtaken)
    assert engine.admin.sizes() == (30, 30) and not server.client.keys("spamnb:new:*")


def test_the_sample_is_trimmed_and_unlearned_words_go(server, monkeypatch):
    monkeypatch.setattr(sample, "FITTED_A_CLASS", 3)
    monkeypatch.setattr(sample, "SPARE_A_CLASS", 1)
    engine = Engine.open(server.url)
    for item in MAIL[:20]:
        engine.learn_many([item], maintain=False)
    assert sorted(server.client.hkeys("spamnb:sample")) == list(trained(MAIL[:20]).sample())
    for label, is_stored in (("ham", True), (None, False)):
        engine.learn(mail("zanzibarish"), label)
        assert (b"zanzibarish" in server.client.hvals("spamnb:words")) == is_stored
    assert not engine._store.admin.check().damage


def test_a_transaction_is_one_step_or_none(server):
    engine = Engine.open(server.url)
    with engine.transaction() as trial:
        trial.learn_many(MAIL[:10], origin="training")
    with suppress(KeyError), engine.transaction() as trial:
        trial.learn_many(MAIL[10:20])
        raise KeyError
    assert lines(engine._store.snapshot()) == lines(trained(MAIL[:10]))
    with engine.transaction() as trial:
        trial._store.admin.replace(lambda: Model.of(trained(MAIL[4:16])))
    assert lines(engine._store.snapshot()) == lines(trained(MAIL[4:16])) and not engine._store.admin.check().damage


@pytest.mark.parametrize("part", ["counts", "version", "head"])
def test_an_evicted_key_is_damage_and_not_an_empty_model(server, part):
    taught(server.url)
    server.client.delete(f"spamnb:{part}")
    with pytest.raises(DamagedModelError, match="may have evicted"):
        Engine.open(server.url).learn(RAW, "spam")
    with pytest.raises(ModelError):
        Engine.open(server.url).classify(RAW)


def test_a_full_redis_refuses_a_change_whole(server):
    engine = taught(server.url, MAIL[:20])
    before = lines(engine._store.snapshot())
    server.client.config_set("maxmemory", server.client.info()["used_memory"] + 100_000)
    with pytest.raises(ModelError, match="maxmemory"):
        engine._store.admin.replace(lambda: trained(MAIL))
    server.client.config_set("maxmemory", 1)
    with pytest.raises(ModelError, match="maxmemory"):
        engine.learn(RAW, "spam")
    assert lines(engine._store.snapshot()) == before and engine.classify(RAW)


def test_after_a_timeout_the_next_messages_do_not_wait(server, monkeypatch):
    taught(server.url)
    engine = Engine.open(f"{server.name}?timeout=1")
    server.process.send_signal(signal.SIGSTOP)
    with pytest.raises(UnreachableError, match="Timeout"):
        engine.classify(RAW)
    next_try = engine._store._server._next_try
    server.process.send_signal(signal.SIGCONT)
    monkeypatch.setattr("time.monotonic", lambda: next_try - 0.5)
    with pytest.raises(UnreachableError):
        engine.classify(RAW)
    monkeypatch.setattr("time.monotonic", lambda: next_try + 0.1)
    assert engine.classify(RAW) == Engine.open(server.url).classify(RAW)


@pytest.mark.parametrize(
    ("url", "location"),
    [
        (" REDIS://Host ", "redis://host:6379/0"),
        ("redis://ada:s%2F3c@ret@[::1]:7/2/?prefix=a+b&timeout=.5", "redis://ada@[::1]:7/2?prefix=a+b"),
        ("rediss://h?db=3&ca_file=/a b&password_file=/p", "rediss://h:6379/3?ca_file=/a%20b"),
        ("unix://:s3cret@/run/r.sock?db=1", "redis+unix:///run/r.sock?db=1"),
    ],
)
def test_a_location_is_the_url_without_its_password(url, location):
    address = Address.parse(url)
    assert address.location() == location and Address.parse(address.private_location()) == address


@pytest.mark.parametrize(
    "url",
    [
        *("redis://:s3cret/x@h", "redis://:12/s3cret@h", "redis://:s3cret#@h", "redis://u:1?s3cret@h"),
        *("redis://:s3cret@h/one", "redis://:s3cret@", "memcached://:s3cret@h", "redis://h?password=s3cret"),
        *("redis://:s3cret@h?timeout=0", "redis://:s3cret@h?prefix=a*", "redis://:s3cret@h?ca_file=x"),
    ],
)
def test_a_bad_url_is_refused_without_quoting_it(url):
    with pytest.raises(ModelError) as refusal:
        open_store(url)
    assert "URL" in str(refusal.value) and "s3cret" not in str(refusal.value)
