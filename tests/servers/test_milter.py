"""The milter, by a client of our own. test_mail_server.py has real Postfix."""

import struct
import time
from pathlib import Path

import pytest
from daemon import HAM_RAW, LOOPBACK, SPAM_RAW, MailServer, header, packet, points
from support import mail, spamnb

CONTINUE = [(b"c", b"")]
FORGED = b"x-spamnb: ham\nX-Spam-Flag: NO\nX-SPAMNB: ham;\n folded\nX-Spam-Report: a\nX-Spam-Flag: YES\n"


def head_of(raw):
    return raw[: raw.index(b"\n\n") + 1]


@pytest.mark.parametrize("offer", [{}, {"version": 2, "steps": 0x7F}], ids=["version 6", "version 2"])
def test_it_adds_spamd_s_headers_in_place_of_forged_ones(serve, public_folder, offer):
    daemon = serve("--milter", public_folder / "milter.sock")
    with daemon.connect("milter") as client:
        server = MailServer(client, **offer)
        server.command(b"C", b"\xff.example\0U")
        server.command(b"H", b"\xff..\0")
        for raw in (SPAM_RAW, HAM_RAW):
            as_from_spamd = head_of(daemon.spamc(stdin=raw).stdout)
            assert server.deliver(FORGED + raw) == (as_from_spamd, CONTINUE)
    assert daemon.logs("id=A1B2C3", 2)


def test_it_acts_only_on_spam_above_the_stated_probability(serve, classifier):
    chance = classifier.classify(SPAM_RAW).probability
    below, above = str(chance - (1 - chance)), str((1 + chance) / 2)
    for flags, action in [
        (["--reject-above", below], b"y"),
        (["--reject-above", above, "--quarantine-above", "0"], b"q"),
        (["--quarantine-above", above], b"c"),
    ]:
        daemon = serve("--milter", LOOPBACK, "--listen", LOOPBACK, "--workers", "1", *flags)
        assert daemon.milter(SPAM_RAW)[1][0][0] == action
        assert daemon.milter(HAM_RAW)[1] == CONTINUE


def test_observing_leaves_another_filter_s_headers(serve):
    headers, _ = serve("--milter", LOOPBACK, "--observe").milter(b"X-Spamnb: ham\nX-Spam-Status: No\n" + SPAM_RAW)
    assert header(headers).startswith("spam;")
    assert headers.partition(b"\n")[2] == b"X-Spam-Status: No\n" + head_of(SPAM_RAW)


@pytest.mark.parametrize(("flags", "user"), [([], "bo@example.net"), (["--local-part-users"], "bo")])
def test_one_recipient_picks_their_layer(serve, flags, user):
    Path("users").mkdir()
    daemon = serve("--milter", LOOPBACK, "--user-models", "users", "--allow-tell", *flags)
    site = points(daemon.milter(SPAM_RAW)[0])
    daemon.spamc("-L", "ham", "-u", user)
    assert header(daemon.milter(SPAM_RAW, to=["Bo+shop@Example.net"])[0]).startswith("ham;")
    for others in (["cy@example.net"], ["di@example.net", "cy@example.net"], ["../bo@example.net"]):
        assert points(daemon.milter(SPAM_RAW, to=others)[0]) == site


def test_a_signed_in_user_s_mail_is_not_judged_unless_asked(serve):
    daemon = serve("--milter", LOOPBACK, "--reject-above", "0.5")
    with daemon.connect("milter") as client:
        server = MailServer(client)
        assert server.deliver(FORGED + SPAM_RAW, login="ada") == (head_of(SPAM_RAW), CONTINUE)
        server.begin(login="ada")
        client.sendall(packet(b"A"))
        server.command(b"M", b"<>\0")
        assert server.finish(SPAM_RAW)[1][0][0] == b"y"
    judging = serve("--milter", LOOPBACK, "--listen", LOOPBACK, "--judge-authenticated")
    assert header(judging.milter(SPAM_RAW, login="ada")[0]).startswith("spam;")


def test_what_cannot_be_judged_passes_marked_and_without_forged_headers(serve, model):
    model.unlink()
    daemon = serve("--milter", LOOPBACK, "--allow-tell", "--max-size", "0.1", "--reject-above", "0")
    padding = b"X-Padding: %s\n" % (b"a" * 60_000) * 2
    for raw, reason in [(FORGED + SPAM_RAW, "model is unavailable"), (padding + FORGED + SPAM_RAW, "--max-size")]:
        headers, replies = daemon.milter(raw)
        assert replies == CONTINUE and reason in header(headers) and header(headers, "X-Spam-Flag") is None


def test_a_sender_who_pauses_is_still_judged(serve):
    with serve("--milter", LOOPBACK, "--timeout", "1").connect("milter") as client:
        server = MailServer(client)
        server.begin()
        time.sleep(1.5)
        assert header(server.finish(SPAM_RAW)[0]).startswith("spam;")


def test_odd_header_names_spare_no_verdict(serve):
    with serve("--milter", LOOPBACK).connect("milter") as client:
        server = MailServer(client)
        server.begin()
        client.sendall(packet(b"L", b"X-\xff\0 a\0"))
        headers, _ = server.finish(b"X-Spam-" + b"a" * 9_000 + b": b\n" + mail("Lunch?"))
        assert "probability" in header(headers) and b"aaa" not in headers


def test_bad_packets_end_only_their_connection(serve):
    daemon = serve("--milter", LOOPBACK)
    hello = packet(b"O", struct.pack("!LLL", 6, 0x1FF, 0))
    for data, logged in [
        (b"GET /", "not a milter command"),
        (packet(b"M", b"<>\0"), "must negotiate"),
        (packet(b"O", b"\0"), "damaged 'O'"),
        (packet(b"O", struct.pack("!LLL", 6, 0, 0)), "does not let a milter"),
        (hello + b"\xff\xff\xff\xffB", "over 1 MB"),
        (hello + packet(b"L", b"no end"), "damaged 'L'"),
        (hello + packet(b"R"), "damaged 'R'"),
        (hello + packet(b"B", b"body")[:-1], "cut short"),
        (hello + hello, "second negotiation"),
    ]:
        assert daemon.send(data, "milter")[4:5] in (b"", b"O")
        assert daemon.logs(logged)
    assert header(daemon.milter(SPAM_RAW)[0]).startswith("spam;")


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--reject-above", "0"], "needs --milter"),
        (["--milter", LOOPBACK, "--observe", "--reject-above", "1"], "only adds a header"),
        (["--milter", "inet:localhost:7830"], "HOST:PORT"),
        (["--milter", "unix:/run/milter.sock"], "HOST:PORT"),
    ],
)
def test_mistaken_flags(model, flags, said):
    assert said in spamnb("serve", *flags, code=2).err
