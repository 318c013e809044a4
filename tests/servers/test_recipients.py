"""The milter's verdict for several recipients, and for those behind an alias."""

import pytest
from daemon import LOOPBACK, SPAM_RAW, header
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
