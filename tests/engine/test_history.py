import re
import sqlite3
import stat
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing

import pytest
from support import HAM, PHISH, SPAM, mail, records, spamnb, unstamped, write

from spamnb.engine import Engine
from spamnb.history import HistorySettings
from spamnb.history import database as module
from spamnb.mail.email import Email
from spamnb.verdict import Verdict

CAUGHT = Verdict("spam", 0.999, 7)


def open_history(model, wait_seconds=0.25):
    def note(error):
        assert error is None

    return module.History(Engine.open(model).admin.companion, HistorySettings(90, wait_seconds), pytest.fail, note)


@pytest.fixture
def history(model):
    return open_history(model)


def age(history, days):
    with closing(sqlite3.connect(history.path)) as database, database:
        database.execute("UPDATE events SET time = time - ?", [days * 86_400])


def test_filter_and_learn_record_on_request_and_privately(model, history):
    model.chmod(0o644)
    spamnb("filter", stdin=PHISH)
    spamnb("learn", "--spam", HAM[1])
    assert not history.path.exists()
    hostile = mail("hi", subject="=?utf-8?q?Gr=C3=BC=C3=9Fe=1B[2J=0Aforged_line?=")
    for raw in (PHISH, hostile):
        spamnb("filter", "--history", stdin=raw)
    spamnb("learn", "--history", "--ham", PHISH, HAM[0])
    assert stat.S_IMODE(history.path.stat().st_mode) == 0o600
    first, _, lesson = records("history")
    assert (first["verdict"], first["sender"], first["via"]) == ("spam", "notice@parcel-depot.example", "filter")
    assert (lesson["label"], lesson["message"], "verdict" in lesson) == ("ham", first["message"], False)
    (line,) = spamnb("history", "GRÜSSE", "ada@").out.splitlines()
    assert "Grüße\\x1b[2J forged line" in line
    assert records("history", "--limit", "1") == [lesson]
    spamnb("history", "--clear")
    assert records("history") == []


def test_it_can_be_switched_off(history, tmp_path):
    write(tmp_path / ".config/spamnb/config.toml", "history_days = 0")
    spamnb("filter", "--history", stdin=PHISH)
    assert not history.path.exists()
    for command in ("history", "stats"):
        assert "history_days = 0" in spamnb(command).err


@pytest.mark.parametrize("trouble", ["damaged", "locked", "a folder"])
def test_a_failure_to_write_holds_up_no_mail(history, trouble):
    history.verdict(Email(mail("first")), CAUGHT)
    with closing(sqlite3.connect(history.path)) as other:
        if trouble == "locked":
            other.execute("BEGIN EXCLUSIVE")
        else:
            history.clear()
            history.path.mkdir() if trouble == "a folder" else history.path.write_bytes(b"rubbish" * 999)
        done = spamnb("filter", "--history", "--on-error", "defer", stdin=PHISH)
    assert "X-Spamnb: spam" in done.out and unstamped(done.stdout) == PHISH.read_bytes()
    assert "history could not be written" in done.err


def test_it_is_bounded_in_age_and_size(history, monkeypatch):
    history.verdict(Email(mail("", subject="long forgotten")), CAUGHT)
    age(history, 91)
    assert history.rows() == []
    monkeypatch.setattr(module, "MOST_ROWS", 3)
    history.verdict(Email(mail("", subject="new")), CAUGHT)
    assert b"long forgotten" not in history.path.read_bytes()
    for number in range(5):
        history.verdict(Email(mail("", subject=str(number) * 5_000)), CAUGHT)
    assert [row.subject for row in history.rows()] == [digit * 200 for digit in "234"]


def write_rows(model):
    history = open_history(model, wait_seconds=60)
    for number in range(50):
        history.verdict(Email(mail(f"{number}")), CAUGHT)


def test_processes_write_at_once(model, history):
    with ProcessPoolExecutor(4) as pool:
        list(pool.map(write_rows, [model] * 4))
    assert len(history.rows()) == 200


def test_stats_by_week(history):
    caught, wrongly, missed, agreed, quiet, unsure, unjudged = (path.read_bytes() for path in SPAM[:7])
    for raw in (caught, caught, wrongly, agreed):
        history.verdict(Email(raw), CAUGHT)
    for raw in (missed, unsure):
        history.verdict(Email(raw), Verdict("unsure", 0.5, 0))
    age(history, 14)
    for raw, label in ((wrongly, "ham"), (missed, "ham"), (missed, "spam"), (agreed, "spam"), (unjudged, "spam")):
        history.lesson(Email(raw), label, "person")
    history.lesson(Email(quiet), "spam", "automatic")
    history.verdict(Email(wrongly), Verdict("ham", 0.001, -7))
    weeks = [[week[name] for name in ("judged", "caught", "unsure", "missed", "rescued")] for week in records("stats")]
    assert weeks == [[5, 2, 1, 1, 1], [0] * 5, [0, 0, 0, 1, 0]]
    lines = spamnb("stats").out.splitlines()
    assert re.search(" █{15}░{7,8}x{7,8}$", lines[1]) and re.search(" ░{7,8}$", lines[3])
    assert len(records("history", "--days", "7")) == 7
