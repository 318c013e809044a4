"""Each of Dovecot's ways to store mail, as the real one writes it."""

import gzip
import os
import random
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest
from dovecot import JUNK, LZ4, Dovecot, mail_crypt
from owners import SEEN, fresh
from support import BIN, HAM, PHISH, SPAM, mail, program, records, run, scores, sizes, spamnb, write

pytestmark = pytest.mark.server

LONG = mail("\n".join(random.Random(line).randbytes(30).hex() for line in range(3_000)))
NAMED = {"mail_crypt": "mail_crypt", "old mail_crypt": "mail_crypt", "sdbox": "sdbox", "mdbox": "mdbox"}


@pytest.fixture(scope="module")
def stores():
    """Gives the path of a store with 12 read ham and one unread spam in the inbox, and 12 spam in Junk."""

    @cache
    def store(kind):
        folder = Path(tempfile.mkdtemp(dir=parent))
        folder.chmod(0o755)
        settings = {"lz4": LZ4, "sdbox": "mail_location = sdbox:~/Maildir", "mdbox": "mail_location = mdbox:~/Maildir"}
        extra = settings.get(kind) or mail_crypt(folder, 1 if kind.startswith("old") else 2)
        with Dovecot(program("dovecot"), folder, extra=extra) as server, server.client("user0") as client:
            for raw in [*(path.read_bytes() for path in HAM[:11]), LONG]:
                client.append("INBOX", raw, [SEEN])
            client.append("INBOX", PHISH.read_bytes())
            client.multiappend(JUNK, [path.read_bytes() for path in SPAM[:12]])
        return folder / "mail/user0/Maildir"

    with tempfile.TemporaryDirectory() as parent:
        os.chmod(parent, 0o755)
        yield lambda kind: Path(shutil.copytree(store(kind), "Maildir"))


def test_lz4_is_read_from_a_folder_an_archive_and_a_pipe(stores, model, tmp_path):
    store = stores("lz4")
    (unread,) = (store / "new").iterdir()
    assert unread.read_bytes().startswith(b"Dovecot-LZ4")
    plain = sorted(scores(*HAM[:11], write(tmp_path / "long", LONG), PHISH, *SPAM[:12]))
    run("tar", "-czf", "store.tgz", store)
    assert sorted(scores(store)) == sorted(scores("store.tgz")) == plain
    assert scores(stdin=unread) == scores(PHISH)
    run(BIN / "spamnb-bogofilter", "-s", "-I", unread)
    assert "already learned" in spamnb("learn", "--spam", stdin=unread).out
    assert "Unlearned 1 message" in spamnb("unlearn", PHISH).out


def test_lz4_is_swept_and_learned_as_the_mail_that_it_holds(stores, model, tmp_path):
    store = stores("lz4")
    (packed,) = (path.read_bytes() for path in (store / "new").iterdir())
    assert "judged 1; moved 1" in spamnb("maildir", "sweep", store).out
    assert packed in [path.read_bytes() for path in store.glob(".C*/new/*")]
    spamnb("maildir", "train", store, "--trust-folders", "--model", "m")
    given = [*HAM[:11], write(tmp_path / "long", LONG), *SPAM[:12]]
    assert "Unlearned 24 messages" in spamnb("unlearn", *given, "--model", "m").out


def test_without_the_extra_lz4_waits_for_it(stores, model):
    store = stores("lz4")
    without = "import sys; sys.modules['lz4'] = None; from spamnb.cli.main import main; main()"
    for words in (["classify"], ["maildir", "train"], ["maildir", "sweep"]):
        assert "install 'spamnb[lz4]'" in run(sys.executable, "-c", without, *words, store, code=1).err
    assert sizes(model) == (60, 60)
    assert "judged 1; moved 1" in spamnb("maildir", "sweep", store).out


def test_a_damaged_lz4_file_gets_no_verdict(stores, model, tmp_path):
    whole = max((stores("lz4") / "cur").iterdir(), key=os.path.getsize).read_bytes()
    damaged = [whole[:-1], whole[:17], whole + b"\0", whole[:19] + b"\xff" * 9, whole[:23] + b"\xff" * len(whole)]
    for number, content in enumerate(damaged):
        write(tmp_path / f"damaged/{number}", content)
    done = spamnb("classify", "damaged", code=1)
    assert not done.out and done.err.count("it is damaged") == len(damaged)


@pytest.mark.parametrize("kind", NAMED)
def test_what_only_dovecot_can_read_is_refused_by_name(stores, model, kind):
    store = stores(kind)
    one = next(path for pattern in ("new/*", "**/u.1", "**/m.1") for path in store.glob(pattern))
    run("tar", "-czf", "store.tgz", store)
    before = sorted(store.rglob("*"))
    for words, piped in (
        (["learn", "--ham", store], b""),
        (["learn", "--ham"], one),
        (["train", store, SPAM[0]], b""),
        (["classify", "store.tgz"], b""),
        (["classify"], gzip.compress(one.read_bytes())),
        (["maildir", "train", store], b""),
        (["maildir", "sweep", store], b""),
    ):
        done = spamnb(*words, stdin=piped, code=1)
        assert NAMED[kind] in done.err and "IMAP" in done.err
        assert "classify" not in words or not done.out
        assert "maildir" not in words or len(done.err.splitlines()) < 10
    assert NAMED[kind] in run(BIN / "spamnb-bogofilter", "-n", "-I", one, code=3).err
    assert NAMED[kind] in spamnb("eval", "--ham", store, "--ham", HAM[0].parent, "--spam", SPAM[0].parent, code=1).err
    assert sizes(model) == (60, 60) and sorted(store.rglob("*")) == before


def test_a_folder_of_mdbox_does_not_pass_for_empty(stores, model):
    assert "mdbox" in spamnb("classify", stores("mdbox") / "mailboxes/INBOX", code=1).err


def test_no_sender_can_imitate_a_store(model, tmp_path):
    starts = [b"2 M1e C6b33f045\n\x01\x02N", b"CRYPTED\x03\x07\x02\0\0\0\x02", b"Dovecot-LZ4\r*\x9b\xc5\0\x01\0\0"]
    top = b"Return-Path: <ada@example.org>\n"
    sent = [top + start + b"\n" + fresh(PHISH) for start in starts] + [top + b"\n" + start for start in starts]
    sent.append((top + b"X-Padding: ").ljust(257, b"a") + b"ustar\x0000\n" + fresh(PHISH))
    for place in ("cur", ".Junk/cur", ".Junk/new"):
        (tmp_path / "Maildir" / place).mkdir(parents=True)
    for number, raw in enumerate(sent):
        write(tmp_path / f"Maildir/new/{number}", raw)
    assert len(records("classify", "Maildir")) == len(sent)
    assert f"judged {len(sent)};" in spamnb("maildir", "sweep", "Maildir").out
    for raw in (sent[-1], b"BZh91AY&SY and then what was typed"):
        assert len(scores(stdin=raw)) == 1
    assert len(scores("--input", "text", stdin=starts[0])) == 1


def test_other_bytes_that_are_no_mail_get_no_verdict(model, tmp_path):
    for place in ("cur", ".Junk/cur", ".Junk/new"):
        (tmp_path / "Maildir" / place).mkdir(parents=True)
    write(tmp_path / "Maildir/new/1", b"\x85\x02\x0c\x03\0" + random.Random(0).randbytes(900))
    for words in (["classify"], ["maildir", "sweep"]):
        assert "binary data" in spamnb(*words, "Maildir", code=1).err
    run("tar", "-cf", "mail.tar", PHISH)
    assert "--many" in spamnb("classify", stdin=tmp_path / "mail.tar", code=1).err
    assert scores(stdin=gzip.compress(PHISH.read_bytes())) == scores(PHISH)
