"""docs/guides/mail-server.md, command by command, with real Postfix and Dovecot."""

import base64
import random
import re
import smtplib

import pytest
from daemon import HAM_RAW, SPAM_RAW, header, points
from guide import (
    ADA,
    BO,
    CY,
    DI,
    EM,
    GUIDE,
    MODEL,
    add_user,
    changed,
    deliver,
    following_the_guide,
    fresh,
    log_of,
    move,
    received,
    show_logs,
    signed_in,
    with_setting,
)
from support import code_blocks, wait_until


@pytest.fixture(scope="module")
def server():
    with following_the_guide() as machine:
        yield machine


@pytest.fixture(autouse=True)
def _show_logs(server):
    yield
    show_logs(server)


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
    assert re.search(rf"/moved .*user={DI} .*bytes=5\d{{6}} .* learned as", server.sh("cat /var/log/spamnb.log").out)


def test_a_move_teaches_that_user_alone(server):
    def scores(raw):
        return [points(deliver(server, user, fresh(raw))[1]) for user in (BO, CY)]

    for raw, target, direction in [(HAM_RAW, "Junk", 1), (SPAM_RAW, "INBOX", -1)]:
        moved = fresh(raw)
        assert deliver(server, BO, moved)[0] != target
        before = scores(raw)
        move(server, BO, moved, target)
        after = scores(raw)
        assert direction * (after[0] - before[0]) > 1
        # Each copy has a Message-ID of its own, which moves the score a little.
        assert after[1] == pytest.approx(before[1], abs=0.35)
    assert "Error" not in server.sh("cat /var/log/dovecot.log").out


def test_to_delete_spam_teaches_nothing(server):
    raw = fresh(SPAM_RAW)
    assert deliver(server, CY, raw)[0] == "Junk"
    move(server, CY, raw, "Trash")
    server.sh(f"test ! -e /var/lib/spamnb/users/{CY}.joblib")


def test_a_signed_in_user_s_mail_is_not_junked_and_the_reply_is_safe(server):
    stranger, sent = "desk@parcel-depot.example", fresh(SPAM_RAW)
    sent = re.sub(rb"(?m)^From: .*", f"From: {ADA}\r".encode(), sent)
    with signed_in(server, ADA) as client:
        assert client.sendmail(ADA, [CY, stranger], sent) == {}
        folder, stored = received(server, CY, sent)
    assert (folder, header(stored)) == ("INBOX", None) and "d=example.org" in stored.decode()
    reply = f"In-Reply-To: {header(sent, 'Message-ID')}\n".encode() + SPAM_RAW.replace(b"notice@", b"desk@")
    assert [deliver(server, user, fresh(reply), stranger)[0] for user in (ADA, CY)] == ["INBOX", "Junk"]


def test_mail_arrives_while_spamnb_is_stopped(server):
    with changed(server, "systemctl stop spamnb", "systemctl start spamnb"):
        raw = fresh(SPAM_RAW)
        folder, stored = deliver(server, CY, raw)
        assert (folder, header(stored)) == ("INBOX", None)
        move(server, CY, raw, "Junk")
        assert received(server, CY, raw)[0] == "Junk"
        wait_until(lambda: re.search("Error: .*moved", server.sh("cat /var/log/dovecot.log").out))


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
        assert "test spam: Postfix rejects the GTUBE" in server.sh(f"spamnb doctor {CY}").out
        with pytest.raises(smtplib.SMTPDataError, match=r"550.*5\.7\.1 Rejected as spam"):
            deliver(server, CY, fresh(SPAM_RAW))
        assert deliver(server, CY, fresh(HAM_RAW))[0] == "INBOX"
    raw = fresh(SPAM_RAW)
    with with_setting(server, "quarantine_above = 0.99"), server.smtp() as client:
        client.sendmail("someone@sender.example", [CY], raw)
        assert "test spam: the GTUBE test message is quarantined" in server.sh(f"spamnb doctor {CY}").out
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
    server.sh("sed -i.old '/^  filter/d' /etc/dovecot/spamnb/junk.sieve; sievec /etc/dovecot/spamnb")
    with changed(server, observe, f"{code_blocks(GUIDE, 'Dovecot')[0]}{switch}"):
        wait_until(lambda: log_of(server).endswith("reloaded the settings\n"))
        assert deliver(server, ADA, fresh(SPAM_RAW))[0] == "INBOX"
        assert deliver(server, ADA, b"X-Spam-Flag: YES\r\n" + fresh(HAM_RAW))[0] == "Junk"
        would_junk, would_keep = (server.sh(line).out for line in compare.splitlines())
    assert "spam; probability" in would_junk and "ham; probability" not in would_junk
    assert "ham; probability" in would_keep and "spam; probability" not in would_keep
    wait_until(lambda: log_of(server).endswith("reloaded the settings\n"))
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
    assert [line.split()[0] for line in lines[3:]] == ["ok"] * 8


def test_a_later_user_is_refused_in_plain_words_until_postfix_is_reloaded(server):
    user = "flo@example.org"
    refused = server.sh(f"spamnb doctor {user}", code=1).out
    assert f"BROKEN  Postfix: the server answers '550 5.1.1 <{user}>: Recipient address rejected" in refused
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


def sieve(edit):
    script, compiling = "/etc/dovecot/spamnb/junk.sieve", "sievec /etc/dovecot/spamnb"
    return f"sed -i.old '{edit}' {script}; {compiling}", f"mv {script}.old {script}; {compiling}"


BREAKS = {
    "settings": ("sed -i 's/^allow_tell/#&/' $SPAMNB_CONFIG", "sed -i 's/^#allow_tell/allow_tell/' $SPAMNB_CONFIG"),
    "server": ("systemctl stop spamnb", "systemctl start spamnb"),
    "reload": ("echo 'timeout = 31' >> $SPAMNB_CONFIG", "sed -i '$d' $SPAMNB_CONFIG"),
    "order": postconf(
        "smtpd_milters",
        '"unix:spamnb/milter.sock $(postconf -h smtpd_milters | tee ~/milters | sed s/unix:spamnb.*//)"',
        '"$(cat ~/milters)"',
    ),
    "Postfix": ("systemctl stop postfix", "systemctl start postfix"),
    "delivery": postconf("virtual_transport", "lmtp:unix:private/none", "lmtp:unix:private/dovecot-lmtp"),
    "milter": ("chmod 700 /var/spool/postfix/spamnb", "chmod 2750 /var/spool/postfix/spamnb"),
    "filing": sieve("s/fileinto :create .*//"),
    "test spam": sieve('s/^if exists/if header :is "Precedence" "junk" { stop; }\\n&/'),
    "Junk button": ("chmod 600 /run/spamnb/http.sock", "chmod 660 /run/spamnb/http.sock"),
}


@pytest.mark.parametrize("link", BREAKS)
def test_the_doctor_names_the_broken_link(server, link):
    with changed(server, *BREAKS[link]):
        *sound, broken, _ = server.sh(
            f"spamnb doctor {DI} --wait {1 if link == 'delivery' else 60}", code=1
        ).out.splitlines()
    assert broken.startswith(f"BROKEN  {link}: ") and len(sound) == list(BREAKS).index(link)


def test_the_doctor_notices_that_dovecot_gets_no_verdict(server):
    with changed(server, *doveconf("mail_access_groups =")):
        assert "BROKEN  milter: the milter left the verdict to Dovecot" in server.sh(f"spamnb doctor {DI}", code=1).out


def test_the_spamass_milter_recipe(server):
    server.sh("adduser --system --group --no-create-home spamass-milter")
    recipe = code_blocks("docs/guides/recipes.md", "spamass-milter")[0]
    without_ours = "postconf smtpd_milters > ~/milters; postconf -X smtpd_milters\n"
    with changed(server, without_ours + recipe, 'postconf -e "$(cat ~/milters)"; systemctl restart postfix'):
        large = fresh(SPAM_RAW) + b"\r\n" * 400_000
        assert deliver(server, CY, b"X-Spam-Flag: NO\r\n" + large)[0] == "Junk"
        folder, stored = deliver(server, CY, b"X-Spam-Flag: YES\r\n" + fresh(HAM_RAW))
        assert (folder, header(stored)) == ("INBOX", None) and points(stored) < 5
