"""What real providers are reported to do, replayed by a proxy before Dovecot."""

import re
import subprocess

import pytest
from dovecot import ASCII_PASSWORD, JUNK, relay
from owners import SEEN, ImapOwner, fresh, with_last_field
from support import PHISH, SPAMNB, wait_until


def refusing(pattern, answer, times=1_000):
    """Answers the commands that match in the server's place, so many times."""

    def meddle(line):
        if re.search(pattern, line) and len(meddle.refused) < times:
            meddle.refused.append(line)
            return b"%s %s\r\n" % (line.split()[0], answer)

    meddle.refused = []
    return meddle


def sweep_through(owner, meddle, **options):
    with relay(owner.server.port, meddle) as port:
        done = owner.spamnb("sweep", port=port, **options)
    assert meddle.refused
    return done


@pytest.mark.parametrize("answer", [b"NO [SERVERBUG] UID FETCH Server error", b"NO [UNAVAILABLE] Try again later"])
def test_a_message_that_cannot_be_fetched_stops_no_other(account, model, answer):
    for number in range(1, 6):
        account.add("INBOX", fresh(PHISH, number))
    done = sweep_through(account, refusing(rb"FETCH (\d,)*3(,\d)* .*BODY", answer))
    assert account.texts("INBOX") == [fresh(PHISH, 3)] and "INBOX/3" in done.err
    assert "judged 1; moved 1" in account.sweep()


def test_a_refused_authenticate_plain_falls_back_to_login(server, model, monkeypatch):
    owner = ImapOwner(server, "ascii0")
    owner.add("INBOX", PHISH.read_bytes())
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", "wrong")
    assert "check the password" in owner.spamnb("sweep", code=1).err
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", ASCII_PASSWORD)
    meddle = refusing(b"AUTHENTICATE PLAIN", b"NO [AUTHENTICATIONFAILED] Authentication Failed")
    assert "moved 1" in sweep_through(owner, meddle).out


@pytest.mark.parametrize(
    ("command", "answer"),
    [
        (b"AUTHENTICATE", b"NO [ALERT] Too many simultaneous connections. (Failure)"),
        (b"AUTHENTICATE", b"NO [LIMIT] Rate limit hit"),
        *((name, b"NO [UNAVAILABLE] Busy") for name in (b"LIST", b"EXAMINE", b"SEARCH", b"FETCH", b"STATUS", b"MOVE")),
    ],
)
def test_a_passing_refusal_is_waited_out(account, model, command, answer):
    account.add("INBOX", PHISH.read_bytes())
    done = sweep_through(account, refusing(command, answer, times=1))
    assert (done.err, account.texts(JUNK)) == ("", [PHISH.read_bytes()])


@pytest.mark.parametrize("stray", [b"* OK Still here", b"* 0 EXISTS"])
def test_stray_replies_round_idle(account, model, stray):
    commands = []

    def add_strays(data):
        return re.sub(rb"\+ idling\r\n", stray + b"\r\n\\g<0>" + stray + b"\r\n", data)

    with relay(account.server.port, commands.append, add_strays) as port:
        command = [SPAMNB, *account.words("sweep", port), "--watch", "--interval", "1000"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            try:
                for number in (1, 2):
                    wait_until(lambda: commands and commands[-1].endswith(b"IDLE\r\n"))
                    account.add("INBOX", fresh(PHISH, number))
                    wait_until(lambda number=number: len(account.texts(JUNK)) == number)
            finally:
                process.terminate()
            assert process.stderr.read() == b""
    assert sum(b"AUTHENTICATE" in line for line in commands) == 1
    assert sum(line.endswith(b"IDLE\r\n") for line in commands) <= 4


def test_a_folder_whose_uids_overrun_one_line(account, model):
    """The proxy adds 200,000 read messages, with UIDs from a million up, to an inbox that holds two."""
    account.add("INBOX", PHISH.read_bytes())
    account.add("INBOX", fresh(PHISH), SEEN)
    account.client.select_folder("INBOX")
    added, asked = range(1_000_000, 1_200_000), []

    def enlarge(data):
        command = asked[-1] if asked else b""
        if b'"INBOX"' not in next((line for line in reversed(asked) if re.search(b"EXAMINE|SELECT", line)), b""):
            return data
        data = re.sub(rb"\* 2 EXISTS", b"* 200002 EXISTS", data)
        data = re.sub(rb"UIDNEXT 3", b"UIDNEXT 1200000", data)
        if places := re.search(rb"SEARCH ([\d,]+)\r", command):
            more = [added[int(place) - 3] for place in places[1].split(b",")]
        elif b"SEARCH" in command and b"UNDELETED" in command and b"UNSEEN" not in command:
            bounds = re.search(rb"UID (\d+):(\d+|\*)", command.replace(b"*", b"9999999"))
            more = [uid for uid in added if not bounds or int(bounds[1]) <= uid <= int(bounds[2])]
        else:
            return data
        return data.replace(b"* SEARCH", b"* SEARCH" + b"".join(b" %d" % uid for uid in more))

    with relay(account.server.port, asked.append, enlarge) as port:
        assert "judged 1; moved 1" in account.sweep(port=port)


@pytest.mark.parametrize("name", ["Junk Email", "Bulk"])
def test_a_junk_folder_that_is_known_by_its_name_alone(account, model, name):
    account.create(name)
    account.add("INBOX", with_last_field(PHISH.read_bytes(), b"X-YahooFilteredBulk: 192.0.2.1"))
    with relay(
        account.server.port, lambda line: None, lambda data: re.sub(rb"\* LIST [^\n]*Junk\)[^\n]*\n", b"", data)
    ) as port:
        account.sweep(port=port)
    assert len(account.texts(name)) == 1
