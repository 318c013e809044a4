"""Damaged and random bytes, thrown at the readers and at `filter`."""

import gzip
import random

import pytest
from support import HAM, SPAM, as_mbox, spamnb, unstamped
from test_sources import archive
from test_tables import table

from spamnb.errors import LimitError
from spamnb.items import Item
from spamnb.sources import mbox
from spamnb.sources.reader import read
from spamnb.sources.request import Source, TableOptions

MAIL = [path.read_bytes() for path in HAM + SPAM]
FRAGMENTS = (
    b'\n|\r|\r\n|\n\n|\0|\xff\xfe|\xed\xa0\x80|\x1b$B|--|"|;|,|\t|=|=?utf-8?b?|=?x?q?=?=|?=|<|<!--|<style>|&#xd800;'
    b"|\nFrom |\nContent-Type: multipart/mixed; boundary=|\nContent-Type: message/delivery-status\n|; charset=utf-7"
    b"|; name*0*=a'|\nContent-Transfer-Encoding: base64\n|\nContent-Transfer-Encoding: uuencode\n|<a href=//[>"
    b"| style='color:rgb("
).split(b"|")


def mutated(chance, data):
    if chance.random() < 0.1:
        return chance.randbytes(chance.randrange(300))
    for _ in range(chance.randint(1, 12)):
        at = chance.randint(0, len(data))
        new = chance.choice(
            [chance.choice(FRAGMENTS), chance.choice(FRAGMENTS), chance.randbytes(3), data[at // 2 : at]]
        )
        data = data[:at] + new + data[at + chance.choice([0, 0, 1, 30]) :]
    return data


@pytest.mark.parametrize("seed", range(4))
def test_any_message_gets_a_verdict_or_meets_a_limit(classifier, seed):
    chance = random.Random(seed)
    for _ in range(400):
        try:
            assert 0 <= classifier.explain(mutated(chance, chance.choice(MAIL))).verdict.probability <= 1
        except LimitError as error:
            assert "limit" in str(error)


def test_filter_loses_no_byte(model):
    chance = random.Random(0)
    for _ in range(25):
        raw = mutated(chance, chance.choice(MAIL))
        done = spamnb("filter", stdin=raw)
        assert (unstamped(done.stdout), done.err) == (raw, "")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("box", as_mbox(MAIL[:3])),
        ("a.csv", table().encode()),
        ("a.emlx", b"99\n" + MAIL[0]),
        ("a.gz", gzip.compress(as_mbox(MAIL[:3]), mtime=0)),
        ("a.zip", archive("zip", {"a.eml": MAIL[0], "b.eml": MAIL[1]})),
        ("a.tar", archive("", {"a.eml": MAIL[0], "b.eml": MAIL[1]})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_no_exception_escapes_a_reader(tmp_path, name, content):
    chance = random.Random(0)
    for _ in range(200):
        (tmp_path / name).write_bytes(mutated(chance, content))
        for result in read([Source(name, "spam")], TableOptions(), labelled=True):
            # The reader turns any exception into a reason; in our own parsers, one is a bug.
            assert isinstance(result, Item) or name.endswith((".gz", ".zip", ".tar")) or "damaged" not in result.reason


def test_the_pieces_of_an_mbox_are_the_whole_file(tmp_path):
    chance = random.Random(0)
    for _ in range(30):
        data = as_mbox(mutated(chance, message) for message in chance.choices(MAIL, k=250))
        (tmp_path / "box").write_bytes(data)
        with open("box", "rb") as stream:
            assert b"".join(mbox.split(stream.read(chance.randrange(99, 99_999)), stream)) == data
