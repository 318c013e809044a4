"""One suite for every store."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from stores import KINDS
from support import HAM, SPAM

from spamnb.bayes.calibration import Calibration
from spamnb.bayes.counts import Counts
from spamnb.engine import Engine, choose
from spamnb.errors import MissingModelError
from spamnb.items import Item
from spamnb.store.export import export_lines
from spamnb.store.interface import Change
from spamnb.store.ledger import Entry
from spamnb.store.metadata import Metadata
from spamnb.store.model import Model

METADATA = Metadata(choose())
# Digests may end in zero bytes, and keys may use every bit.
ONE, TWO, THREE = b"a" * 15 + b"\0", b"a" * 16, b"\xff" * 16
KEYS = np.array([1 << 12, 2 << 12, 1 << 62, (1 << 64) - (1 << 12)], np.uint64)
AS_HAM, AS_SPAM = Entry("ham"), Entry("spam")
MAIL = [Item("", path.read_bytes(), label) for label, paths in (("ham", HAM), ("spam", SPAM)) for path in paths[:15]]


@pytest.fixture(params=KINDS)
def connect(request):
    """Each call gives another handle on one empty store."""
    with KINDS[request.param](request) as opener:
        yield opener


def lesson(digest, old, new, places, share=10):
    signs = np.array([[bool(new and new.label == c) - bool(old and old.label == c)] for c in ("ham", "spam")])
    frequency = signs.repeat(len(places), axis=1)
    sample = {digest: KEYS[places]} if new else {}
    return Change(
        METADATA, {digest: old}, {digest: new}, Counts(KEYS[places], frequency, share * frequency), b"", sample
    )


def learned(store):
    return [line for line in export_lines(store.snapshot()) if line.startswith(("feature", "message", "sample"))]


def test_an_empty_store_holds_no_model(connect):
    assert not connect().exists()
    with pytest.raises(MissingModelError):
        connect().snapshot()


def test_a_change_moves_counts_ledger_and_totals_together(connect):
    writer, reader = connect(), connect()
    assert writer.apply(lesson(ONE, None, AS_HAM, [0, 2]))
    assert reader.snapshot() is reader.snapshot()
    assert writer.apply(lesson(TWO, None, AS_SPAM, [0, 3], share=7))
    model = reader.snapshot()
    counts = model.look_up(KEYS)
    assert counts.document_frequency.tolist() == [[1, 0, 1, 0], [1, 0, 0, 1]]
    assert counts.weighted_count.tolist() == [[10, 0, 10, 0], [7, 0, 0, 7]]
    assert model.entries([THREE, TWO, ONE]) == [None, AS_SPAM, AS_HAM]
    assert [table.tolist() for table in model.totals] == [
        [1, 1],
        [1, 1, 0, 0, 0, 0, 1],
        [[10, 10, 0, 0, 0, 0, 0], [7, 0, 0, 0, 0, 0, 7]],
    ]
    assert model.counts().keys.tolist() == KEYS[[0, 2, 3]].tolist()
    assert model.ledger().as_dict() == {ONE: AS_HAM, TWO: AS_SPAM}
    assert {digest: keys.tolist() for digest, keys in model.sample().items()} == {
        ONE: KEYS[[0, 2]].tolist(),
        TWO: KEYS[[0, 3]].tolist(),
    }
    assert model.metadata == METADATA._replace(lessons_since_fit=2)


def test_a_change_that_another_writer_overtook_is_refused_whole(connect):
    store = connect()
    store.apply(lesson(ONE, None, AS_HAM, [0]))
    before = learned(store)
    assert not store.apply(lesson(ONE, None, AS_SPAM, [1]))
    assert not store.apply(lesson(TWO, None, AS_HAM, [1])._replace(metadata=Metadata(choose(algorithm="bernoulli"))))
    assert not store.apply(lesson(TWO, None, AS_HAM, [1])._replace(metadata=Metadata(choose(features="words"))))
    assert learned(connect()) == before


def test_approximate_unlearning_leaves_nothing_below_zero_or_in_an_empty_class(connect):
    store = connect()
    for change in (
        lesson(ONE, None, AS_HAM, [0, 1]),
        lesson(TWO, None, AS_HAM, [0]),
        lesson(THREE, None, AS_SPAM, [0]),
    ):
        store.apply(change)
    store.apply(lesson(TWO, AS_HAM, None, [0, 2], share=99))
    assert store.snapshot().look_up(KEYS).weighted_count.tolist() == [[1, 10, 0, 0], [10, 0, 0, 0]]
    store.apply(lesson(ONE, AS_HAM, None, [0]))
    model = connect().snapshot()
    assert (model.counts().document_frequency.tolist(), list(model.sample())) == ([[0], [1]], [THREE])
    assert (model.totals.vocabulary.sum(), model.totals.weighted_count.sum(axis=1).tolist()) == (1, [0, 10])


def test_a_calibration_covers_only_the_lessons_that_it_saw(connect):
    store = connect()
    store.apply(lesson(ONE, None, AS_HAM, [0]))
    seen = store.snapshot().metadata
    store.apply(lesson(TWO, None, AS_SPAM, [1]))
    assert store.apply(Change(seen, calibration=Calibration(2.0, -1.0)))
    assert not store.apply(Change(seen, calibration=Calibration(3.0, -1.0)))
    assert connect().snapshot().metadata == seen._replace(calibration=Calibration(2.0, -1.0), lessons_since_fit=1)


def test_a_replaced_model_is_seen_whole(connect):
    trained, store, reader = Engine.in_memory(choose(stop_words=["the"])), connect(), connect()
    trained.learn_many(MAIL, origin="training")
    store.apply(lesson(ONE, None, AS_HAM, [0]))
    before = learned(reader)
    assert store.admin.replace(lambda: None) == [] and learned(reader) == before
    store.admin.replace(trained._store.snapshot)
    assert list(export_lines(reader.snapshot())) == list(export_lines(trained._store.snapshot()))
    assert all(map(np.array_equal, reader.snapshot().totals, Model.of(trained._store.snapshot()).totals))


def test_writers_that_overlap_count_each_message_once(connect):
    def learn(start):
        engine = Engine(connect())
        batches = (MAIL[place : place + 4] for place in range(start, len(MAIL), 3))
        return sum(engine.learn_many(batch, origin="training").learned.total() for batch in batches)

    with ThreadPoolExecutor(3) as pool:
        assert sum(pool.map(learn, range(3))) == len(MAIL)
    fresh = Engine.in_memory(choose())
    fresh.learn_many(MAIL, origin="training")
    assert learned(connect()) == learned(fresh._store)
    connect().admin.compact()
    assert learned(connect()) == learned(fresh._store)


def test_correspondents_are_known_before_and_after_compaction(connect):
    store = connect()
    for digest in (ONE, THREE):
        store.apply(Change(METADATA, correspondents=frozenset([digest])))
    assert connect().snapshot().has_correspondents([THREE, TWO, ONE]) == [True, False, True]
    store.admin.compact()
    assert Model.of(connect().snapshot()).has_correspondents([THREE, TWO, ONE]) == [True, False, True]
    assert not connect().admin.check().damage
