import csv
from email.utils import formatdate
from pathlib import Path

import pytest
from support import SAMPLE, mail, records, spamnb, write

DAY = 86_400
# Monday 1 January 2024, at noon.
START = 1_704_110_400


def arrive(label, day, body, subject="Hello", name=None):
    headers = f"Received: by mx; {formatdate(START + day * DAY)}\n"
    # File names run against the dates, so that reading order cannot pass for date order.
    write(Path("mail", label, f"{name or 999 - day}.eml"), mail(body, subject, headers=headers))


@pytest.fixture
def campaign():
    """Five weeks of one ham and one spam a day. From day 28, the spam is of a new kind."""
    for day in range(35):
        arrive("ham", day, f"minutes of the parish meeting about the roof and the garden, item{day}")
        old, new = "win cheap pills and casino cash prize now", "parcel held customs redelivery fee unpaid toll notice"
        arrive("spam", day, f"{old if day < 28 else new} code{day}")


def predictions(name="p.csv", **options):
    with open(name, newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream, **options))


def test_each_message_is_judged_before_it_is_learned_and_counted_in_its_week(campaign):
    (figures,) = records("eval", "mail", "--online", "--predictions=p.csv")
    spam = [row for row in predictions() if row["label"] == "spam"]
    assert [Path(row["source"]).stem for row in spam] == [str(999 - day) for day in range(10, 35)]
    before, first, last = (float(spam[day - 10]["probability"]) for day in (27, 28, 34))
    assert first < 0.99 < min(before, last)
    weeks = figures["weeks"]
    assert [(week["week"], week["ham"], week["spam"]) for week in weeks] == [
        ("2024-01-08", 4, 4),
        *((f"2024-01-{day}", 7, 7) for day in (15, 22, 29)),
    ]
    assert figures["tested"] == figures["lessons"] == 50
    assert sum(week["spam_seen"] for week in weeks) == figures["verdicts"]["spam_seen"]["count"]
    assert weeks[-1]["spam_seen"] == sum(row["verdict"] != "spam" for row in spam[-7:]) > 0


def test_corrections_only_learns_just_what_was_wrong_or_unsure(campaign):
    (figures,) = records("eval", "mail", "--online", "--corrections-only", "--predictions=p.csv", "--compare")
    assert 0 < figures["lessons"] == sum(row["verdict"] != row["label"] for row in predictions()) < 25
    assert [len(each["weeks"]) for each in figures["comparison"].values()] == [4] * 3


def test_the_weeks_are_in_the_terminal_and_the_page_and_forged_dates_do_no_harm(campaign):
    write(Path("mail/spam/forged.eml"), mail("from the future", headers="Date: 1 Jan 99999 00:00 +0000\n"))
    arrive("ham", 33, "win cheap pills and casino cash prize now code1 code2 code3")
    lines = spamnb("eval", "mail", "--online", "--spam-cutoff=0.6", "--report=r.html").out.splitlines()
    assert lines[3].startswith("  spam not caught") and lines[4].startswith("  false positives")
    (last_week,) = (line.split() for line in lines if "2024-01-29" in line)
    assert last_week[-3:-1] == ["7", "1"]
    page = Path("r.html").read_text()
    assert page.count("<img") == 4 and "2024-01-29" in page


def test_text_from_mail_stays_text(campaign):
    subject = "=?utf-8?q?=3Dcmd|'/c_calc'!A1;=3D1_<b>=1B[2J?="
    arrive("ham", 36, "win cheap pills and casino cash prize now code1 code2 code3 code4", subject, "odd")
    done = spamnb("eval", "mail", "--online", "--predictions=p.tsv", "--report=r.html")
    assert "ada@example.org | =cmd|'/c calc'!A1;=1 <b>" in done.out and "\x1b" not in done.out
    assert predictions("p.tsv", delimiter="\t")[-1]["subject"].startswith("'=cmd")
    page = Path("r.html").read_text()
    assert "&lt;b&gt;" in page and "<b>" not in page


def test_predictions_match_the_figures_and_replace_only_predictions():
    for _ in range(2):
        (figures,) = records("eval", SAMPLE, "--folds=2", "--predictions=p.csv")
    rows = predictions()
    assert len(rows) == 120 and all(Path(row["source"]).parent.name == row["label"] for row in rows)
    right = sum((float(row["log_odds"]) > 0) == (row["label"] == "spam") for row in rows)
    assert right / 120 == figures["accuracy"]
    table = write(Path("a.csv"), "label,text\nham,hello\n")
    assert "left alone" in spamnb("eval", table, "--predictions", table, code=1).err
    assert table.read_text() == "label,text\nham,hello\n"


def test_what_cannot_be_replayed_is_named():
    write(Path("a.csv"), "".join(f"{'ham' if n % 2 else 'spam'},text {n}\n" for n in range(60)))
    assert "no Received or Date header" in spamnb("eval", "a.csv", "--online", code=1).err
    for day in range(15):
        arrive("spam", day, f"spam {day}")
        arrive("ham", 20 + day, f"ham {day}")
    assert "no spam is left to test" in spamnb("eval", "mail", "--online", code=1).err
    assert "cannot be combined" in spamnb("eval", "mail", "--online", "--by-date", code=2).err
    assert "needs --online" in spamnb("eval", "mail", "--corrections-only", code=2).err
