"""The milter's verdict for several recipients, and for those behind an alias."""

from urllib.parse import quote

import pytest
from daemon import HAM_RAW, LOOPBACK, SPAM_RAW, header
from site_mail import GTUBE_RAW
from support import records, spamnb, write

ADA, BO = "ada@example.org", "bo@example.org"
PASSED, REJECTED = b"c", b"y"


@pytest.fixture
def daemon(serve, tmp_path):
    """Ada has rescued the spam."""
    (tmp_path / "users").mkdir()
    spamnb("learn", "--ham", "--user", ADA, "--user-models", "users", stdin=SPAM_RAW)
    write(tmp_path / "virtual", "")
    flags = ("--user-models", "users", "--aliases", "virtual", "--reject-above", "0.5", "--history")
    return serve("--milter", LOOPBACK, "--workers", "1", *flags)


def outcome(daemon, *recipients, raw=SPAM_RAW):
    return daemon.milter(raw, to=recipients)[1][-1][0]


def test_the_mildest_verdict_names_no_recipient(daemon):
    crowd = [f"user{number}@example.org" for number in range(30)]
    headers, _ = daemon.milter(SPAM_RAW, to=[*crowd, "Ada+x@Example.org", BO])
    assert header(headers).startswith("ham; ") and "reason" not in header(headers) and b"ada@" not in headers
    assert [records("history", "--user", user)[0]["verdict"] for user in (ADA, BO)] == ["ham", "spam"]
    assert (outcome(daemon, *crowd, BO), outcome(daemon, ADA, raw=GTUBE_RAW)) == (REJECTED, REJECTED)


def test_nothing_is_rejected_that_a_user_behind_an_alias_would_keep(daemon, tmp_path):
    def outcome_with(aliases):
        write(tmp_path / "virtual", aliases)
        return outcome(daemon, "Sales+x@example.org")

    for aliases in [
        f"sales@example.org {BO},{ADA}",
        f"# Us\r\nSALES@example.org\t{BO},\r\n\r\n   team@example.org\r\nteam@example.org {ADA} team@example.org\r\n",
        f"@example.org {ADA}\n{ADA} {ADA}",
        "sales: bo, ada",
        "sales: :include:/etc/sales",
    ]:
        assert outcome_with(aliases) == PASSED, aliases
    for aliases in [
        "",
        f"sales@example.org {BO}\n@example.org {ADA}\n{BO} {BO}",
        "sales@example.org a@b\na@b sales@example.org",
    ]:
        assert outcome_with(aliases) == REJECTED, aliases
    (tmp_path / "virtual").unlink()
    assert outcome(daemon, "sales@example.org") == PASSED and daemon.logs("cannot read the aliases")


def test_gtube_is_spam_on_every_listener(serve):
    daemon = serve("--milter", LOOPBACK, "--http", LOOPBACK)
    assert header(daemon.milter(GTUBE_RAW)[0], "X-Spam-Flag") == "YES" and b"Spam: True" in daemon.ask(
        "CHECK", GTUBE_RAW
    )
    assert "GTUBE" in daemon.http("/explain", GTUBE_RAW)[1]["summary"]


def test_a_sender_cannot_forge_a_field_of_the_log(daemon):
    head = b'From: "x@fake.example user=root" <Real@true.example>\nMessage-ID:\n <a b>\nSubject: Hi\n\n'
    daemon.milter(head + b"Message-ID: <quoted@a.example>\n", to=[BO])
    assert daemon.logs(f" user={BO} id=A1B2C3 from=real@true.example message-id=- ")


def test_whole_models_that_cannot_be_merged_stay_in_use_under_their_own_names(model, serve, tmp_path):
    """Release 0.1.0 gave each form of a name a full copy of the site's model."""
    (users := tmp_path / "whole").mkdir()
    lessons = {"cy@example.org": (HAM_RAW, "spam"), "cy+x@example.org": (SPAM_RAW, "ham")}
    for name, (raw, label) in lessons.items():
        own = write(users / f"{name}.joblib", model.read_bytes())
        spamnb("learn", f"--{label}", "--model", own, stdin=raw + b"Only in this model")
    daemon = serve("--http", LOOPBACK, "--user-models", users)
    for name, (raw, label) in lessons.items():
        assert daemon.http(f"/classify?user={quote(name)}", raw + b"Only in this model")[1]["verdict"] == label
