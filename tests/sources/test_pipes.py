import gzip
import os
import select
import shutil
import subprocess
from contextlib import suppress

import pytest
from support import BIN, HAM, PHISH, SAMPLE, SPAM, as_mbox, records, scores, sizes, spamnb, wait_until, write

MBOX = as_mbox(path.read_bytes() for path in SPAM[:5])
TABLE = b"id,text,label\n7,Lunch at noon?,ham\n8,Win cash now,spam\n9,Claim your prize,spam\n"
LINES = b'{"text": "Win cash now"}\n{"text": "Claim your prize"}\n'
NAMES = b"".join(bytes(path) + b"\n" for path in SPAM[:5])


@pytest.mark.parametrize(
    ("piped", "remedy", "messages"),
    [
        (MBOX, "--many", 5),
        (gzip.compress(MBOX), "--many", 5),
        (LINES, "--many", 2),
        (b"id;text\n1;Win cash now\n2;Claim your prize\n", "--many", 2),
        (NAMES, "--files-from -", 5),
        (NAMES.replace(b"\n", b"\0"), "--files-from -", 5),
    ],
    ids=["mbox", "gzip", "JSON Lines", "CSV", "names", "names with NUL"],
)
def test_many_messages_are_never_learned_as_one(piped, remedy, messages):
    assert remedy in spamnb("learn", "--spam", "--model", "m", stdin=piped, code=1).err
    assert not os.path.exists("m")
    spamnb("learn", "--spam", "--model", "m", *remedy.split(), stdin=piped)
    assert sizes("m") == (0, messages)
    assert f"Unlearned {messages} " in spamnb("unlearn", "--model", "m", *remedy.split(), stdin=piped).out


def test_one_message_may_quote_an_mbox_or_name_a_file():
    spamnb("learn", "--spam", "--model", "m", stdin=as_mbox([SPAM[9].read_bytes()]))
    spamnb("learn", "--spam", "--model", "m", "--input", "mail", stdin=MBOX)
    spamnb("learn", "--spam", "--model", "m", "--input", "text", stdin=NAMES)
    assert sizes("m") == (0, 3)


def test_no_sender_can_split_their_mail_or_spare_it_a_verdict(model):
    done = spamnb("classify", stdin=MBOX)
    assert len(done.out.splitlines()) == 1
    assert "--many" in done.err
    assert spamnb("filter", stdin=MBOX).out.count("X-Spamnb:") == 1
    assert scores("--many", stdin=MBOX) == scores(*SPAM[:5])
    assert scores("--many", stdin=SPAM[0]) == scores(SPAM[0])


def test_a_piped_table_needs_no_flag_where_one_message_makes_no_sense(model):
    spamnb("train", "-", "--model", "m", stdin=TABLE)
    assert sizes("m") == (1, 2)
    assert len(scores("--text-column", "text", stdin=TABLE)) == 3


@pytest.mark.parametrize(
    ("end", "encoding"), [("\n\n", "utf-8"), ("\r\n", "utf-8-sig"), ("\0", "utf-8"), ("\r\n", "utf-16")]
)
def test_files_from_a_list(model, tmp_path, end, encoding):
    names = ["a b.eml", " é", "-", *["two\nlines"] * (end == "\0")]
    for name, path in zip(names, SPAM, strict=False):
        write(tmp_path / name, path.read_bytes())
    write(tmp_path / "list", "".join(name + end for name in names).encode(encoding))
    assert scores(HAM[0], "--files-from", "list") == scores(HAM[0], *SPAM[: len(names)])


def test_what_find_lists_of_a_maildir_is_read_as_the_maildir_is(model, tmp_path):
    for name in ("cur/1.host.pdf", "new/2.host", "tmp/3.host", "dovecot.index"):
        write(tmp_path / "Maildir" / name, SPAM[0].read_bytes())
    found = "".join(f"{path}\n" for path in [tmp_path / "Maildir", *sorted((tmp_path / "Maildir").rglob("*"))])
    assert records("classify", "--files-from", "-", stdin=found.encode()) == records("classify", tmp_path / "Maildir")


def test_a_listed_file_that_has_gone_is_named_and_the_rest_are_learned():
    done = spamnb("learn", "--spam", "--model", "m", "--files-from", "-", stdin=NAMES + b"gone.eml\n", code=1)
    assert "gone.eml" in done.err
    assert sizes("m") == (0, 5)


def test_spaces_after_a_listed_name_are_no_part_of_it(model):
    assert scores("--files-from", "-", stdin=NAMES.replace(b"\n", b" \n")) == scores(*SPAM[:5])


def test_an_empty_list_is_no_error_but_a_message_is_no_list():
    spamnb("learn", "--spam", "--model", "m", "--files-from", "-")
    assert "none of the files" in spamnb("learn", "--spam", "--model", "m", "--files-from", SPAM[0], code=1).err
    assert not os.path.exists("m")


def test_learn_takes_labels_from_a_table_or_folder(tmp_path):
    write(tmp_path / "spam.csv", TABLE)
    assert "1 new message as ham and 2 as spam" in spamnb("learn", "spam.csv", "--model", "m").out
    assert (
        "Changed 1 message from ham to spam"
        in spamnb("learn", "--model", "m", stdin=TABLE.replace(b"ham", b"spam")).out
    )
    for label in ("ham", "spam"):
        shutil.copytree(SAMPLE / label, tmp_path / "sorted" / label)
    spamnb("learn", "sorted", "--model", "m")
    assert sizes("m") == (len(HAM), len(SPAM) + 3)


@pytest.mark.parametrize("words", [[SPAM[0]], [SAMPLE / "spam"], []])
def test_learn_still_asks_what_unlabelled_mail_is(words):
    assert "--spam or --ham" in spamnb("learn", *words, "--model", "m", stdin=SPAM[0], code=2).err
    assert not os.path.exists("m")


def fed_slowly(program, *words, stdin):
    """The output of a command whose input is a non-blocking pipe, which runs dry after its first bytes."""
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    os.write(writing, stdin[:10])
    with subprocess.Popen([BIN / program, *words], stdin=reading, stdout=subprocess.PIPE) as process:
        wait_until(lambda: not select.select([reading], [], [], 0)[0])
        os.close(reading)
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.5)
        with open(writing, "wb") as pipe:
            pipe.write(stdin[10:])
        return process.stdout.read().decode()


def test_a_non_blocking_pipe_is_read_to_its_end(model):
    fed_slowly("spamnb", "learn", "--spam", stdin=PHISH.read_bytes())
    assert "1 already learned" in spamnb("learn", "--spam", PHISH).out
    assert len(fed_slowly("spamnb", "classify", "--files-from", "-", stdin=NAMES).splitlines()) == 5
    assert fed_slowly("spamnb-bogofilter", "-T", "-b", stdin=NAMES).count(" S ") == 5
    fed_slowly("spamnb", "import", "--model", "copy", stdin=spamnb("export").stdout)
    assert sizes("copy") == (60, 61)


def test_explain_names_an_input_that_holds_no_message(model):
    assert "found no message in standard input" in spamnb("explain", "--many", code=1).err
