"""A Machine that was set up as docs/guides/mail-server.md says, and what its users and senders do."""

import email.utils
import re
import ssl
import tempfile
from contextlib import contextmanager
from pathlib import Path

import signing
from daemon import header
from machine import Machine
from support import SAMPLE, code_blocks, program, wait_until

GUIDE = "docs/guides/mail-server.md"
ADA, BO, CY, DI, EM = USERS = [f"{name}@example.org" for name in ("ada", "bo", "cy", "di", "em")]
PASSWORD = "a test's own"
MODEL = "/var/lib/spamnb/model.joblib"


def add_user(machine, user):
    commands = code_blocks(GUIDE, "Mailboxes")[1]
    machine.sh(commands.replace(ADA, user).replace("doveadm pw", f'doveadm pw -p "{PASSWORD}"'))


@contextmanager
def following_the_guide():
    """On a machine that has OpenDKIM and OpenDMARC already."""
    program("dovecot"), program("sievec"), program("spamc"), program("curl")
    with tempfile.TemporaryDirectory() as folder, Machine(Path(folder), postfix=True) as machine:
        for label in ("ham", "spam"):
            (machine.home / label).symlink_to(SAMPLE / label)
        machine.sh(code_blocks(GUIDE, "Mailboxes")[0])
        for user in USERS:
            add_user(machine, user)
        signing.set_up(machine)
        for heading in ("The filter", "Postfix", "Dovecot", "A report address"):
            machine.follow(GUIDE, heading)
        machine.export("SPAMNB_CONFIG", "/etc/spamnb/config.toml")
        yield machine


def show_logs(server):
    print(server.sh("tail -n 15 /var/log/spamnb.log /var/log/postfix.log /var/log/dovecot.log").out)


@contextmanager
def changed(server, change, undo):
    server.sh(change)
    try:
        yield
    finally:
        server.sh(undo)


def with_setting(server, line):
    return with_edit(server, f"$a {line}")


def with_edit(server, sed_script):
    """The settings file is changed, and the server reloaded."""
    reload = (
        "reloads() { grep -c 'reloaded the settings' /var/log/spamnb.log || :; }; before=$(reloads); "
        "systemctl reload spamnb; until [ $(reloads) != $before ]; do sleep 0.02; done"
    )
    change = f"sed -i.old '{sed_script}' $SPAMNB_CONFIG; {reload}"
    return changed(server, change, f"mv $SPAMNB_CONFIG.old $SPAMNB_CONFIG; {reload}")


def fresh(raw):
    """With a Message-ID of its own, in SMTP's line endings."""
    renamed = re.sub(
        rb"(?im)^Message-ID: .*", b"Message-ID: " + email.utils.make_msgid(domain="a.example").encode(), raw
    )
    return renamed.replace(b"\n", b"\r\n")


def find(client, raw):
    """Its folder, which is left selected, and its number there."""
    for folder in ("INBOX", "Junk", "Spam"):
        if client.select(folder)[0] != "OK":
            continue
        if uid := client.uid("SEARCH", "HEADER", "Message-ID", f'"{header(raw, "Message-ID")}"')[1][0]:
            return folder, uid
    return None


def received(server, user, raw):
    """The folder that it reached, and its bytes there."""
    with server.imap(user, PASSWORD) as client:
        wait_until(lambda: find(client, raw))
        folder, uid = find(client, raw)
        return folder, client.uid("FETCH", uid, "(BODY.PEEK[])")[1][0][1]


def deliver(server, user, raw, sender="someone@sender.example"):
    with server.smtp() as client:
        client.sendmail(sender, [user], raw)
    return received(server, user, raw)


def move(server, user, raw, target):
    with server.imap(user, PASSWORD) as client:
        client.create(target)
        assert client.uid("MOVE", find(client, raw)[1], target)[0] == "OK"


@contextmanager
def signed_in(server, user):
    """On the submission port. Mail to other domains is accepted, and then dropped."""
    unverified = ssl.create_default_context()
    unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
    discard = "postconf -e default_transport={}; systemctl restart postfix"
    with changed(server, discard.format("discard"), discard.format("error")), server.smtp(587) as client:
        client.docmd("STARTTLS")
        client.sock, client.file = unverified.wrap_socket(client.sock), None
        client.ehlo()
        client.login(user, PASSWORD)
        yield client


def log_of(server):
    return server.sh("cat /var/log/spamnb.log").out
