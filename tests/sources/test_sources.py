import bz2
import gzip
import io
import lzma
import os
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
from support import HAM, SAMPLE, SPAM, as_mbox, mail, records, run, scores, sizes, spamnb, write

from spamnb.items import Item
from spamnb.mail.canonical import canonical
from spamnb.sources.reader import read
from spamnb.sources.request import Source, TableOptions

ENVELOPE = b"From ada@example.org Mon Jan  1 10:00:00 2024\n"
MESSAGES = [path.read_bytes() for path in HAM[:20] + SPAM[:20]] + [mail("From here\n>From there\n" + "pad\n" * 200_000)]


def archive(kind, files):
    data = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as packed:
            for name, content in files.items():
                packed.writestr(name, content)
    else:
        with tarfile.open(fileobj=data, mode=f"w:{kind}") as packed:
            for name, content in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(content)
                packed.addfile(member, io.BytesIO(content))
    return data.getvalue()


def numbered(pattern, change=bytes):
    return {pattern.format(n + 1): change(message) for n, message in enumerate(MESSAGES)}


MBOX = as_mbox(MESSAGES)
MAILDIR = numbered("cur/{:03}.host.md:2,S") | {
    "tmp/1.host": MESSAGES[0],
    "dovecot.index": b"\0",
    "dovecot-uidlist": b"3",
}
FORMS = {
    "Maildir": MAILDIR,
    "MH": numbered("{}") | {".mh_sequences": b"unseen: 1", ",9": MESSAGES[0]},
    "Apple Mail": numbered("{:03}.emlx", lambda message: b"%-10d\n%s<plist/>" % (len(message), message)),
    "Thunderbird": {"Inbox": MBOX, "Inbox.msf": b"// mork", ".DS_Store": b"\0", "cmds": b"mv a b"},
    "CRLF mbox": {"mail": MBOX.replace(b"\n", b"\r\n")},
    "gzip": {"mail.mbox.gz": gzip.compress(MBOX)},
    "bzip2": {"mail": bz2.compress(MBOX)},
    "xz": {"mail.xz": lzma.compress(MBOX)},
    "zip": {"mail.zip": archive("zip", numbered("a/{}.eml") | {"__MACOSX/a/x": b"x"})},
    "tar": {"mail.tgz": archive("gz", {f"Maildir/{name}": content for name, content in MAILDIR.items()})},
    "mbox in zip in tar": {"mail.tar": archive("", {"mail.zip": archive("zip", {"Inbox": MBOX})})},
}


def found(path, label=None):
    return list(read([Source(str(path), label)], TableOptions(), labelled=bool(label)))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_scores(model, classifier, tmp_path, form):
    for name, content in FORMS[form].items():
        write(tmp_path / "mail" / name, content)
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    assert scores("mail") == [classifier.classify(message).log_odds for message in MESSAGES]
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_source_says_which_message(model, tmp_path):
    write(tmp_path / "a.zip", archive("zip", {"box": as_mbox(MESSAGES[:2])}))
    assert [record["source"] for record in records("classify", "a.zip")] == ["a.zip/box#1", "a.zip/box#2"]


@pytest.mark.parametrize("line", ["From Russia with love\nYear: 1963", "From here on", ENVELOPE.decode() + "she wrote"])
def test_an_unquoted_from_line_does_not_split_an_mbox(tmp_path, line):
    first = mail(f"one\n\n{line}")
    items = found(write(tmp_path / "box", ENVELOPE + first + b"\nFrom - \n" + mail("two")))
    assert [canonical(item.raw) for item in items] == [first.strip(), mail("two").strip()]


@pytest.mark.parametrize(("error", "count"), [(0, 2), (7, 3), (10**6, 3)])
def test_only_a_true_content_length_joins_a_quoted_message(tmp_path, error, count):
    body = b"quoted:\n\n" + ENVELOPE + mail("inner")
    outer = mail(body, headers=f"Content-Length: {len(body) + 1 + error}\n")
    assert len(found(write(tmp_path / "box", ENVELOPE + outer + b"\n" + ENVELOPE + mail("two")))) == count


@pytest.mark.parametrize("name", ["one.eml", "Maildir/cur/1.host", "mh/1"])
def test_some_files_are_always_one_message(model, tmp_path, name):
    for other in ("Maildir/new/.keep", "mh/.mh_sequences"):
        write(tmp_path / other, "")
    content = ENVELOPE + mail(b"quoted:\n\n" + ENVELOPE + mail("inner"))
    write(tmp_path / name, content)
    assert len(scores(Path(name).parts[0])) == len(scores(stdin=content)) == 1


def test_deleted_and_gmail_spam_are_left_out(tmp_path):
    marks = ["X-Mozilla-Status: 0001", "X-Mozilla-Status: 0009", "X-Gmail-Labels: Unread,Spam"]
    box = write(tmp_path / "box", as_mbox(mail("hi", headers=f"{mark}\n") for mark in marks))
    assert [isinstance(item, Item) for item in found(box, "ham")] == [True, False, False]
    assert [isinstance(item, Item) for item in found(box)] == [True, False, True]


@pytest.mark.parametrize("spam_path", ["Maildir/.Junk", "Maildir/.Bad", "elsewhere"])
def test_spam_inside_the_ham_path_is_not_ham(tmp_path, spam_path):
    for folder, paths in (("Maildir", HAM[:12]), ("Maildir/.Junk", SPAM[:5]), (spam_path, SPAM[:15])):
        (tmp_path / folder / "new").mkdir(parents=True, exist_ok=True)
        for path in paths:
            write(tmp_path / folder / "cur" / path.stem, path.read_bytes())
    write(tmp_path / "Maildir/.Old/Junk", as_mbox([SPAM[20].read_bytes()]))
    done = spamnb("train", "Maildir", spam_path, "--model", "m")
    assert sizes("m") == (12, 15)
    assert "both labels" not in done.err


def test_one_folder_or_archive_with_ham_and_spam_is_enough(sample_model):
    spamnb("train", shutil.make_archive("corpus", "zip", SAMPLE.parent, SAMPLE.name), "--model", "m")
    assert scores(SAMPLE, "--model", "m") == scores(SAMPLE, "--model", sample_model)


def test_links_and_pipes_in_a_folder_do_not_hang(model, tmp_path):
    write(tmp_path / "mail/a.eml", MESSAGES[0])
    os.symlink(".", "mail/loop")
    os.mkfifo("mail/pipe")
    assert len(scores("mail")) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (gzip.compress(MBOX)[:5_000], "damaged"),
        (gzip.compress(bytes(10**6)) * 500, "binary data"),
        (gzip.compress(b"a" * 10**6) * 500, "over the limit"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(b"a")))), "nested over the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause_and_stops_nothing_else(model, tmp_path, content, cause):
    write(tmp_path / "bad", content)
    done = spamnb("classify", "bad", HAM[0], code=1)
    assert cause in done.err
    assert str(HAM[0]) in done.out
    assert cause in spamnb("train", "--ham", "bad", "--ham", SAMPLE / "ham", "--spam", SAMPLE / "spam").err
    assert sizes(model) == (60, 60)


def test_no_file_that_spamnb_writes_is_taken_for_mail(model, tmp_path):
    kept = ["", ".bak", ".bak.1", ".damaged", ".damaged.2", ".history.sqlite", ".imap-ada@example.org.sqlite"]
    unfinished = [".lock", ".maintenance.lock", ".tmp", ".folding.tmp", ".bak.tmp", ".damaged.2.tmp"]
    unfinished += [".history.sqlite-journal", ".maildir-0a1b.sqlite.tmp", ".maildir-0a1b.sqlite.lock"]
    for suffix in kept + unfinished:
        write(tmp_path / f"mail/model.joblib{suffix}", "Damaged or cut short, it may hold anything.")
    write(tmp_path / "mail/parcel.damaged", MESSAGES[0])
    assert [record["source"] for record in records("classify", "mail")] == ["mail/parcel.damaged"]


@pytest.mark.parametrize("given", ["sorted", "sorted.tar"])
def test_ham_inside_a_spam_path_is_not_learned_as_spam(tmp_path, given):
    write(tmp_path / "sorted/ham/1", HAM[1].read_bytes())
    write(tmp_path / "sorted/spam/1", SPAM[0].read_bytes())
    run("tar", "-cf", "sorted.tar", "sorted")
    assert "given as spam holds ham" in spamnb("train", HAM[0], given, "--model", "m").err
    assert "not used as spam" in spamnb("learn", "--spam", given, "--model", "m").out
    assert sizes("m") == (1, 1)
