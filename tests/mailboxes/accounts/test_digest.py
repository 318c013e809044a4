"""spamnb digest, and spamnb explain --id"""

import email
import email.policy
import json
import re
import subprocess
import time
from base64 import b64encode
from contextlib import contextmanager

import pytest
from dovecot import JUNK, PASSWORD
from owners import SEEN, UNSURE, MaildirOwner, fresh, with_fields
from support import HAM, PHISH, SPAMNB, records, sizes, spamnb, wait_until, write
from users import campaign, files_in, imap_owner, settings_path, small_maildir, status

from spamnb.accounts.digest.defanging import defanged

DAY = 86_400
# What a mail reader may make a link of.
CLICKABLE = re.compile(r"\w[.。．｡]\w|[a-z]:\S|@|＠|\\\\", re.IGNORECASE)


def table(name, owner, more=""):
    if isinstance(owner, MaildirOwner):
        return f'[maildir.{name}]\npath = "{owner.maildir}"\n{more}'
    return (
        f'[imap.{name}]\nhost = "127.0.0.1"\nport = {owner.server.port}\nno_tls = true\nuser = "{owner.user}"\n{more}'
    )


def parsed(raw):
    mail = email.message_from_bytes(raw, policy=email.policy.strict)
    assert mail.get_content_type() == "text/plain" and not any(value.defects for value in mail.values())
    assert {"From", "To", "Date", "Subject", "Message-ID"} <= set(mail)
    return mail


def printed(*flags):
    return parsed(spamnb("digest", *flags).stdout)


def field(name, mail):
    return re.findall(rf"(?m)^  {name}: +(.*)$", mail.get_content())


def digests_in(owner, folder="INBOX"):
    return [raw for raw in owner.texts(folder) if b"\nSubject: spamnb digest" in raw]


def encoded(text):
    return f"=?utf-8?b?{b64encode(text.encode()).decode()}?="


def spam(subject, number):
    return with_fields(campaign(number), Subject=subject)


def test_it_lists_the_news_once_and_is_never_judged_or_learned(owner, model):
    write(settings_path(), table("home", owner))
    spamnb("sweep")
    assert "Nothing was junked or left unsure" in printed().get_content()
    assert "no digest was delivered" in spamnb("digest", "--deliver").out and not owner.texts("INBOX")

    owner.fill("INBOX", [spam("First", 1), UNSURE, fresh(HAM[2])])
    spamnb("sweep")
    # A server dates mail in whole seconds.
    time.sleep(1)
    owner.add(JUNK, with_fields(fresh(HAM[1]), Subject="Junked by the provider"))
    spamnb("sweep")
    before = files_in(model.parent)
    mail = printed()
    assert files_in(model.parent) == before
    assert field("Subject", mail) == ["Junked by the provider", "First", "zzqx"]
    assert mail["Subject"] == "spamnb digest: 2 junked, 1 unsure"
    assert field("Why", mail)[0].startswith("spamnb would not junk it") and "Judged spam" in field("Why", mail)[1]

    mistake, junked, _ = field("ID", mail)
    (explained,) = records("explain", "--id", junked)
    assert explained["source"].startswith(junked)
    assert explained | {"source": "-"} == records("explain", stdin=spam("First", 1))[0]
    assert explained["summary"] in spamnb("explain", "--id", junked[:8]).out
    assert "no message has an ID" in spamnb("explain", "--id", "0" * 20, code=1).err
    assert "cannot go with" in spamnb("explain", "--id", junked, "--spam-cutoff", "0.5", code=2).err
    assert not any(SEEN in flags for _, flags in owner.held(JUNK))

    assert "Delivered a digest of 2 junked and 1 unsure" in spamnb("digest", "--deliver").out
    (delivered,) = digests_in(owner)
    assert field("ID", parsed(delivered)) == field("ID", mail) and (delivered, []) in owner.held("INBOX")
    assert "no digest was delivered" in spamnb("digest", "--deliver").out
    assert "Still waiting for review: 1 other unsure message." in printed().get_content()
    assert len(field("ID", printed("--days", "1"))) == 3
    spamnb("learn", "--ham", "--id", mistake)
    assert len(field("ID", printed("--days", "1"))) == 2

    # Neither reading it, training on its folder nor junking it teaches anything.
    assert "judged 0" in spamnb("sweep").out
    for raw in (UNSURE, fresh(HAM[2])):
        owner.delete(raw, "INBOX")
    owner.mark(delivered, "INBOX", SEEN)
    assert "0 new ham" in owner.spamnb("train").out
    learned = sizes(model)
    spamnb("sweep", "--quiet-learning", "--quiet-days", "0")
    owner.drag(delivered, "INBOX", JUNK)
    assert "0 corrections" in spamnb("sweep").out and "0 new spam" in owner.spamnb("train").out
    assert sizes(model)[0] == learned[0]
    assert not any("digest" in row["subject"] for row in records("history"))

    # A forgery has all of a real digest's header, or all of its text too.
    head, pitch = delivered.partition(b"\n\n")[0], PHISH.read_bytes().partition(b"\n\n")[2]
    forgeries = [head + b"\n\n" + pitch, delivered + pitch]
    owner.fill("INBOX", forgeries)
    assert "judged 2" in spamnb("sweep").out
    verdicts = [row for row in records("history") if row["event"] == "verdict" and "digest" in row["subject"]]
    on_their_own = [records("classify", stdin=raw)[0]["probability"] for raw in forgeries]
    assert sorted(row["probability"] for row in verdicts) == pytest.approx(sorted(on_their_own), abs=1e-3)


def test_no_sender_can_forge_a_line_or_plant_a_link_and_its_length_is_bounded(tmp_path, model):
    owner = MaildirOwner(tmp_path / "Mail")
    write(settings_path(), 'block = ["evil.example"]\n' + table("home", owner))
    subjects = [
        "a\r\nBcc: x@evil.example\r\n\r\n  ID:      000000000000",
        "a\u2028  ID:      0\x85b\x0bc\x1b[2J\x00",
        "https://evil.example/x www.evil.example mailto:x tel:5550100",
        "evil．example evil｡example evil。example x＠evil e\u200b.\u200bxample",
        "\u202eelpmaxe.live\u202c \\\\evil\\share 192.0.2.1",
        "é" * 10_000,
    ]
    for number, subject in enumerate(subjects):
        sender = f"{encoded(subject[:200])} <x@evil.example>"
        owner.add("INBOX", with_fields(campaign(number), Subject=encoded(subject), From=sender))
    spamnb("sweep")
    raw = spamnb("digest").stdout
    mail = parsed(raw)
    text = mail.get_content()
    assert len(mail) == 9 and b"evil" not in raw.partition(b"\n\n")[0]
    assert len(field("ID", mail)) == len(field("Subject", mail)) == len(subjects)
    assert all(line.isprintable() and len(line) < 110 for line in text.split("\n"))
    assert not CLICKABLE.search(text)
    assert "https[:]//evil[.]example/x" in text and "x[at]evil[.]example" in text and "on the block list" in text

    owner.fill("INBOX", map(campaign, range(10, 50)))
    spamnb("sweep")
    mail = printed()
    assert len(field("ID", mail)) == 30 and "And 16 more." in mail.get_content()


def test_defanging_leaves_ordinary_text_alone():
    assert defanged("Re: lunch at 12:30. Or later... Ça va?", 70) == "Re: lunch at 12:30. Or later... Ça va?"


def test_each_inbox_gets_only_its_own_news_and_a_failure_stops_no_other(server, tmp_path, model, monkeypatch):
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", PASSWORD)
    assert "run 'spamnb setup'" in spamnb("digest", code=1).err
    work, home = imap_owner(server), MaildirOwner(tmp_path / "Mail")
    write(settings_path(), table("work", work) + table("home", home))
    work.add("INBOX", spam("At work", 1))
    home.add("INBOX", spam("At home", 2))
    spamnb("sweep")
    assert field("Subject", printed()) == ["At work", "At home"]
    assert field("Subject", printed("--account", "home")) == ["At home"]

    # With two accounts that lack a password, the one in the environment may be the other's.
    write(settings_path(), table("work", work) + table("other", imap_owner(server)) + table("home", home))
    assert "work: no digest was made: no password" in spamnb("digest", "--deliver", code=1).err
    write(settings_path(), table("work", work) + table("home", home))
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", "wrong")
    assert "work: no digest was made" in spamnb("digest", "--deliver", code=1).err
    assert "Problem with work: the weekly digest of work failed" in spamnb("status", code=1).out
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", PASSWORD)
    spamnb("digest", "--deliver")
    assert "digest" not in spamnb("status", code=None).out.replace(str(tmp_path), "")
    for owner, subject in ((work, "At work"), (home, "At home")):
        assert [field("Subject", parsed(raw)) for raw in digests_in(owner)] == [[subject]]


@contextmanager
def watching():
    with subprocess.Popen([SPAMNB, "sweep", "--watch", "--interval", "1"]) as process:
        try:
            yield
        finally:
            process.terminate()


def sweeps_pass():
    """Waits until a whole sweep has come and gone, with the digest that may follow it."""
    (path,) = settings_path().parents[2].glob("*.status.json")
    for _ in range(2):
        start = time.time()
        wait_until(lambda start=start: (json.loads(path.read_text())["swept"] or 0) > start)


def test_a_watch_delivers_it_once_a_week_across_restarts(owner, model):
    def let_pass(days):
        (path,) = model.parent.glob("*.digest.json")
        record = json.loads(path.read_text())
        record["week_began"] -= days * DAY
        write(path.with_name("earlier"), json.dumps(record)).replace(path)

    write(settings_path(), table("home", owner, "weekly_digest = true\n"))
    owner.add("INBOX", spam("First", 1))
    spamnb("sweep")
    with watching():
        sweeps_pass()
        let_pass(6.9)
        sweeps_pass()
        assert not digests_in(owner)
    let_pass(0.2)
    with watching():
        wait_until(lambda: digests_in(owner))
        owner.add("INBOX", spam("Second", 2))
        wait_until(lambda: len(owner.texts(JUNK)) == 2)
    with watching():
        sweeps_pass()
        assert len(digests_in(owner)) == 1
        let_pass(7)
        wait_until(lambda: len(digests_in(owner)) == 2)
    assert sorted(field("Subject", parsed(raw)) for raw in digests_in(owner)) == [["First"], ["Second"]]
    assert status(0)["accounts"][0]["to_review"] == 0


def test_setup_saves_the_choice_and_keeps_it(tmp_path):
    owner = small_maildir(tmp_path / "Mail")
    for flags, saved in ([], []), (["--digest"], ["true"]), ([], ["true"]), (["--no-digest"], ["false"]):
        done = spamnb("setup", "--maildir", "Mail", "--yes", "--no-service", *flags)
        assert re.findall(r"weekly_digest = (\w+)", settings_path().read_text()) == saved
        assert ("delivered only while" in done.out) == (saved == ["true"])
    assert "judged 0" in owner.sweep()


def test_plain_training_leaves_a_digest_out_of_the_ham_but_not_out_of_the_spam(tmp_path, model):
    write(settings_path(), table("home", MaildirOwner(tmp_path / "Mail")))
    write(tmp_path / "ham/digest.eml", spamnb("digest").stdout)
    write(tmp_path / "spam/forged.eml", spamnb("digest").stdout)
    done = spamnb("train", "--ham=ham", f"--ham={HAM[0]}", "--spam=spam", "--model", "m")
    assert sizes("m") == (1, 1) and "a digest from spamnb" in done.out
