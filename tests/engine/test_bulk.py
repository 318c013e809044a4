"""Much mail takes other paths than one message does, and must come to the same results."""

import random
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from support import as_mbox, mail, scores, spamnb, write

from spamnb.bayes.counts import NO_COUNTS, Counts
from spamnb.engine import Engine
from spamnb.engine.training import accumulator
from spamnb.items import Item
from spamnb.store import sample
from spamnb.store.locations import open_store


def made_up(count, words, seed):
    chance = random.Random(seed)
    return [mail(" ".join(f"w{chance.randrange(60_000)}x" for _ in range(words))) for _ in range(count)]


def random_counts(chance, size, low):
    keys = np.unique(chance.integers(0, 1 << 17, size).astype(np.uint64) << np.uint64(47))
    frequency = chance.integers(low, 200, (2, len(keys)))
    return Counts(keys, frequency, frequency * 40_000_000)


def by_key(*changes):
    sums = Counter()
    for keys, *tables in changes:
        for place, row in enumerate(np.concatenate(tables, dtype=np.int64).tolist()):
            sums.update({(key, place): value for key, value in zip(keys.tolist(), row, strict=True)})
    return sums


def test_an_accumulator_adds_and_takes_away_exactly(monkeypatch):
    monkeypatch.setattr(accumulator, "_BUFFERED_KEYS", 20_000)
    monkeypatch.setattr(accumulator, "_BUFFERED_WORD_BYTES", 20)
    chance, running = np.random.default_rng(1), accumulator.Accumulator()
    changes = [random_counts(chance, 9_000, -200) for _ in range(10)]
    for number, change in enumerate(changes):
        running.add(change, b"lunch\nword%d\n" % (number // 2))
    counts, words = running.total()
    assert by_key(counts) == by_key(*changes) and (counts.keys[1:] > counts.keys[:-1]).all()
    assert sorted(words.split()) == [b"lunch", *(b"word%d" % number for number in range(5))]


@pytest.mark.parametrize("low", [0, -200])
@pytest.mark.parametrize("held", [0, 50_000])
def test_a_large_change_adds_up_and_holds_counts_at_zero(held, low):
    chance = np.random.default_rng(2)
    counts, change = random_counts(chance, held, 1) if held else NO_COUNTS, random_counts(chance, 90_000, low)
    after = counts.plus(change)
    assert by_key(after) == +by_key(counts, change)
    assert after.documents().all() and (after.keys[1:] > after.keys[:-1]).all()


def test_one_training_gives_the_model_that_write_batches_give():
    count = 3 * (sample.FITTED_A_CLASS + sample.SPARE_A_CLASS)
    ham, spam = (write(Path(name), as_mbox(made_up(size, 60, name))) for name, size in (("a", count), ("b", 300)))
    spamnb("train", ham, spam, "--model", "trained")
    engine = Engine.open("learned")
    engine._store.write_batch_keys = 1
    items = [Item("", raw, "ham") for raw in made_up(count, 60, "a")]
    engine.learn_many(items + [Item("", raw, "spam") for raw in made_up(300, 60, "b")], origin="training")
    trained, learned = (
        [line for line in Engine.open(name).admin.export_lines() if "trained_from" not in line][:-1]
        for name in ("trained", "learned")
    )
    assert trained == learned and len(trained) > 100_000


def test_a_batch_is_scored_as_its_messages_are_and_notices_damage():
    ham, spam = (write(Path(name), as_mbox(made_up(40, 1_500, name))) for name in "ab")
    spamnb("train", ham, spam, "--model", "m")
    messages = made_up(3, 1_500, "a") + made_up(20, 1_500, "new")
    box, engine = write(Path("box"), as_mbox(messages)), Engine.open("m")
    assert scores(box, "--model", "m") == [engine.classify(raw).log_odds for raw in messages]

    offset, size, _ = open_store("m").snapshot().contents.sections["features"]
    data = bytearray(Path("m").read_bytes())
    data[offset + size // 2] ^= 1
    write(Path("damaged"), data)
    assert "is damaged (a block of its features" in spamnb("classify", box, "--model", "damaged", code=1).err
