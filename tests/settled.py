"""What one correction settles, as stories that each front end must live through.

A story is given a user, who can `receive` mail and get its verdict, `teach` a label, and `send`. Their spam cut-off
is 0, so the model calls everything spam, and any other verdict comes from a rule.
"""

from itertools import count

from support import records, spamnb

from spamnb.engine import Engine
from spamnb.engine.overrides import ANY_CORRESPONDENT
from spamnb.mail.canonical import digest
from spamnb.store.interface import Change

ME = "ada@example.org"
SHOP = "Corner Shop <news@shop.example>"
SENT = f"From: {ME}\nTo: gone@example.net\nMessage-ID: <sent.1@example.org>\nSubject: Hi\n\nNews?\n".encode()
TO_BO = f"From: {ME}\nTo: bo@example.net\nMessage-ID: <sent.2@example.org>\nSubject: Hi\n\nNews?\n".encode()
REDIRECTED = (
    f"Resent-From: {ME}\nResent-To: cy@example.com\nResent-Message-ID: <sent.3@example.org>\n"
    f"From: Bo <bo@example.net>\nTo: {ME}\nMessage-ID: <bo.1@example.net>\nSubject: Plans\n\nSee below.\n"
).encode()
_NUMBERS = count()


def letter(sender=SHOP, fields="", checks="", body="Claim your prize: your parcel is on hold, pay the fee now."):
    """A message like no other."""
    results = f"Authentication-Results: mx.example.org; {checks}\n" if checks else ""
    received = "Received: from out.example.net (out.example.net [203.0.113.5]) by mx.example.org\n"
    head = f"From: {sender}\n{fields}" + ("" if "To:" in fields.split() else f"To: {ME}\n")
    return f"{results}{received}{head}Subject: Offer\nMessage-ID: <{next(_NUMBERS)}@x>\n\n{body}\n".encode()


def bounce(message_id, recipient="gone@example.net"):
    return (
        f"Return-Path: <>\nFrom: MAILER-DAEMON@example.net\nTo: {ME}\nSubject: Undelivered Mail Returned to Sender\n"
        f"Message-ID: <{next(_NUMBERS)}@x>\n"
        "Content-Type: multipart/report; report-type=delivery-status; boundary=b\n\n--b\n\nIt was not delivered.\n"
        f"--b\nContent-Type: message/delivery-status\n\nFinal-Recipient: rfc822; {recipient}\nStatus: 5.1.1\n"
        f"--b\nContent-Type: text/rfc822-headers\n\nFrom: {ME}\nMessage-ID: <{message_id}>\n--b--\n"
    ).encode()


def store_as_release_0_2_0(model, own, recipients, message_id, *markers):
    """What that release stored of one sent message."""
    texts = [f"own\n{own}", *(f"{kind}\n{to}" for to in recipients for kind in ("to", f"message {message_id}"))]
    store = Engine.open(model)._store
    digests = frozenset([ANY_CORRESPONDENT, *markers, *(digest(text.encode()) for text in texts)])
    assert store.apply(Change(store.snapshot().metadata, correspondents=digests))


def protected(*flags):
    return [(row["name"], row["entry"]) for row in records("allow", *flags) if row["list"] == "protected"]


def a_label_decides(user):
    # It has no From, so only its label can help it.
    wanted = letter().replace(b"From: ", b"Comments: ")
    assert user.receive(wanted) == "spam"
    user.teach(wanted, "ham")
    assert user.receive(b"X-Spamnb: spam; probability=1.0000\n" + wanted) == "ham"


def a_rescue_protects_the_sender(user):
    rescued = letter()
    assert user.receive(rescued) == "spam"
    user.teach(rescued, "ham")
    assert protected() == [("corner shop", "news@shop.example")]
    later = letter()
    assert user.receive(later) == "unsure"
    assert user.receive(letter(checks="dmarc=pass header.from=shop.example")) == "ham"
    assert user.receive(letter(checks="dmarc=fail")) == "spam"
    # Another name is only kept from Junk, and only until spam shows that the address is shared.
    renamed = letter("Prize Desk <news@shop.example>")
    assert user.receive(renamed) == "unsure"
    user.teach(renamed, "spam")
    assert user.receive(letter("Lottery <news@shop.example>")) == "spam"
    user.teach(later, "spam")
    assert protected() == [] and user.receive(letter()) == "spam"
    # Nobody was blocked.
    assert "block" not in spamnb("classify", stdin=letter()).out and records("block") == []


def the_lists_decide(user):
    spamnb("allow", "Bo <BO@example.net>")
    user.restart()
    assert user.receive(letter("bo@example.net")) == "ham"
    spamnb("block", "bo@example.net")
    user.restart()
    assert user.receive(letter("bo@example.net")) == "spam" and "block list" in user.said


def a_bounce_of_sent_mail_is_ham(user):
    user.send(SENT)
    assert user.receive(bounce("sent.1@example.org")) == "ham"
    assert user.receive(bounce("guessed@example.org")) == "spam"
    assert user.receive(letter(body="Message-ID: <sent.1@example.org>\nTo: gone@example.net")) == "spam"


def redirecting_makes_nobody_the_user(user):
    user.send(REDIRECTED)
    user.send(TO_BO)
    assert user.receive(letter("bo@example.net", "In-Reply-To: <sent.2@example.org>\n")) == "ham"
    assert user.receive(letter("bo@example.net")) == "unsure"
    assert user.receive(letter(ME, "In-Reply-To: <bo.1@example.net>\n")) == "spam"


STORIES = [
    a_label_decides,
    a_rescue_protects_the_sender,
    the_lists_decide,
    a_bounce_of_sent_mail_is_ham,
    redirecting_makes_nobody_the_user,
]
