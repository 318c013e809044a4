"""docs/mail-server.md, command by command, with real Postfix and Dovecot."""

import base64
import email.utils
import random
import re
import smtplib
import ssl
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from daemon import HAM_RAW, SPAM_RAW, header, points
from machine import Machine
from support import SAMPLE, code_blocks, program, wait_until

GUIDE = "docs/mail-server.md"
ADA, BO, CY, DI, EM = USERS = [f"{name}@example.org" for name in ("ada", "bo", "cy", "di", "em")]
PASSWORD = "a test's own"
MODEL = "/var/lib/spamnb/model.joblib"


def add_user(machine, user):
    commands = code_blocks(GUIDE, "Mailboxes")[1]
    machine.sh(commands.replace(ADA, user).replace("doveadm pw", f'doveadm pw -p "{PASSWORD}"'))


@pytest.fixture(scope="module")
def server():
    program("dovecot"), program("sievec"), program("spamc")
    with tempfile.TemporaryDirectory() as folder, Machine(Path(folder), postfix=True) as machine:
        for label in ("ham", "spam"):
            (machine.home / label).symlink_to(SAMPLE / label)
        machine.sh(code_blocks(GUIDE, "Mailboxes")[0])
        for user in USERS:
            add_user(machine, user)
        for heading in ("The filter", "Postfix", "Dovecot"):
            machine.follow(GUIDE, heading)
        machine.export("SPAMNB_CONFIG", "/etc/spamnb/config.toml")
        yield machine


@pytest.fixture(autouse=True)
def _show_logs(server):
    yield
    print(server.sh("tail -n 15 /var/log/spamnb.log /var/log/postfix.log /var/log/dovecot.log").out)


@contextmanager
def changed(server, change, undo):
    server.sh(change)
    try:
        yield
    finally:
        server.sh(undo)


def with_setting(server, line):
    restart = "; systemctl restart spamnb"
    return changed(server, f"echo '{line}' >> $SPAMNB_CONFIG{restart}", f"sed -i '$d' $SPAMNB_CONFIG{restart}")


def fresh(raw):
    """With a Message-ID of its own, in SMTP's line endings."""
    renamed = re.sub(
        rb"(?im)^Message-ID: .*", b"Message-ID: " + email.utils.make_msgid(domain="a.example").encode(), raw
    )
    return renamed.replace(b"\n", b"\r\n")


def find(client, raw):
    """Its folder, which is left selected, and its number there."""
    for folder in ("INBOX", "Junk"):
        client.select(folder)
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


def test_mail_is_filed_whole_and_forged_verdicts_do_not_survive(server):
    forged = b"X-Spam-Flag: YES\r\nx-spamnb : spam\r\nX-Spamnb: ham;\r\n folded\r\nX-SPAM-FLAG: YES\r\n"
    for raw, label, folder in [(fresh(HAM_RAW), "ham", "INBOX"), (fresh(SPAM_RAW), "spam", "Junk")]:
        filed, stored = deliver(server, ADA, forged + raw)
        assert (filed, header(stored).partition(";")[0]) == (folder, label)
        assert header(stored, "X-Spam-Flag") == ("YES" if label == "spam" else None)
        assert stored.endswith(re.sub(rb"\AReturn-Path: .*\n", b"", raw)) and b"folded" not in stored
    queue_id = re.search(rb"\(Postfix\) with ESMTP id (\w+)", stored)[1].decode()
    assert f"user={ADA} id={queue_id} " in server.sh("cat /var/log/spamnb.log").out


def test_a_message_of_5_mb_is_judged_and_can_be_taught(server):
    picture = base64.encodebytes(random.Random(0).randbytes(3_900_000))
    head, _, body = SPAM_RAW.partition(b"\n\n")
    inner = b"".join(re.findall(rb"(?im)^Content-.*\n(?:[ \t].*\n)*", head + b"\n"))
    outer = re.sub(rb"(?im)^Content-.*\n(?:[ \t].*\n)*", b"", head + b"\n")
    parts = b"--big\n%s\n%s\n--big\nContent-Type: image/png\nContent-Transfer-Encoding: base64\n\n" % (inner, body)
    raw = fresh(outer + b"Content-Type: multipart/mixed; boundary=big\n\n" + parts + picture + b"--big--\n")
    folder, stored = deliver(server, DI, raw)
    assert len(raw) > 5 << 20 and points(stored) > 0 and stored.endswith(raw[-5_000_000:])
    move(server, DI, raw, "INBOX" if folder == "Junk" else "Junk")
    assert re.search(rf"TELL .*user={DI} .*bytes=5\d{{6}} .* learned as", server.sh("cat /var/log/spamnb.log").out)


def test_a_move_teaches_that_user_alone(server):
    def scores(raw):
        return [points(deliver(server, user, fresh(raw))[1]) for user in (BO, CY)]

    for raw, target, direction in [(HAM_RAW, "Junk", 1), (SPAM_RAW, "INBOX", -1)]:
        moved = fresh(raw)
        assert deliver(server, BO, moved)[0] != target
        before = scores(raw)
        move(server, BO, moved, target)
        after = scores(raw)
        assert direction * (after[0] - before[0]) > 1 and after[1] == before[1]
    assert "Error" not in server.sh("cat /var/log/dovecot.log").out


def test_to_delete_spam_teaches_nothing(server):
    raw = fresh(SPAM_RAW)
    assert deliver(server, CY, raw)[0] == "Junk"
    move(server, CY, raw, "Trash")
    server.sh(f"test ! -e /var/lib/spamnb/users/{CY}.joblib")


def test_a_signed_in_user_s_mail_is_not_junked_and_the_reply_is_safe(server):
    stranger, sent = "desk@parcel-depot.example", fresh(SPAM_RAW)
    sent = re.sub(rb"(?m)^From: .*", f"From: {ADA}\r".encode(), sent)
    unverified = ssl.create_default_context()
    unverified.check_hostname, unverified.verify_mode = False, ssl.CERT_NONE
    # The stranger's copy is accepted, and then dropped.
    discard = "postconf -e default_transport={}; systemctl restart postfix"
    with changed(server, discard.format("discard"), discard.format("error")), server.smtp(587) as client:
        client.docmd("STARTTLS")
        client.sock, client.file = unverified.wrap_socket(client.sock), None
        client.ehlo()
        client.login(ADA, PASSWORD)
        assert client.sendmail(ADA, [CY, stranger], sent) == {}
        folder, stored = received(server, CY, sent)
    assert (folder, header(stored)) == ("INBOX", None)
    reply = f"In-Reply-To: {header(sent, 'Message-ID')}\n".encode() + SPAM_RAW.replace(b"notice@", b"desk@")
    assert [deliver(server, user, fresh(reply), stranger)[0] for user in (ADA, CY)] == ["INBOX", "Junk"]


def test_mail_arrives_while_spamnb_is_stopped(server):
    with changed(server, "systemctl stop spamnb", "systemctl start spamnb"):
        raw = fresh(SPAM_RAW)
        folder, stored = deliver(server, CY, raw)
        assert (folder, header(stored)) == ("INBOX", None)
        move(server, CY, raw, "Junk")
        assert received(server, CY, raw)[0] == "Junk"
        wait_until(lambda: re.search("Error: .*learn", server.sh("cat /var/log/dovecot.log").out))


def test_mail_arrives_when_spamnb_is_killed_in_mid_message(server):
    raw = fresh(SPAM_RAW)
    processes = server.sh("pid=$(cat /run/spamnb.pid); echo $pid $(pgrep -P $pid)").out
    # Frozen, the milter is killed while Postfix has handed the message over and waits for the verdict.
    with changed(server, ":", "systemctl start spamnb"), server.smtp() as client:
        client.mail("someone@sender.example")
        client.rcpt(CY)
        assert client.docmd("DATA")[0] == 354
        server.sh(f"kill -STOP {processes}")
        client.send(raw + b".\r\n")
        wait_until(lambda: re.search(r"ESTAB +[1-9]\d{3}.*milter.sock", server.sh("ss -x").out))
        server.sh(f"kill -KILL {processes}")
        assert client.getreply()[0] == 250
    folder, stored = received(server, CY, raw)
    assert (folder, header(stored)) == ("INBOX", None) and stored.endswith(raw[-500:])


def test_rejecting_and_quarantining(server):
    with with_setting(server, "reject_above = 0.99"):
        with pytest.raises(smtplib.SMTPDataError, match=r"550.*5\.7\.1 Rejected as spam"):
            deliver(server, CY, fresh(SPAM_RAW))
        assert deliver(server, CY, fresh(HAM_RAW))[0] == "INBOX"
    raw = fresh(SPAM_RAW)
    with with_setting(server, "quarantine_above = 0.99"), server.smtp() as client:
        client.sendmail("someone@sender.example", [CY], raw)
    assert '"queue_name": "hold"' in server.sh("postqueue -j").out
    server.sh("postsuper -H ALL; postqueue -f")
    assert received(server, CY, raw)[0] == "Junk"


def test_moving_in(server):
    train, observe, compare, switch = code_blocks(GUIDE, "Moving in")
    for raw in (HAM_RAW, SPAM_RAW):
        deliver(server, ADA, fresh(raw))
    trained = server.sh(train.replace("train", "train --model ~/trial.joblib")).out
    assert "Saved the model" in trained and "both labels" not in trained
    # The old filter's verdicts are the wrong ones here, so that each list has a line.
    server.sh("postconf -X smtpd_milters")
    with changed(server, observe, switch):
        assert deliver(server, ADA, fresh(SPAM_RAW))[0] == "INBOX"
        assert deliver(server, ADA, b"X-Spam-Flag: YES\r\n" + fresh(HAM_RAW))[0] == "Junk"
        would_junk, would_keep = (server.sh(line).out for line in compare.splitlines())
    assert "spam; probability" in would_junk and "ham; probability" not in would_junk
    assert "ham; probability" in would_keep and "spam; probability" not in would_keep
    assert deliver(server, CY, fresh(SPAM_RAW))[0] == "Junk"


def test_the_doctor_proves_each_link_and_leaves_nothing(server):
    command, output = code_blocks(GUIDE, "Prove it")
    done = server.sh(command)
    assert (done.out, done.stderr) == (output, b"")
    assert server.sh(f"doveadm search -u {ADA} subject 'test of the spam filter'").out == ""
    assert re.search(rf"TELL .*user={ADA} .*[^y] unlearned\n$", server.sh("cat /var/log/spamnb.log").out)


def test_the_doctor_tries_the_other_links_of_a_site_without_a_model(server):
    away = [f"mv {paths}; systemctl restart spamnb" for paths in (f"{MODEL} ~/away", f"~/away {MODEL}")]
    with changed(server, *away):
        lines = server.sh(f"spamnb doctor {EM}", code=1).out.splitlines()
    assert lines[1].startswith("BROKEN  server: ") and "the model is unavailable" in lines[1]
    assert [line.split()[0] for line in lines[3:]] == ["ok"] * 5


def test_a_later_user_is_refused_in_plain_words_until_postfix_is_reloaded(server):
    user = "flo@example.org"
    refused = server.sh(f"spamnb doctor {user}", code=1).out
    assert f"BROKEN  Postfix: it answers '550 5.1.1 <{user}>: Recipient address rejected" in refused
    add_user(server, user)
    server.sh(f"systemctl reload postfix; spamnb doctor {user}")


def test_the_machine_s_own_mail_stays_on_it(server):
    with server.smtp() as client:
        client.mail("")
        assert client.rcpt("root@mail.example.org")[0] == 250


def postconf(name, wrong, right):
    return [f"postconf -e {name}={value}; systemctl restart postfix; postqueue -f" for value in (wrong, right)]


def doveconf(line):
    return [f"{edit} /etc/dovecot/local.conf; doveadm reload" for edit in (f"echo '{line}' >>", "sed -i '$d'")]


BREAKS = {
    "settings": ("sed -i 's/^allow_tell/#&/' $SPAMNB_CONFIG", "sed -i 's/^#allow_tell/allow_tell/' $SPAMNB_CONFIG"),
    "server": ("systemctl stop spamnb", "systemctl start spamnb"),
    "Postfix": ("systemctl stop postfix", "systemctl start postfix"),
    "delivery": postconf("virtual_transport", "lmtp:unix:private/none", "lmtp:unix:private/dovecot-lmtp"),
    "milter": ("chmod 700 /var/spool/postfix/spamnb", "chmod 2750 /var/spool/postfix/spamnb"),
    "filing": ("mv /etc/dovecot/spamnb/junk.sieve ~", "mv ~/junk.sieve /etc/dovecot/spamnb"),
    "Junk button": doveconf("mail_access_groups ="),
}


@pytest.mark.parametrize("link", BREAKS)
def test_the_doctor_names_the_broken_link(server, link):
    with changed(server, *BREAKS[link]):
        *sound, broken, _ = server.sh(
            f"spamnb doctor {DI} --wait {1 if link == 'delivery' else 60}", code=1
        ).out.splitlines()
    assert broken.startswith(f"BROKEN  {link}: ") and len(sound) == list(BREAKS).index(link)


def test_the_spamass_milter_recipe(server):
    server.sh("adduser --system --group --no-create-home spamass-milter")
    recipe = code_blocks("docs/recipes.md", "spamass-milter")[0]
    with changed(server, recipe, "postconf -e smtpd_milters=unix:spamnb/milter.sock; systemctl restart postfix"):
        large = fresh(SPAM_RAW) + b"\r\n" * 400_000
        assert deliver(server, CY, b"X-Spam-Flag: NO\r\n" + large)[0] == "Junk"
        folder, stored = deliver(server, CY, b"X-Spam-Flag: YES\r\n" + fresh(HAM_RAW))
        assert (folder, header(stored)) == ("INBOX", None) and points(stored) < 5
