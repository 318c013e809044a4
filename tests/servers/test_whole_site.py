"""A site of several users, set up by docs/guides/mail-server.md with real Postfix, Dovecot, OpenDKIM and OpenDMARC."""

import base64
import json
import re
import smtplib

import pytest
from daemon import HAM_RAW, SPAM_RAW, header
from guide import (
    ADA,
    BO,
    CY,
    DI,
    EM,
    GUIDE,
    PASSWORD,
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
    with_edit,
    with_setting,
)
from signing import signed
from site_mail import GTUBE_RAW, campaign, forwarded
from support import HAM, SPAM, code_blocks, wait_until

MILTER_ALONE = "/^judge_at_delivery/d"


@pytest.fixture(scope="module")
def server():
    with following_the_guide() as machine:
        yield machine


@pytest.fixture(autouse=True)
def _show_logs(server):
    yield
    show_logs(server)


def new_user(server, name):
    add_user(server, user := f"{name}@example.org")
    server.sh("systemctl reload postfix; doveadm reload")
    return user


def listed(server, command):
    return [json.loads(line) for line in server.sh(f"spamnb {command} --format json").out.splitlines()]


def lessons(server, user):
    return next(((one["ham"], one["spam"]) for one in listed(server, "users") if one["user"] == user), (0, 0))


def metric(server, name):
    page = server.sh("curl -s --unix-socket /run/spamnb/http.sock localhost/metrics").out
    return float(re.search(rf"(?m)^{re.escape(name)} (\S+)", page)[1])


def test_three_reports_protect_everyone_until_the_admin_undoes_them(server):
    def folder_of(user):
        return deliver(server, user, fresh(campaign(user)))[0]

    def report(user):
        raw = fresh(campaign(user))
        assert deliver(server, user, raw)[0] == "INBOX"
        move(server, user, raw, "Junk")

    reports = metric(server, "spamnb_reports_total")
    report(ADA)
    report(BO)
    assert folder_of(DI) == "INBOX" and listed(server, "reports") == []
    report(CY)
    assert folder_of(DI) == "Junk"
    (lesson,) = listed(server, "reports")
    assert lesson["users"] == [ADA, BO, CY]
    assert (metric(server, "spamnb_reports_total") - reports, metric(server, "spamnb_site_lessons_total")) == (3, 1)

    rescued = fresh(campaign(EM))
    assert deliver(server, EM, rescued)[0] == "Junk"
    move(server, EM, rescued, "INBOX")
    assert (folder_of(EM), folder_of(DI)) == ("INBOX", "Junk")

    server.sh(f"spamnb reports --undo {lesson['id']}")
    assert (folder_of(DI), folder_of(ADA)) == ("INBOX", "Junk")


def test_the_report_address(server):
    user = new_user(server, "fay")
    report = forwarded(user, SPAM_RAW).replace(b"\n", b"\r\n")
    with server.smtp() as client, pytest.raises(smtplib.SMTPRecipientsRefused):
        client.sendmail(user, ["spam@example.org"], report)
    server.sh(f"sendmail -f {user} spam@example.org", stdin=report)
    wait_until(lambda: "Only users who have signed in" in server.sh("cat /var/log/postfix.log").out)
    assert lessons(server, user) == (0, 0)

    with signed_in(server, user) as client:
        client.sendmail(user, ["spam@example.org"], report)
        wait_until(lambda: lessons(server, user) == (0, 1))
        client.sendmail(user, ["spam@example.org"], fresh(forwarded(user)))
        returned = f"doveadm search -u {user} body 'no message is attached to this report'"
        wait_until(lambda: server.sh(returned).out)
    assert "1 already learned" in server.sh(f"spamnb learn --spam --user {user}", stdin=SPAM_RAW).out
    assert lessons(server, user) == (0, 1)


def test_the_junk_button_knows_folders_as_sweeps_do(server):
    user = new_user(server, "gus")
    marked = "namespace inbox {\\n mailbox Compost {\\n special_use = \\\\Trash\\n }\\n}\\n"
    server.sh(f"printf '{marked}' > /etc/dovecot/conf.d/99-trash.conf; doveadm reload")
    for folder in ("Papierkorb", "Corbeille", '"INBOX.Deleted Messages"', "&BBoEPgRABDcEOAQ9BDA-", "Compost", "Spam"):
        raw = fresh(SPAM_RAW)
        assert deliver(server, user, raw)[0] == "Junk"
        move(server, user, raw, folder)
    assert lessons(server, user) == (0, 0)
    move(server, user, raw, "Receipts")
    assert lessons(server, user) == (1, 0)
    deliver(server, user, raw := fresh(SPAM[5].read_bytes()))
    with server.imap(user, PASSWORD) as client:
        for source, target in (("Junk", "Papierkorb"), ("Papierkorb", "INBOX")):
            client.select(source)
            client.uid("MOVE", client.uid("SEARCH", "HEADER", "Message-ID", header(raw, "Message-ID"))[1][0], target)
    assert lessons(server, user) == (2, 0)
    for number, folder in enumerate(("Spam", '"Junk Email"', "&BCEEPwQwBDw-"), 1):
        raw = fresh(HAM[2 * number].read_bytes())
        assert deliver(server, user, raw)[0] == "INBOX"
        move(server, user, raw, folder)
        assert lessons(server, user) == (2, number)
    assert "Error" not in server.sh("cat /var/log/dovecot.log").out


def test_a_move_by_upload_teaches_and_other_uploads_do_not(server):
    user = new_user(server, "hal")

    def upload(stored, folder):
        with server.imap(user, PASSWORD) as client:
            client.create(folder)
            assert client.append(folder, "", None, b"X-TUID: %s\r\n" % folder[:4].encode() + stored)[0] == "OK"
        return lessons(server, user)

    ham, spam = (deliver(server, user, fresh(raw))[1] for raw in (HAM_RAW, SPAM_RAW))
    assert [upload(ham, "Archive"), upload(spam, "Junk"), upload(spam, "Trash"), upload(spam, "Backup")] == [(0, 0)] * 4
    assert [upload(ham, "Junk"), upload(ham, "INBOX"), upload(spam, "INBOX")] == [(0, 1), (1, 0), (2, 0)]


@pytest.fixture(scope="module")
def suppliers_reply(server):
    """It looks like spam, and Ada alone has written to its sender."""
    server.sh(f"echo 'sales@example.org {ADA}, {DI}' >> /etc/postfix/virtual; systemctl reload postfix")
    sent = fresh(f"From: {ADA}\nTo: desk@supplier.example\nMessage-ID: x\nSubject: Order\n\nAny news?\n".encode())
    with signed_in(server, ADA) as client:
        client.sendmail(ADA, ["desk@supplier.example"], sent)
    reply = re.sub(rb"(?m)^From: .*", b"From: desk@supplier.example", SPAM_RAW)
    reply = f"In-Reply-To: {header(sent, 'Message-ID')}\n".encode() + reply

    def send(*recipients):
        with server.smtp() as client:
            client.sendmail(
                "desk@supplier.example", recipients, raw := signed(server, fresh(reply), "supplier.example")
            )
        return raw

    return send


@pytest.mark.parametrize("setting", ["", "reject_above = 0.5", "quarantine_above = 0.5"])
@pytest.mark.parametrize("recipients", [(DI, ADA), ("sales@example.org",)], ids=["copied", "alias"])
def test_every_recipient_gets_their_own_verdict(server, suppliers_reply, recipients, setting):
    with with_setting(server, setting or "# nothing"):
        raw = suppliers_reply(*recipients)
        (for_ada, ada_has), (for_di, di_has) = (received(server, user, raw) for user in (ADA, DI))
    assert (for_ada, for_di) == ("INBOX", "Junk") and "answers mail that you sent" in header(ada_has)
    assert ada_has.endswith(raw[-1000:]) and DI.encode() not in ada_has and ADA.encode() not in di_has


def test_the_milter_alone_gives_the_mildest_verdict(server, suppliers_reply):
    no_filter = "sed -i.old '/^  filter/d' /etc/dovecot/spamnb/junk.sieve; sievec /etc/dovecot/spamnb"
    rejections = metric(server, name := 'spamnb_rejections_total{action="rejected"}')
    with (
        changed(server, no_filter, code_blocks(GUIDE, "Dovecot")[0]),
        with_edit(server, f"{MILTER_ALONE}; $a reject_above = 0.5"),
    ):
        folder, stored = received(server, DI, suppliers_reply(DI, ADA))
        assert folder == "INBOX" and re.fullmatch(r"ham; probability=[\d.]+", header(stored))
        with pytest.raises(smtplib.SMTPDataError, match="550"):
            suppliers_reply(DI, CY)
    assert metric(server, name) == rejections + 1


def test_the_allow_list_needs_the_word_of_opendkim_and_opendmarc(server):
    raw = re.sub(rb"(?m)^From: .*", b"From: alerts@bank.example", SPAM_RAW)
    claim = b"Authentication-Results: mail.example.org; dmarc=pass header.from=bank.example\r\n"
    with with_edit(server, '1i allow = ["bank.example"]'):
        server.follow(GUIDE, "Check senders")
        wait_until(lambda: "BROKEN" not in server.sh(f"spamnb doctor {EM}", code=None).out)
        folder, stored = deliver(server, DI, signed(server, fresh(raw), "bank.example"))
        assert folder == "INBOX" and "bank.example is on the allow list" in header(stored)
        assert [deliver(server, DI, forged + fresh(raw))[0] for forged in (b"", claim)] == ["Junk", "Junk"]


def test_the_guide_keeps_the_other_milters_and_covers_sendmail(server):
    server.follow(GUIDE, "Postfix")
    for milters in server.sh("postconf -hx smtpd_milters non_smtpd_milters").out.splitlines():
        assert re.findall(r"(\w+)/\w+\.sock", milters) == ["opendkim", "opendmarc", "spamnb"]
    server.sh(f"sendmail {DI}", stdin=(raw := fresh(SPAM_RAW)))
    assert received(server, DI, raw)[0] == "Junk"


def test_a_reload_drops_no_connection_and_wrong_settings_are_refused(server):
    raw = fresh(b"From: ads@blocked.example\n" + re.sub(rb"(?m)^From: .*\n", b"", HAM_RAW))
    with server.smtp() as client:
        client.mail("ads@blocked.example")
        client.rcpt(DI)
        with with_edit(server, '1i block = ["blocked.example"]'):
            server.sh("echo 'allow = [\"bank.example\"]' >> $SPAMNB_CONFIG")
            assert "belongs in /etc/spamnb/config.toml, at the top" in server.sh("systemctl reload spamnb", code=1).err
            assert client.data(raw)[0] == 250
            folder, stored = received(server, DI, raw)
    assert folder == "Junk" and "block list" in header(stored)


def test_gtube_is_junked_even_from_an_allowed_sender(server):
    head, _, text = GTUBE_RAW.partition(b"\n\n")
    encoded = head + b"\nContent-Transfer-Encoding: base64\n\n" + base64.encodebytes(text)
    with with_edit(server, '1i allow = ["sender.example"]'):
        assert [deliver(server, DI, fresh(raw))[0] for raw in (GTUBE_RAW, encoded)] == ["Junk", "Junk"]
    with signed_in(server, BO) as client:
        client.sendmail(BO, [DI], raw := fresh(GTUBE_RAW))
        # Leaving this block restarts Postfix, which would then deliver a message in flight twice.
        assert received(server, DI, raw)[0] == "Junk"


def test_a_verdict_and_its_correction_can_be_joined_and_then_forgotten(server):
    user = new_user(server, "ivy")
    with server.smtp() as client:
        client.sendmail("someone@sender.example", ["Ivy+shops@Example.org"], raw := fresh(SPAM_RAW))
    assert received(server, user, raw)[0] == "Junk"
    move(server, user, raw, "INBOX")
    lines = [line for line in log_of(server).splitlines() if f"message-id={header(raw, 'Message-ID')} " in line]
    assert [line.split()[1] for line in lines] == ["milter", "PROCESS", "/moved"]
    assert all(f"user={user} " in line and " from=notice@" in line for line in lines)
    verdict, lesson = listed(server, f"history --user {user}")
    assert (verdict["verdict"], lesson["label"], verdict["message"]) == ("spam", "ham", lesson["message"])

    assert deliver(server, user, fresh(SPAM_RAW))[0] == "INBOX"
    server.sh(f"spamnb forget --user {user}")
    assert server.sh("grep -rlai ivy /var/lib/spamnb; ls /var/lib/spamnb/users | grep ivy", code=1).out == ""
    assert deliver(server, user, fresh(SPAM_RAW))[0] == "Junk"


def test_the_guide_s_commands_for_a_running_site(server):
    for name, raw in (("missed", campaign("site", "tolls")), ("wanted", fresh(SPAM_RAW))):
        (server.home / f"{name}.eml").write_bytes(raw)
    before = lessons(server, ADA)
    with with_setting(server, "# nothing"):
        done = server.sh(f"cd ~\n{code_blocks(GUIDE, 'Running the site')[0]}")
        wait_until(lambda: log_of(server).endswith("reloaded the settings\n"))
    assert lessons(server, ADA) == (before[0] + 1, before[1]) and "wanted.eml: ham" in done.out
    assert deliver(server, BO, fresh(campaign(BO, "tolls")))[0] == "Junk"
    assert server.sh("find /var/lib/spamnb ! -user spamnb").out == ""
