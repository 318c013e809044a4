"""The providers' refusals, replayed on loopback. Each command names its host and port, so that none leaves it."""

import os

import pytest
from dovecot import PASSWORD, relay
from support import spamnb, write
from users import fill_a_little, imap_owner, problems, settings_path, terminal

from spamnb.accounts.saved import imap_account
from spamnb.mailboxes.imap import providers
from spamnb.mailboxes.imap.account import Account

REFUSALS = {
    "ada@gmail.com": (
        "NO [ALERT] Application-specific password required (Failure)",
        "myaccount.google.com/apppasswords",
    ),
    "ada@icloud.com": ("NO [AUTHENTICATIONFAILED] Authentication Failed", "App-Specific Passwords"),
    "ada@fastmail.com": ("NO Incorrect username or password.", "Fastmail needs an app password"),
    "ada@yahoo.com": ("NO [AUTHENTICATIONFAILED] LOGIN Invalid credentials", "Yahoo needs an app password"),
    "ada@hotmail.com": ("NO LOGIN failed.", "mutt-oauth2 --username ada@hotmail.com --authorize"),
    "ada@proton.me": ("NO no such user", "the password that Bridge shows"),
}


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("Ada@GMail.com", ("imap.gmail.com", None, False)),
        ("ada@me.com", ("imap.mail.me.com", None, False)),
        ("ada@fastmail.fm", ("imap.fastmail.com", None, False)),
        ("ada@yahoo.co.uk", ("imap.mail.yahoo.com", None, False)),
        ("ada@outlook.com", ("outlook.office365.com", None, False)),
        ("ada@pm.me", ("127.0.0.1", 1143, True)),
        ("ada@gmail.com.example.org", None),
    ],
    ids=str,
)
def test_the_address_gives_the_server(address, expected):
    account = imap_account({"user": address})
    assert expected == (account and (account.host, account.port, account.starttls))


def test_the_host_tells_the_provider_of_a_domain_of_ones_own():
    assert "Gmail needs" in providers.remedy_for_refusal(Account("imap.gmail.com", "ada@example.org"))
    assert "Gmail" not in providers.remedy_for_refusal(Account("imap.example.org", "ada@gmail.com"))


@pytest.mark.parametrize("address", REFUSALS)
def test_a_refusal_names_the_real_remedy(server, model, address):
    answer, remedy = REFUSALS[address]

    def refuse(line):
        if b"AUTHENTICATE" in line or b"LOGIN" in line:
            return b"%s %s\r\n" % (line.split()[0], answer.encode())

    with relay(server.port, refuse) as port:
        write(settings_path(), f'[imap]\nhost = "127.0.0.1"\nport = {port}\nno_tls = true\nuser = "{address}"\n')
        said = spamnb("imap", "sweep", code=1, env=os.environ | {"SPAMNB_IMAP_PASSWORD": "hunter2"}).err
    assert remedy in said and answer.split()[-1] in said and "hunter2" not in said and "b'" not in said
    assert remedy in problems()["default", "sign_in"]["remedy"]


def test_setup_asks_outlook_for_a_token_command(server, tmp_path):
    owner = fill_a_little(imap_owner(server))
    with terminal("setup", "--host", "127.0.0.1", "--port", server.port, "--no-tls") as user:
        user.answer("Your email address", "ada@outlook.com")
        user.expect("only OAuth2")
        user.answer("[mutt-oauth2 --username ada@outlook.com]", f"cat {write(tmp_path / 'token', PASSWORD)}")
        user.expect("check the token command")
        user.answer("A command that prints the token", "\x03")
        assert user.end() == 1
    flags = "--host", "127.0.0.1", "--port", server.port, "--no-tls", "--user", owner.user
    spamnb("setup", *flags, "--token-command", f"cat {tmp_path / 'token'}", "--yes")
    assert "judged 0" in spamnb("sweep").out


def test_bridges_certificate_is_for_127_0_0_1(server):
    def error(*flags):
        return spamnb("setup", "--imap", "ada@proton.me", "--port", server.port, *flags, "--yes", code=1).err

    assert "export Bridge's certificate" in error("--host", "127.0.0.1")
    assert "use --host 127.0.0.1" in error("--host", "localhost", "--ca-file", server.ca_file)
