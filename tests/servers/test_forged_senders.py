"""The allow and block lists against forged headers, through `classify` and through the milter."""

import re

import pytest
from daemon import LOOPBACK, MailServer, header, packet
from forgeries import (
    BLOCKED,
    BOSS,
    EARLIER,
    FAIL,
    FAILING,
    FORGED_FROM,
    HONEST_FROM,
    LISTS,
    NOT_BLOCKED,
    PASS,
    PROVEN,
    SERVER,
    SIGNED,
    UNPROVEN,
    icloud,
    microsoft,
    received,
    results,
)
from support import PHISH, records, spamnb, write

REST = "To: me@example.org\nSubject: Hello\n\nLunch?\n"


@pytest.fixture
def settings(model, tmp_path):
    """Writes the settings file, with these trusted names."""
    return lambda *ids: write(tmp_path / ".config/spamnb/config.toml", f"{LISTS}trusted_authserv_ids = {list(ids)}\n")


def list_in(reason):
    found = re.search(r"on the (allow|block) list", reason or "")
    return found and found[1]


def by_command(folder, heads):
    """The list that decided each message, or None."""
    paths = [write(folder / f"{number}.eml", head + REST) for number, head in enumerate(heads.values())]
    return dict(zip(heads, (list_in(row.get("reason")) for row in records("classify", *paths)), strict=True))


def by_milter(serve, heads, name=SERVER):
    with serve("--milter", LOOPBACK, "--listen", LOOPBACK, "--workers", "1").connect("milter") as client:
        server = MailServer(client)
        # The name comes once, when the client connects.
        client.sendall(packet(b"D", b"Cj\0%s\0" % name.encode()) if name else b"")
        stamps = {case: header(server.deliver((head + REST).encode())[0]) for case, head in heads.items()}
    assert all("probability" in stamp for stamp in stamps.values())
    return {case: list_in(stamp) for case, stamp in stamps.items()}


@pytest.fixture(params=["command", "milter"])
def check(request, serve, tmp_path):
    """Asserts which list decides each table of headers. What stands above From is what the mail server added."""

    def check(*tables, author=""):
        is_milter = request.param == "milter"
        rest = EARLIER + author if is_milter else received() + EARLIER + author
        heads = {(n, case): head + rest for n, (table, _) in enumerate(tables) for case, head in table.items()}
        found = by_milter(serve, heads) if is_milter else by_command(tmp_path, heads)
        assert found == {(n, case): tables[n][1] for n, case in heads}

    return check


def test_any_reading_of_from_blocks_and_only_a_sole_one_allows(settings, check):
    settings()
    check((BLOCKED, "block"), (NOT_BLOCKED, None), (FORGED_FROM, None), (HONEST_FROM, "allow"))


def test_nothing_hides_a_failure(settings, check):
    settings()
    check((FAILING, None), (UNPROVEN, "allow"), (PROVEN, "allow"), author=BOSS)


def test_a_site_that_names_its_server_allows_only_what_passed(settings, check):
    settings(SERVER.upper())
    check((FAILING, None), (UNPROVEN, None), (PROVEN, "allow"), author=BOSS)


def assert_decided(judge, allowed, refused):
    heads = {case: head + BOSS for case, head in (allowed | refused).items()}
    assert judge(heads) == dict.fromkeys(allowed, "allow") | dict.fromkeys(refused)


def test_failures_count_in_every_provider_s_layout(settings, tmp_path):
    settings()
    refused = {
        "Gmail": received() + results(FAIL) + EARLIER + results(PASS),
        "iCloud": icloud(FAIL) + results(PASS, "dmarc.icloud.com"),
        "iCloud, below the sender's lines": icloud(FAIL, EARLIER * 2),
        "Microsoft": microsoft(FAIL) + results(PASS, ""),
        "an unknown provider": received(by="in-7") + results(FAIL, "checker.example") + results(PASS, "in-7"),
        "at the end of the header": received() + results(PASS) + EARLIER + results(FAIL),
    }
    allowed = {
        "a mailing list's failure": received() + EARLIER + results(FAIL, "list.example"),
        "a stranger's failure below a pass": results(PASS) + received() + results(FAIL, "list.example"),
    }
    assert_decided(lambda heads: by_command(tmp_path, heads), allowed, refused)


def test_a_pass_counts_only_on_the_receiver_s_side_of_the_border(settings, tmp_path):
    settings(SERVER, "icloud.com", "outlook.com", "*.gateway.example")

    def below_hop(origin, more=""):
        return received(origin).replace("ESMTP", more or "ESMTP") + received() + results(PASS)

    allowed = {
        "Gmail": received() + results(PASS),
        "iCloud": icloud(PASS),
        "iCloud, below the sender's lines": icloud(PASS, EARLIER),
        "Microsoft": microsoft(PASS),
        "a private hop": below_hop("a (a [10.0.0.1])"),
        "a looked-up name": below_hop("a (b.example.org [198.51.100.1])"),
        "Exim's looked-up name": below_hop("b.example.org ([198.51.100.1] helo=a)", "esmtp (Exim 4.96)"),
        "LMTP": below_hop("b.example.org ([198.51.100.1])", "LMTP"),
        "a gateway": received("a (a.gateway.example [198.51.100.1])")
        + results(PASS, "b.gateway.example")
        + received(by="b.gateway.example"),
    }
    refused = {
        "below the sender's line": received() + EARLIER + results(PASS),
        "below a line whose server writes above it": results("spf=none") + received() + results(SIGNED),
        "a private address as the client's name": below_hop("[10.0.0.1] (unknown [203.0.113.9])"),
        "the same, as Exim writes it": below_hop("[203.0.113.9] (helo=[10.0.0.1])"),
        "the receiver's name as the client's": below_hop(f"{SERVER} ([203.0.113.9])"),
        "a name that may be forged": below_hop(f"a ({SERVER} [203.0.113.9] (may be forged))"),
        "a client's name with 'by' in it": below_hop("a by b (unknown [203.0.113.9])"),
        "a stranger's name and no address": below_hop("mail.evil.example"),
        "a long name": below_hop("a" * 10_000 + " (unknown [203.0.113.9])"),
        "Microsoft's name as the client's": microsoft("arc=none", "a.outlook.com (203.0.113.9)")
        + results(SIGNED, "")
        + received(by="a.outlook.com"),
        "Microsoft's header elsewhere": results(PASS, "") + received(),
        "iCloud's header elsewhere": received() + icloud(PASS),
    }
    assert_decided(lambda heads: by_command(tmp_path, heads), allowed, refused)


def test_a_milter_trusts_its_mail_server_s_name_by_default(settings, serve):
    settings()
    stranger = {"a stranger's failure": results(FAIL, "list.example") + received(by="list.example")}
    forged = {"a forged line": results(PASS, "evil.example") + received(by="evil.example") + EARLIER + results(FAIL)}
    assert_decided(lambda heads: by_milter(serve, heads), stranger, forged)
    assert_decided(lambda heads: by_milter(serve, heads, name=""), {"no results": ""}, stranger)


def test_to_a_milter_only_a_trusted_gateway_s_received_line_is_not_the_sender_s(settings, serve):
    settings(SERVER, "gateway.example")
    allowed = {"a gateway": received(by="gateway.example") + results(PASS, "gateway.example")}
    refused = {
        "the server's own line": received() + results(PASS),
        "a private hop": received("a ([10.0.0.1])") + results(PASS) + received(),
    }
    assert_decided(lambda heads: by_milter(serve, heads), allowed, refused)


def test_a_correspondent_needs_a_pass_too_but_a_reply_does_not(settings, serve):
    settings(SERVER)
    daemon = serve("--milter", LOOPBACK, "--workers", "1")
    daemon.milter(b"From: ada@example.org\nMessage-ID: <1@x>\n\nHello\n", login="ada", to=["bo@example.net"])

    def stamp(head):
        return header(daemon.milter(f"{head}From: bo@example.net\n{REST}".encode(), to=["ada@example.org"])[0])

    assert "you have written" in stamp(results(PASS))
    assert "you have written" not in stamp("")
    assert "it answers mail" in stamp("In-Reply-To: <1@x>\n")
    assert "it answers mail" not in stamp("In-Reply-To: <1@x>\nFrom: x@evil.example\n")


def test_the_setting_changes_no_probability(settings):
    raw = (results(PASS, "other.example") + received()).encode() + PHISH.read_bytes()
    before = records("classify", stdin=raw)
    settings(SERVER)
    assert records("classify", stdin=raw) == before


@pytest.mark.parametrize("name", ["", "a.example, b.example", "*"])
def test_a_bad_server_name_is_refused(settings, name):
    settings(name)
    assert "is not one server's name" in spamnb("classify", PHISH, code=1).err
